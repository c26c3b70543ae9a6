"""Runs the examples in Markdown pages, each page in an empty folder of its own.

`sh` and `python` blocks run in order. A `toml` block whose first line is `# NAME.toml` is saved as
that file. Commands that need hardware, root or a long time are in `bash` blocks, which do not run.
"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

INTERPRETERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


def run_page(page, folder):
    ran = 0
    for language, text in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
        if language == "toml" and (named := re.match(r"# ([\w.-]+\.toml)\n", text)):
            (folder / named[1]).write_text(text)
        elif language in INTERPRETERS:
            result = subprocess.run(
                [*INTERPRETERS[language], text], cwd=folder, capture_output=True, text=True, timeout=300
            )
            if result.returncode:
                sys.exit(f"{page}: this example failed:\n{text}\n{result.stdout}{result.stderr}")
            ran += 1
    return ran


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def check_links(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            sys.exit(f"{page}: the link to {path}#{anchor} is broken.")


for page in map(Path, sys.argv[1:]):
    start = time.monotonic()
    check_links(page)
    with tempfile.TemporaryDirectory() as folder:
        print(f"{page}: {run_page(page, Path(folder))} examples ran in {time.monotonic() - start:.0f} s", flush=True)
