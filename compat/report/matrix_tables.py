"""`compat matrix` as text, Markdown and JSON."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from compat.judge.survey import EXCLUDED, FITS, BuildView, PackageView, Survey
from compat.knowledge.rules import Rule
from compat.report.as_json import SCHEMA
from compat.report.markdown import escape
from compat.report.styled import SEVERITY_STYLES, Line, line

Grid = list[list[str]]  # The first row is the heading.
_GPU_COLUMNS = {"cuda": "CUDA", "cudnn": "cuDNN", "rocm": "ROCm"}
_BUILD_FLAGS = ("int64_tensor_size", "cxx11_abi")  # `compat matrix NAME==VERSION` shows every fact.
_MOST_TARGETS = 2


def span(values: Sequence[str]) -> str:
    """`3.9-3.12` for a run of versions."""
    return "-".join(dict.fromkeys([*values[:1], *values[-1:]]))


def fact_text(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return " ".join(map(str, value)) if isinstance(value, list) else str(value)


def build_cells(build: BuildView) -> dict[str, str]:
    """The columns after Python and NumPy, by heading."""
    cells = {title: fact_text(build.facts.get(key, "")) for key, title in _GPU_COLUMNS.items()}
    code = [str(arch) for key in ("sm", "gfx") for arch in build.facts.get(key, ())]
    listed = " ".join(code) if len(code) <= _MOST_TARGETS else f"{len(code)} gfx targets"
    cells["GPU code"] = span(code) if "sm" in build.facts else listed
    flags = [f"{key} {fact_text(v)}" for key, v in build.facts.items() if key in _BUILD_FLAGS]
    return {**cells, "flags": ", ".join(flags)}


def overview_table(views: Sequence[PackageView]) -> Grid:
    rows = [
        [v.name, str(v.releases), str(v.newest or ""), str(v.rules), str(v.reproduced)]
        for v in views
    ]
    return [["package", "releases", "newest", "rules", "reproduced"], *rows]


def build_table(builds: Sequence[BuildView], base: str) -> Grid:
    """The table of a package's builds, without the columns that are empty throughout."""
    rows = []
    for build in builds:
        fits = [series for series, verdict in build.base.items() if verdict == FITS]
        allowed = [series for series, verdict in build.base.items() if verdict != EXCLUDED]
        rows.append(
            {
                "release": str(build.version),
                "date": build.date,
                "Python": span(build.pythons),
                base: span(fits) or ("none" if build.base else ""),
                "metadata allows": span(allowed) if allowed != fits else "",
                **build_cells(build),
            }
        )
    headings = [heading for heading in (rows[0] if rows else ()) if any(r[heading] for r in rows)]
    return [headings, *([row[heading] for heading in headings] for row in rows)]


def table_lines(table: Grid) -> Iterator[Line]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for index, row in enumerate(table):
        text = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        yield line(text.rstrip(), "" if index else "bold")


def table_markdown(table: Grid) -> str:
    rows = [[escape(cell) for cell in row] for row in table]
    rows.insert(1, ["---"] * len(table[0]))
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def rule_sentence(rule: Rule, name: str) -> str:
    """Its title with each party's range in place of a version."""
    ranges = {c.name: f"{c.name}{c.versions}" for c in rule.packages}
    ranges |= {subject: f"{subject}{versions}" for subject, versions in rule.when.versions.items()}
    ranges[rule.package] = f"{name}{rule.packages[0].versions}"
    return re.sub(r"\{([\w-]+)\}", lambda match: ranges.get(match[1], match[1]), rule.title)


def rule_lines(rules: Sequence[Rule], name: str) -> Iterator[Line]:
    for rule in rules:
        label = f"{rule.severity}[{rule.code_for(name)}]"
        yield [(label, SEVERITY_STYLES[rule.severity]), (f": {rule_sentence(rule, name)}", "")]


def detail_lines(build: BuildView) -> Iterator[Line]:
    yield line(f"{build.name} {build.version}", "bold")
    yield from (line(f"  requires {requirement}") for requirement in build.requires)
    yield from (line(f"  {key}: {fact_text(value)}") for key, value in build.facts.items())


def survey_object(
    survey: Survey, views: Sequence[PackageView | BuildView], rules: Sequence[str]
) -> dict[str, Any]:
    rows = [
        {
            key: str(v) if key in ("version", "newest") and v else v
            for key, v in asdict(view).items()
        }
        for view in views
    ]
    for row in rows:
        if "base" in row:
            row[survey.base] = row.pop("base")
    return {
        "schema": SCHEMA,
        "matrix": survey.matrix.version,
        "platform": survey.target.platform,
        "rows": rows,
        "rules": list(rules),
    }
