"""The documents, the poolings and the comparisons that the tests of models share."""

import random

import torch

import jsonmill as jm
from jsonmill import models

POOLINGS = [
    models.MeanPooling,
    models.SumPooling,
    models.MaxPooling,
    models.LogSumExpPooling,
    models.PNormPooling,
    models.AttentionPooling,
    models.CountPooling,
    models.MeanMaxCountPooling,
]

EXTRACTOR = jm.ExtractDict(
    {
        "name": jm.ExtractString(modulo=31),
        "place": jm.ExtractVector(2),
        "counts": jm.ExtractMap(jm.ExtractCategorical(["a", "b"]), jm.ExtractScalar()),
        "owner": jm.ExtractDict({"age": jm.ExtractScalar(), "note": jm.ExtractTokens()}),
        "items": jm.ExtractArray(
            jm.ExtractDict(
                {
                    "kind": jm.ExtractCategorical(["x", "y"]),
                    "sizes": jm.ExtractArray(jm.ExtractScalar()),
                    "tag": jm.ExtractString(modulo=7),
                }
            )
        ),
    }
).fit([{"owner": {"note": "to be"}}] * 2)


def orders(count):
    """Documents for `EXTRACTOR`, with gaps at every level and many equal items."""
    rng = random.Random(count)

    def gappy(**fields):
        return {key: value for key, value in fields.items() if rng.random() < 0.8}

    def item():
        sizes = rng.choices([1, 50, None], k=rng.randrange(3))
        return gappy(kind=rng.choice("xyz"), sizes=sizes, tag=rng.choice(["", "tag"]))

    return [
        gappy(
            name=rng.choice(["Ann", "Bo", ""]),
            place=[rng.gauss(0, 1), rng.gauss(0, 100)],
            counts={key: rng.randrange(3) for key in rng.sample("abc", rng.randrange(3))},
            owner=gappy(age=rng.random(), note=rng.choice(["to be", "or not", "?" * 200])),
            items=[item() for _ in range(rng.randrange(9))],
        )
        for _ in range(count)
    ]


def trained(model):
    """A model in eval mode with no parameter at zero, where mistakes would hide."""
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.3 * torch.randn_like(parameter)
    return model.eval()


def built(extractor=EXTRACTOR, dim=6, **options):
    return trained(jm.build_model(extractor, dim, **options))


def with_gradients(model, x, compute=None):
    """The outputs, and each parameter's gradient for a loss that weighs all outputs differently."""
    model.zero_grad()
    outputs = model(x) if compute is None else compute(model, x)
    shares = torch.arange(outputs.numel()).sin().view(outputs.shape)
    (outputs * shares.to(outputs)).sum().backward()
    gradients = {name: parameter.grad for name, parameter in model.named_parameters()}
    return {"outputs": outputs.detach(), **gradients}


def assert_alike(actual, expected, tolerance=2e-4):
    torch.testing.assert_close(
        actual, expected, rtol=tolerance, atol=tolerance, check_device=False, check_dtype=False
    )
