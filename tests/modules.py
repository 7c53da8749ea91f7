"""The modules of the package, found without importing them."""

import os
from pathlib import Path

ROOT = Path(__file__).parents[1]
FILES = sorted(
    Path(folder, name)
    for folder, _, names in os.walk(ROOT / "jsonmill", followlinks=True)
    for name in names
    if name.endswith(".py")
)
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in FILES
}
