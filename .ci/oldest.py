"""Prints pip constraints that hold each library at the oldest version that pyproject.toml allows."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in project["dependencies"] + extras["train"] + extras["modbus"] + extras["mqtt"] + extras["gpio"]:
    name, floor = re.match(r"([\w-]+)>=([\d.]+)", requirement).groups()
    # torch is held where `dev` has it, as each other release would bring gigabytes of CUDA.
    print(next(each for each in extras["dev"] if each.startswith("torch")) if name == "torch" else f"{name}=={floor}")
