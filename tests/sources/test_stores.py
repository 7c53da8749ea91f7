"""Web servers, archives and other stores, when they work and when they fail."""

import gzip
import io
import json
import multiprocessing
import os
import random
import re
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fsspec
import pytest

import jsonmill as jm

ROWS = [{"n": n, "text": random.Random(n).randbytes(400).hex()} for n in range(1500)]
TEXT = "".join(json.dumps(row) + "\n" for row in ROWS).encode()


class Site(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.answer()

    def do_GET(self):
        content = self.answer()
        self.wfile.write(content[: len(content) // 2] if self.is_failing() else content)

    def is_failing(self):
        return self.server.fails and not self.headers.get("Range", "").startswith("bytes=0-")

    def answer(self):
        site, status, headers = self.server, 200, dict(self.server.extra)
        content = site.content
        if site.ranges and (span := re.findall(r"\d+", self.headers.get("Range", ""))):
            status, headers["Content-Range"] = 206, f"bytes {'-'.join(span)}/{len(content)}"
            content = content[int(span[0]) : int(span[1]) + 1]
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        return content

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    pytest.importorskip("aiohttp")
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as site:
        site.content, site.ranges, site.fails, site.extra = TEXT, True, False, {}
        site.handle_error = lambda *_: None
        site.read = lambda name, **options: jm.read(
            f"http://127.0.0.1:{site.server_port}/{name}",
            storage_options={"block_size": 1 << 16},
            **options,
        )
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        yield site
        site.shutdown()


def parquet():
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    pq.write_table(pa.Table.from_pylist(ROWS), buffer := io.BytesIO())
    return buffer.getvalue()


CONTENTS = {
    "a.jsonl": lambda: TEXT,
    "a.json": lambda: json.dumps(ROWS).encode(),
    "a.jsonl.gz": lambda: gzip.compress(TEXT, 0),
    "a.parquet": parquet,
}


@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize("name", CONTENTS)
def test_a_signed_url_with_or_without_ranges(name, ranges, site):
    site.content, site.ranges = CONTENTS[name](), ranges
    source = site.read(f"{name}?key=secret/x.y")
    assert list(source) == ROWS
    assert "secret" not in repr(source)


@pytest.mark.parametrize("name", CONTENTS)
def test_a_failed_transfer_is_never_skipped(name, site):
    site.content = CONTENTS[name]()
    source = site.read(name, on_error="skip")
    site.fails = True
    with pytest.raises(jm.ReadError, match=re.escape(name)):
        list(source)


def test_a_file_that_is_shortened_under_its_reader(tmp_path):
    for times in (1, 8):
        (tmp_path / "a.jsonl").write_bytes(TEXT * times)
        part = list(jm.read(tmp_path / "a.jsonl", on_error="skip").parts())[-1]
        os.truncate(tmp_path / "a.jsonl", len(TEXT) * times - 5000)
        with pytest.raises(jm.ReadError, match="shortened"):
            list(part.columns())


def stamps(source):
    return [part.fingerprint() for part in source.parts()]


def test_a_web_file_is_the_same_only_if_its_server_says_so(site):
    source = site.read("a.jsonl")
    assert stamps(source) != stamps(source)
    site.extra = {"ETag": "1"}
    assert (before := stamps(source)) == stamps(source)
    site.extra = {"ETag": "2"}
    assert stamps(source) != before


def pack(path, members):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        return f"zip://*.jsonl::{path}"
    with tarfile.open(path, "w") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return f"tar://*.jsonl::{path}"


@pytest.mark.parametrize("name", ["a.tar", "a.zip"])
def test_an_archive_that_is_replaced(name, tmp_path):
    source = jm.read(pack(tmp_path / name, {"a.jsonl": b"1\n2\n"}))
    assert (before := stamps(source)) == stamps(source)
    pack(tmp_path / f"new.{name}", {"a.jsonl": b"3\n4\n"})
    os.replace(tmp_path / f"new.{name}", tmp_path / name)
    assert stamps(source) != before
    assert list(source) == [3, 4]


def test_a_damaged_header_does_not_end_an_archive(tmp_path):
    url = pack(tmp_path / "a.tar", {"a.jsonl": b"1\n", "b.jsonl": b"2\n"})
    (tmp_path / "a.tar").write_bytes((tmp_path / "a.tar").read_bytes().replace(b"b.js", b"c.js"))
    with pytest.raises(jm.ReadError, match="damaged"):
        jm.read(url, on_error="skip")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "forkserver"])
def test_workers_open_a_store_for_themselves(method, tmp_path, site):
    if method not in multiprocessing.get_all_start_methods():
        pytest.skip(f"needs {method}")
    members = {"a.jsonl": TEXT, "b.jsonl": TEXT}
    fsspec.filesystem("memory").pipe(f"/{method}/a.jsonl", TEXT)
    urls = [pack(tmp_path / name, members) for name in ("a.tar", "a.zip")]
    source = jm.read([*urls, f"memory://{method}", f"http://127.0.0.1:{site.server_port}/a.jsonl"])
    context = multiprocessing.get_context(method)
    # Each worker inherits the open source, and all read it at the same time.
    workers = [context.Process(target=list, args=[source]) for _ in range(2)]
    for worker in workers:
        worker.start()
    assert list(source) == ROWS * 6
    for worker in workers:
        worker.join(60)
    assert [worker.exitcode for worker in workers] == [0, 0]
