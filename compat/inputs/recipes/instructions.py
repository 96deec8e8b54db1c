"""Split a Dockerfile into instructions, by the rules of Docker's reference.

No parser on PyPI does: dockerfile-parse knows no here-document, and both it and the tree-sitter
grammar lose an instruction that has a blank line among its continuations.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from compat.inputs.formats.lines import plain
from compat.inputs.recipes.words import PlacedText, Word, raw_words
from compat.text import Document

_DIRECTIVE = re.compile(r"\s*#\s*(\w+)\s*=\s*(\S+)\s*")
_HERE = re.compile(r"""\d?<<(-?)(["']?)([\w.-]+)\2""")
_WITH_DOCUMENTS = ("RUN", "COPY", "ADD")
_START = re.compile(r"\s*(\S+)\s*((?:--\S+\s+)*)")


@dataclass
class HereDocument:
    name: str
    expands: bool
    lines: list[Word] = field(default_factory=list)  # The last is the one that ends it.


@dataclass
class Instruction:
    keyword: str
    flags: list[tuple[str, str]]  # `--from=builder`, as it is written.
    script: PlacedText  # What follows them, with its lines joined.
    documents: list[HereDocument]

    @property
    def as_list(self) -> list[Word] | None:
        """Its arguments, where they are written as a JSON array."""
        try:
            texts = json.loads(self.script.text) if self.script.text.startswith("[") else None
        except (ValueError, RecursionError):
            return None
        if not (texts and all(isinstance(text, str) for text in texts)):
            return None
        starts = (found.start() for found in re.finditer(r'"(?:\\.|[^"\\])*"', self.script.text))
        return [Word(text, self.script.place(at)) for text, at in zip(texts, starts, strict=True)]


def instructions(document: Document) -> Iterator[Instruction]:
    escape = _escape(document)
    lines = enumerate(map(plain, document.lines), 1)
    script = PlacedText()
    for number, line in lines:
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        goes_on = line.rstrip().endswith(escape)
        script.add(line.rstrip()[:-1] if goes_on else line, document.place(number))
        if not goes_on:
            yield from _instruction(script, document, lines)
            script = PlacedText()
    yield from _instruction(script, document, lines)


def _escape(document: Document) -> str:
    for line in document.lines:
        if not (directive := _DIRECTIVE.fullmatch(line)):
            break
        if directive[1].lower() == "escape":
            return directive[2][0]
    return "\\"


def _instruction(
    script: PlacedText, document: Document, lines: Iterator[tuple[int, str]]
) -> Iterator[Instruction]:
    """The instruction in a joined line, with the here-documents that follow it in `lines`."""
    if not (start := _START.match(script.text)):
        return
    flags = [flag[2:].partition("=")[::2] for flag in start[2].split()]
    found = Instruction(start[1].upper(), flags, script.part(start.end()), [])
    has_any = found.keyword in _WITH_DOCUMENTS and "<<" in script.text
    if has_any:
        for word in raw_words(script.text):
            if marker := _HERE.fullmatch(word[0]):
                found.documents.append(here := HereDocument(marker[3], not marker[2]))
                for number, line in lines:
                    here.lines.append(Word(line, document.place(number)))
                    if line.strip() == here.name:
                        here.lines[-1] = Word(here.name, document.place(number))
                        break
    yield found
