"""What many tests need: the shared folder, rigs, quick bundles and the command line."""

import io
import os
import shutil
import subprocess
import sys
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

from edgesched.bundle import Blueprint
from edgesched.model.objectives import Objective
from edgesched.policies import Greedy
from edgesched_cli.main import main
from edgesched_export import make_bundle
from edgesched_models import compile_model, load_model, make_choices, parse_model

ROOT = Path(__file__).parent.parent
EDGESCHED = [sys.executable, "-m", "edgesched_cli"]


def shared(relative):
    """A path in the shared folder beside the checkout. The test skips without it."""
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        pytest.skip(f"needs ../shared/{relative}")
    return path


def require_rig(present, what):
    """Skip a test whose rig is missing, but fail it in CI."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def require_program(name):
    path = shutil.which(name, path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
    require_rig(path, name)
    return path


@contextmanager
def background(command, **options):
    """A process for the length of a `with` block. It is killed then, since socat, for one, can miss a SIGTERM."""
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def quick_bundle(model, policy=None, *, budget=None, price=0.0, method="auto", particles=None):
    """A bundle that needs no training, from a Model, TOML text, a path or a built-in name."""
    if isinstance(model, str | Path):
        model = parse_model(model) if "\n" in str(model) else load_model(model)
    engine = compile_model(model, method, particles)
    objective = Objective("marginal" if method == "particles" or model.state_count > 1 << 14 else "entropy")
    policy = policy or Greedy(objective, commits=True)
    return make_bundle(Blueprint(model, engine, make_choices(model, budget, price), objective, policy))


def run_cli(*arguments, cwd=None, timeout=120, **options):
    """Run the command in a new process, as a user would."""
    command = [*EDGESCHED, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=timeout, check=False, **options)


def call_cli(*arguments, cwd="."):
    """As `run_cli`, but in this process, which has already paid for the workstation's imports."""
    words, out, err = list(map(str, arguments)), io.StringIO(), io.StringIO()
    with chdir(cwd), redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as stopped:
        main(words)
    return subprocess.CompletedProcess(words, stopped.value.code or 0, out.getvalue(), err.getvalue())
