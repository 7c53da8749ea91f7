"""Pages, opened in chromium."""

import json
import os
import re
import shutil
import subprocess
from urllib.parse import unquote

import pytest

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1200,900 --dump-dom"
)
PROBE = """<script>
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const visible = (root) => all("summary > b", root).filter((b) => b.checkVisibility())
  .map((b) => b.textContent);
const search = (text, root = document) => {
  const box = root.querySelector("input");
  box.value = text;
  box.dispatchEvent(new Event("input"));
  return visible(root);
};
const result = JSON.stringify((() => { %s })());
document.body.innerHTML = `<output>${encodeURIComponent(result)}</output>`;
</script>"""


@pytest.fixture
def browse(tmp_path):
    """Open a page, and give what some JavaScript returns there."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("chromium is not on PATH")

    def run(page, script, *flags):
        file = tmp_path / "page.html"
        file.write_text(page + PROBE % script, encoding="utf-8")
        command = [chromium, *FLAGS.split(), *flags, f"--user-data-dir={tmp_path / 'profile'}"]
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            command.append("--no-sandbox")
        done = subprocess.run([*command, file.as_uri()], capture_output=True, timeout=120)
        found = re.search(r"<output>([^$<]*)</output>", done.stdout.decode())
        assert found, done.stderr.decode()[-2000:]
        return json.loads(unquote(found[1]))

    return run
