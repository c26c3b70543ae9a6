"""Prints every speed ratio. With --everything, it also runs the benchmarks of quality, size and endurance.

Each script runs alone, in a process of its own. It needs the [bench] extra, and an idle machine.
"""

import argparse
import subprocess
import sys
from pathlib import Path

RATIOS = ["step", "link_step", "evaluation", "sequence", "footprint", "stable_baselines"]
OTHERS = ["policies", "warmup", "public_data", "long_logs", "large_models", "commands", "link_faults", "kills", "soak"]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--everything", action="store_true")
for name in RATIOS + OTHERS * parser.parse_args().everything:
    print(f"\n== {name}.py", flush=True)
    subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
