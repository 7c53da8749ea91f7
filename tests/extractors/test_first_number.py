"""The number inside a string."""

import pytest

import jsonmill as jm

CASES = {
    "40 ft.": 40,
    "v2.10.3": 2.1,
    "≤79": 79,
    "$1,250.5": 1250.5,
    "1,25": 1,
    "-3 °C": -3,
    "utf-8": 8,
}


@pytest.mark.parametrize(("text", "number"), CASES.items())
def test_reads_the_first_number(text, number):
    assert jm.ExtractFirstNumber()(text).to_dense().item() == pytest.approx(number)


def test_keeps_the_laws_and_takes_other_strings_as_missing():
    jm.testing.check_extractor(jm.ExtractFirstNumber(), [*CASES, "9" * 400])
    assert not jm.ExtractFirstNumber()("none", strict=True).present.any()


def test_rich_rules_read_measures_but_not_ids():
    docs = [{"speed": f"up to {10 * (i % 9)} ft.", "id": f"user{i}"} for i in range(90)]
    extractor = jm.suggest_extractor(jm.infer_schema(docs), rules=jm.RICH_RULES)
    assert isinstance(extractor["speed"].children["number"], jm.ExtractFirstNumber)
    assert isinstance(extractor["id"], jm.ExtractTokens)
