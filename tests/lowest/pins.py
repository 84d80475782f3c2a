"""Prints each lower bound in pyproject.toml as a pin, for pip's `--constraint`."""

import re
import tomllib
from pathlib import Path

if __name__ == "__main__":
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    groups = [project["dependencies"], *project["optional-dependencies"].values()]
    bounds = (re.match(r"([\w.-]+)(\[.*\])?>=([\d.]+)", each) for group in groups for each in group)
    print(*sorted({f"{bound[1]}=={bound[3]}" for bound in bounds if bound}), sep="\n")
