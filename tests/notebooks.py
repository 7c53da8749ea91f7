"""Executes notebooks. As a program, it stores their outputs: ``scripts/notebooks [NAME ...]``."""

import os
import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

NOTEBOOKS = sorted(Path(__file__).parents[1].glob("notebooks/*.ipynb"))


def needs_data(path):
    return "JSONMILL_DATA" in path.read_text(encoding="utf-8")


def executed(path):
    """A copy with new outputs, run in an empty folder, with no timings and no standard error."""
    notebook = nbformat.read(path, as_version=4)
    environment = dict(os.environ)
    if environment.get("JSONMILL_DATA"):
        environment["JSONMILL_DATA"] = os.path.abspath(environment["JSONMILL_DATA"])
    with tempfile.TemporaryDirectory() as folder:
        client = NotebookClient(notebook, timeout=600, record_timing=False, coalesce_streams=True)
        client.execute(cwd=folder, env=environment)
    # Warnings and progress bars name local paths and times.
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    return notebook


def main(names):
    known = {path.stem: path for path in NOTEBOOKS}
    if unknown := [name for name in names if Path(name).stem not in known]:
        sys.exit(f"no notebook is named {unknown[0]}; choose from {', '.join(known)}")
    chosen = [known[Path(name).stem] for name in names] or NOTEBOOKS
    if any(map(needs_data, chosen)) and not os.environ.get("JSONMILL_DATA"):
        sys.exit("set JSONMILL_DATA to the folder of public data sets")
    for path in chosen:
        print(path.name, flush=True)
        nbformat.write(executed(path), path)


if __name__ == "__main__":
    main(sys.argv[1:])
