import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.browser import browse  # noqa: F401

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("JSONMILL_EXAMPLES", 60)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_folder():
    """The folder of public data sets."""
    folder = os.environ.get("JSONMILL_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set JSONMILL_DATA to the folder of public data sets")
    return Path(folder).resolve()


@pytest.fixture(autouse=True)
def _as_in_a_new_process(monkeypatch):
    # The tests of notebooks load this, and it would turn progress bars on.
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(0)


@pytest.fixture
def in_new_process(tmp_path):
    """Runs a program in the test's own folder."""

    def run(program):
        command = [sys.executable, "-c", program]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr

    return run
