import subprocess
import sys


def test_schemas_and_extraction_load_no_heavy_library():
    program = (
        "import sys, jsonmill as jm\n"
        "docs = [{'a': [1.5], 'b': 'x'}, {'b': 'y'}]\n"
        "repr(jm.suggest_extractor(jm.infer_schema(docs)).batch(docs)[[1, 0]])\n"
        "print([name for name in ('torch', 'numba', 'sklearn') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
