"""The page of one code, as `compat explain CODE` prints it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import msgspec

from compat.explain.pages import Page
from compat.knowledge.rules import Witness
from compat.report.as_json import SCHEMA
from compat.report.markdown import escape
from compat.report.styled import SEVERITY_STYLES, Line, line


def _sections(page: Page) -> Iterator[tuple[str, list[str]]]:
    sections = {
        "When all of these hold": page.conditions,
        "Releases": page.affected,
        "In a log": page.symptoms,
        "Ways out": page.advice,
        "How it is known": (page.status,) if page.status else (),
    }
    yield from ((title, list(items)) for title, items in sections.items() if items)
    yield from (("Witness", list(_witness(witness))) for witness in page.witnesses)
    if page.sources:
        yield "Sources", list(page.sources)


def _witness(witness: Witness) -> Iterator[str]:
    day = f", other packages as of {witness.as_of}" if witness.as_of else ""
    yield f"on Python {witness.python}{day}, run:"
    yield from (f"  {code}" for code in witness.run.strip().splitlines())
    yield from (f"fails with   {' '.join(pins)}" for pins in witness.fails)
    yield from (f"passes with  {' '.join(pins)}" for pins in witness.passes)


def lines(page: Page) -> Iterator[Line]:
    label = f"{page.severity}[{page.code}]" if page.severity else page.code
    yield [(label, SEVERITY_STYLES[page.severity or "note"]), (f": {page.title}", "")]
    yield line(f"  {page.why}")
    for title, items in _sections(page):
        yield line()
        yield line(title, "bold")
        yield from (line(f"  {item}") for item in items)


def markdown(page: Page) -> str:
    parts = [f"### {escape(page.code)}: {escape(page.title)}", escape(page.why)]
    for title, items in _sections(page):
        parts += (f"**{title}**", "\n".join(f"    {item}" for item in items))
    return "\n\n".join(parts) + "\n"


def json_object(page: Page) -> dict[str, Any]:
    return {"schema": SCHEMA, **msgspec.to_builtins(page)}
