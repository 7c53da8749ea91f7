import html
import re

import pytest
from hypothesis import given

import jsonmill as jm
from tests.strategies import documents

DOCS = [
    {
        "size": i + 0.5,
        "colour": "red" if i % 4 else "teal",
        "tags": ["a"] * (i % 3),
        "point": [i, 0.5],
        "day": f"2024-01-{i % 28 + 1:02}",
        "note": None,
        "scores": {f"u{i}": i},
        **({"owner": {"city": "Brno"}} if i % 2 else {}),
    }
    for i in range(100)
]


@pytest.fixture(scope="module")
def schema():
    return jm.infer_schema(DOCS)


def rows(page):
    """The text of each row by its path, as it reads with neither styles nor scripts."""
    found = {}
    for row in re.sub(r"(?s)<(style|script)>.*?</\1>", "", page).split("<details")[1:]:
        path = html.unescape(re.search(r'jm-about"><div><code>(.*?)</code>', row)[1])
        found[path] = " ".join(html.unescape(re.sub(r"^[^>]*>|<[^>]*>", "", row)).split())
    return found


@pytest.mark.parametrize(
    ("path", "facts"),
    [
        ("$.size", ["number", "100% filled", "min 0.5", "max 99.5", "█" * 20, "ExtractScalar"]),
        ("$.colour", ['"red" × 75', '"teal" × 25', "ExtractCategorical", "few distinct strings"]),
        ("$.tags", ["0 to 2 items", "Array lengths", "ExtractArray"]),
        ("$.point", ["2 items", "ExtractVector(2)"]),
        ("$.point[*]", ["its parent's extractor reads the whole value"]),
        ("$.day", ["Dates", "2024-01-01 to 2024-01-28"]),
        ("$.note", ["0% filled", "100 null", "left out: always null"]),
        ("$.scores", ["a map of 100 distinct keys", '"u0" × 1', "ExtractMap"]),
        ("$.owner", ["50% filled", "50 absent"]),
    ],
)
def test_a_row_gives_the_facts_of_its_path(schema, path, facts):
    text = rows(schema.to_html())[path]
    assert [fact for fact in facts if fact not in text] == []


@given(documents.filter(len))
def test_any_schema_has_a_row_for_each_path(docs):
    schema = jm.infer_schema(docs)
    assert list(rows(schema.to_html())) == schema.paths()


@pytest.mark.parametrize(
    "docs",
    [[1.7e308, -1.7e308, 0], [0, 5e-324], [10**5000, 1], ["0001-01-01T00:00+05:00", "9999-12-31"]],
    ids=["large", "small", "long", "dates"],
)
@pytest.mark.filterwarnings("error")
def test_extreme_values_have_a_histogram(docs):
    assert "█" in rows(jm.infer_schema([*docs, *docs] * 30).to_html())["$"]


def test_an_outlier_does_not_flatten_the_histogram():
    text = rows(jm.infer_schema([i + 0.5 for i in range(200)] + [1e12]).to_html())["$"]
    assert "_" not in text and "to ≥ 196.5" in text and "max 1,000,000,000,000" in text


def test_a_subtree_and_an_empty_schema(schema):
    assert list(rows(schema["owner"].to_html())) == ["$.owner", "$.owner.city"]
    assert "No documents were read" in jm.infer_schema([]).to_html()


def test_the_deepest_documents():
    doc = 1
    for _ in range(100):
        doc = {"a": doc}
    assert len(rows(jm.infer_schema([doc]).to_html())) == 101


def test_the_page_loads_nothing_else(schema):
    assert not re.search(r"src=|href=|url\(|@import|https?:", schema.to_html())


def test_search_and_folding(schema, browse):
    before, path, value, nothing, after, closed, opened = browse(
        schema.to_html(),
        """const seen = [visible(), ...["OWNER.ci", "teal", "zzz", ""].map((text) => search(text))];
        const [expand, collapse] = all("button");
        collapse.click();
        seen.push(visible());
        expand.click();
        return [...seen, visible()];""",
    )
    assert path == ["$", "owner", "city"] and value == ["$", "colour"] and nothing == []
    assert after == before and closed == ["$", *DOCS[1]] and len(opened) == len(schema.paths())


def test_keys_and_values_stay_text(browse):
    texts = ["</script><script>window.ran=1</script>", '"><img src=x>', "<!--", "{{ 7*7 }}"]
    texts += ["\x00\x1b\u202e", "a\ud83d"]
    page = jm.infer_schema([{text: text for text in texts}] * 3).to_html()
    ran, images, names, values = browse(
        page,
        """return [!!window.ran, all("img").length, visible(),
          all(".jm-top code").map((code) => code.textContent)];""",
    )
    shown = [*texts[:4], r"\u0000\u001b\u202e", r"a\ud83d"]
    assert not ran and not images
    assert names[1:] == [f"['{text}']" for text in shown]
    assert values == [f'"{text}"' for text in shown]


@pytest.mark.parametrize(("scheme", "is_dark"), [(0, True), (1, False)])
def test_the_page_follows_the_theme(schema, browse, scheme, is_dark):
    colours = browse(
        schema.to_html(),
        """return [getComputedStyle(document.documentElement).backgroundColor,
          getComputedStyle(all("summary > b")[0]).color];""",
        f"--blink-settings=preferredColorScheme={scheme}",
    )
    paper, ink = (int(re.search(r"\d+", colour)[0]) for colour in colours)
    assert (ink - paper if is_dark else paper - ink) > 180


def test_reports_in_a_notebook_leave_it_and_each_other_alone(schema, browse):
    host = (
        "<div class=host><ul><li><details open><summary><b>a</b><i>b</i></summary><code>c</code>"
        "<small>d</small><input><button>e</button></details></li></ul></div>"
    )
    styles = """window.styles = () => [...document.querySelectorAll("html, body, .host *")]
      .map((each) => ["color", "backgroundColor", "font", "margin", "padding", "display"]
      .map((name) => getComputedStyle(each)[name]).join());"""
    page = f"<!doctype html><meta charset=utf-8><body style='color:#fa0'>{host}"
    page += f"<script>{styles} window.before = styles()</script>" + schema._repr_html_() * 2
    before, after, boxes, first, second, ink = browse(
        page,
        """const [one, two] = all(".jm-report");
        return [before, styles(), all(".jm-report input").length, search("teal", one),
          visible(two), getComputedStyle(all("summary > b", two)[0]).color];""",
    )
    assert after == before and boxes == 2 and ink == "rgb(255, 170, 0)"
    assert first == ["$", "colour"] and "size" in second


def test_five_thousand_paths(browse):
    schema = jm.infer_schema([{f"g{g}": {f"k{k}": "x" for k in range(99)} for g in range(50)}] * 2)
    count, shown, found = browse(
        schema.to_html(), 'return [all("details").length, visible().length, search("g49.k98")];'
    )
    assert (count, shown, found) == (5001, 348, ["$", "g49", "k98"])
    display = schema._repr_html_()
    assert len(rows(display)) == 1000 and "5,001 paths, of which 1,000 are shown" in display


def test_the_first_levels_are_unfolded_in_a_tall_report_too():
    doc = {"a": {"b": {"c": {"d": 1}}}} | {f"field {letter}": 1 for letter in range(60)}
    assert jm.infer_schema([doc]).to_html().count("<details open>") == 3
