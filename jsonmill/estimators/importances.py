"""An estimator's loss on labelled documents, as their paths are shuffled."""

from typing import Any

import numpy as np

from jsonmill.estimators.examples import Examples, check_count, is_extracted
from jsonmill.explanations.importances import PathImportances, path_importances
from jsonmill.nodes import Node
from jsonmill.tree.errors import LabelError


def importances_of(
    estimator: Any, examples: Examples, n_repeats: int, max_documents: int, random_state: int | None
) -> PathImportances:
    """The result of ``path_importances``, which describes the arguments."""
    rng, target, items = np.random.default_rng(random_state), estimator._target, estimator._items
    examples = examples.take(np.sort(rng.permutation(len(examples.rows))[:max_documents]))
    if is_extracted(examples.data):
        estimator._check_written_alike(examples.data)
        x = examples.data[examples.rows].numpy()
    else:
        x = estimator.extractor_.batch(examples.documents)
    check_count(len(x), len(examples.rows))
    observations = examples.observations()
    values = target.encode(observations.labels)
    if not (usable := target.has_loss(values)).any():
        raise LabelError("none of these labels is a class that the estimator was trained on")
    if items is None:
        x = x[usable]
    else:
        examples.check_items(items.of(x)[1])

    # Documents are shuffled, not items, which see some paths only through summaries.
    def loss(shuffled: Node) -> float:
        outputs = estimator._respond(shuffled)
        if items is not None:
            outputs = outputs[items.places(x, shuffled)[observations.rows[usable]]]
        return float(target.loss.each(outputs, values[usable]).mean())

    seeds = rng.integers(2**31, size=n_repeats).tolist()
    return path_importances(loss, target.loss.measure, x, seeds, estimator._shows_progress())
