"""A script's inline metadata (PEP 723)."""

from __future__ import annotations

import re

from compat.inputs.formats.uv_tables import add_uv_tables
from compat.inputs.manifest import Manifest
from compat.inputs.structured import Places, listed, parse_toml, string, table
from compat.model.errors import CompatError
from compat.model.versions import ANY_VERSION, parse_specifier
from compat.text import Document

OPENING = re.compile(r"^#[ \u00a0]/// script[ \t\u00a0]*$", re.MULTILINE)


def read_script(document: Document) -> Manifest:
    """Read the block. Raises CompatError if it is not closed, or is no TOML."""
    # The block alone, with each character where it is in the file.
    block = Document(document.name, "\n".join(_block(document)).encode(), "utf-8")
    data, places = parse_toml(block), Places.in_toml(block, shown=document)
    manifest = Manifest("script", [document], has_code=True)
    manifest.requires_python = parse_specifier(string(data, "requires-python")) or ANY_VERSION
    for line in listed(data.get("dependencies")):
        manifest.add(line, places.take(line))
    add_uv_tables(manifest, table(data, "tool", "uv"), places)
    return manifest


def _block(document: Document) -> list[str]:
    lines = [line.replace("\u00a0", " ").rstrip() for line in document.lines]
    first = next(number for number, line in enumerate(lines, 1) if OPENING.match(line))
    last = None
    for number, line in enumerate(lines[first:], first):
        if not line.startswith("#"):
            break
        last = number if line == "# ///" else last
    if last is None:
        raise CompatError(f"{document}:{first}: this block is not closed by a line `# ///`")
    return [*[""] * first, *(f" {line[1:]}" for line in lines[first:last])]
