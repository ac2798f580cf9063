"""Run every benchmark, or those named, and print one Markdown page.

Each also runs alone, with options of its own: python -m benchmarks.NAME
"""

import argparse
import os
import platform
import subprocess
import sys
import time

import psutil

from benchmarks.measuring import ROOT
from pathboost import __version__

SCRIPTS = sorted(
    file.stem
    for file in (ROOT / "benchmarks").glob("[a-z]*.py")
    if "\ndef main()" in file.read_text(encoding="utf-8") and file.stem != "pages"  # which suite runs
)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(SCRIPTS)}")
    parser.add_argument("--skip", nargs="+", choices=SCRIPTS, default=[], metavar="NAME")
    options = parser.parse_args()
    if unknown := set(options.names) - set(SCRIPTS):
        parser.error(f"there is no benchmark {', '.join(unknown)}; there are {', '.join(SCRIPTS)}")
    print(
        f"# Benchmarks\n\nPathBoost {__version__}, Python {platform.python_version()}, {platform.system()} on "
        f"{platform.machine()}, {os.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB."
    )
    failed = []
    for name in options.names or SCRIPTS:
        if name not in options.skip:
            print(f"\n## {name}\n", flush=True)
            start = time.perf_counter()
            if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], cwd=ROOT).returncode:
                failed.append(name)
            print(f"\n`python -m benchmarks.{name}` took {time.perf_counter() - start:.0f} s.", flush=True)
    if failed:
        sys.exit(f"These benchmarks failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
