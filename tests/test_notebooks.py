import nbformat
import pytest

from tests.notebooks import NOTEBOOKS, executed, needs_data

pytestmark = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def test_it_runs(path, request):
    if needs_data(path):
        request.getfixturevalue("data_folder")
    assert any(cell.outputs for cell in code_cells(executed(path)))


def test_it_holds_the_outputs_of_one_clean_run(path):
    cells = code_cells(nbformat.read(path, as_version=4))
    counts = [cell.execution_count for cell in cells]
    assert counts == list(range(1, len(cells) + 1)), "run scripts/notebooks"
    kinds = {output.get("name", output.output_type) for cell in cells for output in cell.outputs}
    assert kinds and not kinds & {"error", "stderr"}, "run scripts/notebooks"
