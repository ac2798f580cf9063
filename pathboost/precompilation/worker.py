"""A worker process: compiles each kernel that is named on standard input, and answers with one line.

It exits at the end of its input, so it outlives a killed parent by one kernel at most.
"""

import gc
import sys
from contextlib import suppress
from pkgutil import resolve_name

from pathboost.precompilation.manifest import ManifestEntry, decode_type, read_manifest


def compile_entry(entry: ManifestEntry) -> None:
    """Compile every signature of `entry` into the on-disk cache, unless it is already there."""
    dispatcher = resolve_name(entry.name)
    for signature in entry.signatures:
        dispatcher.compile(tuple(map(decode_type, signature)))


def main() -> None:
    entries = {entry.name: entry for entry in read_manifest()}
    for line in sys.stdin:
        with suppress(Exception):  # an outdated entry must not stop the others
            compile_entry(entries[line.strip()])
        gc.freeze()  # the compiler's objects stay alive, so scanning them again is wasted
        print(flush=True)


if __name__ == "__main__":
    main()
