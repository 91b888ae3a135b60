"""Prints the lowest version of each dependency that pyproject.toml allows, as pip constraints."""

import re
import tomllib
from pathlib import Path

if __name__ == "__main__":
    project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text("utf-8"))
    for requirement in project["project"]["dependencies"]:
        name, _, version = re.split(r"(>=)|,", requirement)[:3]
        print(f"{name}=={version}")
