"""Documents that no newline parts, and files that only look like documents."""

import io
import json
import warnings

import pytest

import jsonmill as jm

DOCUMENTS = [{"a": "}{", "b": [{}, []]}, {"a": '\\"][', "b": None}, ["x", {"c": 1}]]


def read(text, **options):
    return list(jm.read(io.StringIO(text), **options))


@pytest.mark.parametrize("times", [1, 9000])
@pytest.mark.parametrize(
    "form, indent", [("{}", None), ("{} ", None), ("{}", 2), ("\x1e{}\n", None), ("\x1e{}\n", 2)]
)
def test_documents_back_to_back_and_in_sequences(form, indent, times):
    text = "".join(form.format(json.dumps(each, indent=indent)) for each in DOCUMENTS)
    assert read(text * times) == DOCUMENTS * times


def test_lines_that_hold_several_documents():
    assert read('{"a": 1}\n{"a": 2}{"a": 3}\n{"a": 4}') == [{"a": n} for n in (1, 2, 3, 4)]


def test_a_broken_document_takes_no_others_with_it():
    for text in (
        '{"a": 1}{"a": ?}{"a": 3}',
        '{"a": 1}{"a": 3}{"a',
        '\x1e{"a": 1}\x1e{\x1e{"a": 3}',
    ):
        with pytest.warns(jm.SkippedWarning, match="skipped 1 line"):
            assert read(text, on_error="skip") == [{"a": 1}, {"a": 3}]
    with pytest.raises(jm.ReadError, match="cannot be told apart"):
        read('{"a": 1}{"a": [{"a": 3}{"a": 4}', on_error="skip")


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table"])
@pytest.mark.parametrize("labels", ["numbers", "dates", "words"])
def test_a_frame_from_pandas_is_named(orient, labels):
    pd = pytest.importorskip("pandas")
    index = {"dates": pd.date_range("2024", periods=12), "words": list("abcdefghijkl")}.get(labels)
    text = pd.DataFrame({"x": range(12), "y": "b"}, index).to_json(orient=orient, date_format="iso")
    is_certain = labels == "numbers" or orient in ("split", "table")
    told, kind = (pytest.raises, jm.ReadError) if is_certain else (pytest.warns, UserWarning)
    with told(kind, match=f"pandas frame saved with orient='{orient}'"):
        read(text)
    with warnings.catch_warnings(action="error"):
        assert read(text, at="$") == [json.loads(text)]
        assert len(read(f"{text}\n{text}")) == 2
        assert read(f"[{text}]") == [json.loads(text)]


def test_other_files_do_not_hide_a_frame(tmp_path):
    (tmp_path / "a.json").write_text('{"x": 1}\n{"x": 2}')
    (tmp_path / "b.json").write_text('{"columns": ["x"], "index": [0, 1], "data": [[3], [4]]}')
    with pytest.raises(jm.ReadError, match=r"b\.json is a pandas frame"):
        list(jm.read(tmp_path, on_error="skip"))


def test_a_file_without_the_wrapped_documents_is_named(tmp_path):
    (pages := tmp_path / "pages").mkdir()
    for number, text in enumerate(['{"rows": [1]}', '{"error": "busy"}', '{"rows": []}']):
        (pages / f"{number}.json").write_text(text)
    source = jm.read(pages, at="rows")
    for use in (list, lambda docs: jm.write_dataset(jm.ExtractScalar(), docs, tmp_path / "out")):
        with pytest.warns(jm.SkippedWarning, match=r"in 1 file; first: .*1\.json"):
            assert len(use(source)) == 1


def test_a_small_grid_is_just_a_document():
    with warnings.catch_warnings(action="error"):
        assert len(read('{"home": {"goals": 1}, "away": {"goals": 2}}')) == 1


@pytest.mark.parametrize("on_error", ["raise", "skip"])
def test_a_saved_file_is_named(on_error, tmp_path):
    for thing in (jm.ExtractScalar(), jm.ExtractScalar().batch([1, 2])):
        jm.save(thing, tmp_path / "a.json")
        with pytest.raises(jm.ReadError, match=r"jm\.load"):
            list(jm.read(tmp_path / "a.json", on_error=on_error))


def test_a_label_inside_a_wrapper_gets_the_path_to_use():
    page = {"tags": ["a"], "result": {"rows": [{"n": n, "y": n % 2} for n in range(4)]}}
    with pytest.raises(jm.PathError, match=r"at='\$\.result\.rows', or --at '\$\.result\.rows'"):
        jm.JsonClassifier().fit(jm.read(io.StringIO(json.dumps(page))), "y")
