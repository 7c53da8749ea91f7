"""``jsonmill demo``: the whole way from documents to a model, on generated data."""

import json

import click

from jsonmill.cli import options
from jsonmill.cli.demo_data import accounts
from jsonmill.schema import infer_schema, suggest_extractor

_TRAINING, _HELD_OUT = 1500, 500


@click.command()
@options.seed
def demo(seed: int) -> None:
    """Show each step, from raw JSON to a trained model, on generated data."""
    from jsonmill import JsonClassifier

    docs = accounts(_TRAINING + _HELD_OUT, seed)
    training, held_out = docs[:_TRAINING], docs[_TRAINING:]
    _show(
        f"One of {len(docs):,} accounts; flagged means that a payment is by voucher and on the web",
        json.dumps(docs[0]),
    )
    schema = infer_schema(training)
    _show(f"The schema of the {_TRAINING:,} accounts to train on", schema)
    extractor = suggest_extractor(schema, drop=["flagged"])
    _show("The extractor that it suggests, without the label", extractor)
    _show("The nodes that the extractor gives", extractor.batch(training))
    model = JsonClassifier(extractor=extractor, dim=32, epochs=15, random_state=seed)
    _show("The model, trained on those nodes", model.fit(training, "flagged").model_)
    share = sum(doc["flagged"] for doc in held_out) / _HELD_OUT
    _show(
        f"The result on {_HELD_OUT} other accounts",
        f"Held-out accuracy: {model.score(held_out):.3f} "
        f"(majority rate: {max(share, 1 - share):.3f})",
    )
    example = next(doc for doc in held_out if doc["flagged"])
    _show("What decides for one flagged account", json.dumps(model.explain(example).document))


def _show(title: str, content: object) -> None:
    # A pipe on Windows has an encoding that lacks the tree's lines.
    output = click.open_file("-", "w", encoding="utf-8")
    click.echo(f"{click.style(title, bold=True)}\n{content}\n", output)
