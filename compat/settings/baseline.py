"""The findings that an old project has already, so that only new ones fail it."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from msgspec import Struct, structs

from compat.inputs.structured import parse_json, table
from compat.model.errors import CompatError
from compat.model.finding import Finding, Report
from compat.model.target import Target
from compat.model.text import STDIN
from compat.schema import SchemaError, convert, refuse_newer
from compat.text import read_document

SCHEMA = 1


class KnownFinding(Struct, frozen=True, order=True):
    """A finding without its versions and line numbers, which change while the finding stays."""

    file: str = ""  # From the baseline's own folder; empty for an installed environment.
    code: str = ""
    severity: str = ""
    about: str = ""  # Its subjects, or else its line.

    def stable(self) -> KnownFinding:
        """The same, about a line's comment alone, since the pin before it may change."""
        return structs.replace(self, about=self.about.partition("#")[2] or self.about)


class _BaselineFile(Struct, frozen=True):
    schema: int
    baseline: frozenset[KnownFinding]


@dataclass(frozen=True)
class Baseline:
    """A baseline file, which is read when it is first needed."""

    path: str

    @cached_property
    def known(self) -> frozenset[KnownFinding]:
        data = table(parse_json(read_document(self.path)))
        refuse_newer(self.path, "schema", data.get("schema"), SCHEMA)
        try:
            return frozenset(row.stable() for row in convert(data, _BaselineFile).baseline)
        except SchemaError as error:
            raise CompatError(
                f"{self.path}: not a baseline ({error}); write one with --write-baseline"
            ) from error

    def covers(self, finding: Finding, target: Target) -> bool:
        return _known(finding, target, self.path).stable() in self.known


def _known(finding: Finding, target: Target, baseline: str) -> KnownFinding:
    file = "" if target.interpreter else target.source
    if file not in ("", STDIN):
        with contextlib.suppress(ValueError):  # On Windows, a file on another drive.
            file = os.path.relpath(file, os.path.dirname(baseline) or ".").replace(os.sep, "/")
    line = finding.location.text.strip() if finding.location else ""
    return KnownFinding(file, finding.code, finding.severity, " ".join(finding.subjects) or line)


def record_baseline(path: str, reports: Iterable[Report]) -> None:
    """Record every finding, replacing the file in one step. Any other file is refused."""
    if os.path.isfile(path) and os.path.getsize(path):
        try:
            _ = Baseline(path).known
        except CompatError as error:
            raise CompatError(f"--write-baseline will not overwrite {error}") from error
    known = {
        _known(finding, report.target, path) for report in reports for finding in report.findings
    }
    rows = [structs.asdict(row) for row in sorted(known)]
    text = json.dumps({"schema": SCHEMA, "baseline": rows}, indent=2) + "\n"
    real = os.path.realpath(path)
    partial = real if os.path.exists(real) and not os.path.isfile(real) else f"{real}.{os.getpid()}"
    try:
        with open(partial, "w", encoding="utf-8", newline="\n") as file:
            file.write(text)
        if partial != real:
            os.replace(partial, real)
    except OSError as error:
        if partial != real:
            with contextlib.suppress(OSError):
                os.remove(partial)
        raise CompatError(f"cannot write {path}: {error.strerror}") from error
