"""Ask the index about the packages of matrix/coverage.toml, and rewrite their tables.

Everything read is cached, so a later run fetches only listings and new releases.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from compat.index.client import Index
from compat.index.errors import IndexUnavailable
from compat.index.settings import IndexSettings
from compat.knowledge.files import bundled_folder
from compat.knowledge.matrix import Matrix
from scripts.harvest.numpy_facts import numpy_rows
from scripts.harvest.releases import release_table


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m scripts.harvest", description=__doc__)
    parser.add_argument("what", choices=("releases", "numpy"))
    parser.add_argument("names", nargs="*", help="covered distributions; default: all")
    args = parser.parse_args()

    matrix, folder = Matrix(), bundled_folder()
    coverage = matrix.coverage
    compiled = [name for family in coverage.compiled for name in matrix.members(family)]
    others = (*coverage.others, *(name for field in coverage.ai.values() for name in field))
    covered = [*compiled, *(name for family in others for name in matrix.members(family))]
    if strangers := set(args.names) - set(covered):
        parser.error(f"not in coverage.toml: {', '.join(sorted(strangers))}")
    index = Index(IndexSettings())  # The public index alone, whatever this machine adds to it.

    def harvest(name: str) -> None:
        listing = index.listing(name)
        if not listing.releases:
            raise IndexUnavailable(f"{name} is not on the index")
        if args.what == "releases":
            text = release_table(listing, index, covered, coverage.since)
            _write(folder / "releases" / f"{name}.toml", text)
        else:
            survives = name in coverage.survives_numpy2
            if text := numpy_rows(listing, index, coverage.since, survives):
                _write(folder / "facts" / name / "numpy.toml", text)
        print(name, file=sys.stderr)

    names = args.names or (covered if args.what == "releases" else compiled)
    failures = [error for error in index.each(harvest, names) if error]
    print(*failures, sep="\n", file=sys.stderr)
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
