import copy
import pickle

import numpy as np
import pytest
import torch
from torch.utils import _pytree as pytree

import jsonmill as jm


class Trace(jm.BagNode):
    per_observation = ("starts",)

    def __init__(self, data, offsets, unit, starts=None):
        super().__init__(data, offsets)
        self.unit, self.starts = unit, starts


class Metres(jm.ArrayNode):
    def __init__(self, values):
        super().__init__(values)
        self.scale = torch.ones(1)


class Record(jm.ProductNode):
    pass


def tree(unit="s", kind=np.array):
    return Record({"t": Trace(Metres([1, 2, 3]), [0, 1, 3], unit, kind([10, 20]))})


def through_a_file(x):
    jm.save(x, "memory://subclass.jm")
    return jm.load("memory://subclass.jm")


@pytest.mark.parametrize("kind", [np.array, list, torch.tensor])
@pytest.mark.parametrize(
    "trip",
    [
        lambda x: x[[1, 0]][::-1],
        lambda x: jm.catobs(list(x)),
        lambda x: x.to("cpu")[[0, 1]].numpy(),
        lambda x: x.replace("t", x["t"].keep([True] * 3)),
        lambda x: pytree.tree_map(torch.clone, x.to("cpu")),
        lambda x: pickle.loads(pickle.dumps(x)),
        copy.deepcopy,
        through_a_file,
    ],
)
def test_a_subclass_keeps_its_class_and_fields(trip, kind):
    x = trip(tree(kind=kind))
    assert [type(each) for each in (x, x["t"], x["t"].data)] == [Record, Trace, Metres]
    assert (x["t"].unit, list(x["t"].starts), list(x[1]["t"].starts)) == ("s", [10, 20], [20])
    assert x == tree() != tree("ms")


def test_fields_are_printed_and_moved():
    assert "t: Trace(2 × bag, unit='s', starts=[10, 20])" in repr(tree(kind=list))
    assert tree().to("meta")["t"].data.scale.is_meta


def test_fields_and_classes_that_differ_are_not_joined():
    with pytest.raises(jm.StructureError, match=r"whose unit differ at \$\.t"):
        jm.catobs([tree(), tree("ms")])
    with pytest.raises(jm.StructureError, match="Metres, ArrayNode"):
        jm.catobs([Metres([1]), jm.ArrayNode([1])])
    with pytest.raises(jm.StructureError, match="starts has 1 values for 2"):
        tree(kind=lambda values: values[:1])[0]


class Traces(jm.Extractor):
    def extract(self, column):
        bag = jm.ExtractArray(jm.ExtractScalar()).apply(column)
        return Record({"m": Metres(bag.lengths)})


def test_a_data_set_and_a_model_take_a_subclass(tmp_path):
    x = jm.write_dataset(Traces(), [[1], [2, 3]], tmp_path / "data")[[1]]
    assert x == Traces()([2, 3]) and type(x["m"]) is Metres
    assert jm.build_model(Traces(), 4)(x).shape == (1, 4)
