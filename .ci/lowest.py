"""Prints pip constraints that hold each dependency at the lowest version that is declared."""

import re
import sys
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
for group in (project["dependencies"], *project["optional-dependencies"].values()):
    sys.stdout.writelines(
        re.sub(">=", "==", line, count=1) + "\n" for line in group if ">=" in line
    )
