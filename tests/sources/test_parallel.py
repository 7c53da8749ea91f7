"""Parts, and workers that read them."""

import json
import os
import threading
import time

import joblib
import pytest

import jsonmill as jm
from jsonmill.sources.documents import as_source
from jsonmill.sources.parallel import map_parts
from jsonmill.sources.source import PART_BYTES

COUNT = 13_000
BROKEN = (5000, 12_000)


def line(number):
    return json.dumps({"n": number, "tags": ["a", "b"][: number % 3], "pad": "é" * 330})


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    path = tmp_path_factory.mktemp("parts") / "clean.jsonl"
    path.write_text("\n".join(map(line, range(COUNT))))
    return path


@pytest.fixture(scope="module")
def broken(clean):
    path = clean.with_name("broken.jsonl")
    path.write_text("\n".join(line(n)[: 20 if n in BROKEN else None] for n in range(COUNT)))
    return path


@pytest.fixture
def numbers():
    # Not a function of the module, which workers could not import.
    return lambda part: [n for column in part.columns() for n in column.field("n").to_list()]


def joined(results):
    return [each for result in results for each in result]


@pytest.mark.parametrize("shift", [-2, -1, 0, 1, PART_BYTES + 9])
def test_each_line_is_in_one_part_wherever_the_cut_falls(shift, tmp_path):
    start = b"\xef\xbb\xbf1\r\n2\r\n3\r\n"
    length = PART_BYTES + shift - len(start) - 4
    (tmp_path / "a").write_bytes(start + b'"' + b"x" * length + b'"\r\n4\r\n5')
    source = jm.read(tmp_path / "a")
    assert len(list(source.parts())) > 1
    assert list(source) == [1, 2, 3, "x" * length, 4, 5]


def test_every_part_knows_its_line_numbers(broken, numbers):
    parts = list(jm.read(broken).parts())
    assert len(parts) == 4
    for part, number in zip(parts[1:3], BROKEN):
        with pytest.raises(jm.ReadError, match=rf"broken\.jsonl, line {number + 1}: "):
            numbers(part)


def test_fingerprints_follow_the_file(clean, tmp_path):
    def fingerprints(path, **options):
        return {part.fingerprint() for part in jm.read(path, **options).parts()}

    assert fingerprints(clean) == fingerprints(clean)
    assert len(fingerprints(clean) | fingerprints(clean, at="tags")) == 8
    (path := tmp_path / "a.json").write_text("1")
    before = fingerprints(path)
    path.write_text("2")
    os.utime(path, (1, 1))
    assert fingerprints(path) != before


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_skipped_lines_and_errors_reach_the_caller(n_jobs, broken, numbers):
    with pytest.warns(jm.SkippedWarning, match="skipped 2 lines .*line 5001") as caught:
        results = joined(map_parts(numbers, jm.read(broken, on_error="skip"), n_jobs))
    assert len(caught) == 1
    assert results == [n for n in range(COUNT) if n not in BROKEN]
    with pytest.raises(jm.ReadError, match="line 5001"):
        list(map_parts(numbers, jm.read(broken), n_jobs))
    with pytest.raises(jm.PathError, match=r"mean \$\.tags"), pytest.warns(jm.SkippedWarning):
        list(map_parts(numbers, jm.read(broken, at="tag", on_error="skip"), n_jobs))
    with pytest.raises(ZeroDivisionError):
        list(map_parts(lambda part: 1 / 0, jm.read(broken), n_jobs))


def test_n_jobs_changes_no_schema_and_no_node(clean):
    documents = [{"n": n, "tags": ["a", "b"][: n % 3]} for n in range(70_000)]
    for source in (jm.read(clean), documents):
        assert os.getpid() not in map_parts(lambda part: os.getpid(), as_source(source), 2)
        schema = jm.infer_schema(source)
        assert jm.infer_schema(source, n_jobs=2) == schema
        extractor = jm.suggest_extractor(schema)
        assert extractor.batch(source, n_jobs=-1) == extractor.batch(source)


def test_many_small_files(tmp_path, numbers):
    for number in range(600):
        (tmp_path / f"{number:03}.json").write_text(line(number))
    assert joined(map_parts(numbers, jm.read(tmp_path), 2)) == list(range(600))


def test_a_few_small_files_start_no_workers(tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.json").write_text("1")
    assert list(map_parts(lambda part: os.getpid(), jm.read(tmp_path), 2)) == [os.getpid()] * 3


def test_a_stream_is_read_in_this_thread_and_only_so_far_ahead():
    threads = []

    def endless():
        while True:
            threads.append(threading.get_ident())
            yield "x" * 100_000

    with joblib.parallel_config(backend="threading"):
        results = map_parts(lambda part: sum(map(len, part.columns())), as_source(endless()), 2)
        taken = [next(results) for _ in range(20)]
        time.sleep(0.1)
        results.close()
    assert len(threads) < 1.5 * sum(taken)
    assert set(threads) == {threading.get_ident()}


@pytest.mark.parametrize("n_jobs", [0, 1.5, "2"])
def test_a_wrong_number_of_jobs(n_jobs):
    with pytest.raises(ValueError, match="n_jobs"):
        map_parts(len, as_source([1]), n_jobs)


def test_a_dask_cluster_that_loses_a_worker(clean, broken, numbers, tmp_path):
    distributed = pytest.importorskip("distributed")

    caller = os.getpid()

    def fatal(part):
        result = numbers(part)
        if 20_000 in result and os.getpid() != caller:
            try:
                (tmp_path / "killed").touch(exist_ok=False)
            except FileExistsError:
                return result
            os.kill(os.getpid(), 9)
        return result

    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=tmp_path,
        ) as cluster,
        distributed.Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        schema = jm.infer_schema(jm.read(clean))
        assert jm.infer_schema(jm.read(clean), n_jobs=2) == schema
        extractor = jm.suggest_extractor(schema)
        assert extractor.batch(jm.read(clean), n_jobs=2) == extractor.batch(jm.read(clean))
        with pytest.raises(jm.ReadError, match="line 5001"):
            list(map_parts(numbers, jm.read(broken), 2))

        (tmp_path / "last.jsonl").write_text(line(20_000))
        source = jm.read([broken, tmp_path / "last.jsonl", broken], on_error="skip")
        with pytest.warns(jm.SkippedWarning, match="skipped 4 lines"):
            results = joined(map_parts(fatal, source, 2))
        kept = [n for n in range(COUNT) if n not in BROKEN]
        assert results == [*kept, 20_000, *kept]
        (tmp_path / "killed").unlink()
        client.wait_for_workers(2, timeout=60)

        documents = as_source({"n": n, "pad": "x" * 2000} for n in range(30_000))
        assert joined(map_parts(fatal, documents, 2)) == list(range(30_000))
        assert (tmp_path / "killed").exists()
