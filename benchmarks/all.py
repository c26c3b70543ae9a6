"""Runs every script in the folders that are named: speed (the default), quality or endurance.

Each runs alone, in a process of its own. They need the [bench] extra and an idle machine, and some need ../shared.
"""

import argparse
import subprocess
import sys
from pathlib import Path

NEEDS_ITS_OWN_PYTHON = "home_assistant.py"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folders", nargs="*", default=["speed"])
for folder in parser.parse_args().folders:
    for script in sorted((Path(__file__).parent / folder).glob("*.py")):
        if script.name != NEEDS_ITS_OWN_PYTHON and '__name__ == "__main__"' in script.read_text():
            print(f"\n== {folder}/{script.name}", flush=True)
            subprocess.run([sys.executable, script], check=True)
