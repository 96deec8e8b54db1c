"""Poetry's and conda's version constraints (`^1.2`, `~1.2`, `1.*`, `a | b`) as standard ones."""

from __future__ import annotations

import re

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compat.model.versions import LONGEST_TEXT, parse_specifier, parse_version

_CLAUSE = re.compile(r"(\^|~=|~|===?|!=|<=|>=|<|>|=)?\s*([\w*][\w.*+!-]*)")


def spanning_specifier(text: str) -> SpecifierSet | None:
    """The range; for alternatives, which no standard range can say, the one that spans them."""
    choices = alternatives(text)
    if not choices or len(choices) == 1:
        return choices[0] if choices else None
    floors, caps = zip(*map(_ends, choices), strict=True)
    bounds = [f">={min(floors)}"] if None not in floors else []
    if None not in caps:
        version, is_included = max(caps)
        bounds.append(f"{'<=' if is_included else '<'}{version}")
    return parse_specifier(",".join(bounds))


def _ends(choice: SpecifierSet) -> tuple[Version | None, tuple[Version, bool] | None]:
    """A range's lower bound, and its upper bound with whether that is included."""
    floors, caps = [], []
    for clause in choice:
        if (version := parse_version(clause.version.rstrip(".*"))) is None:
            continue
        version, operator = Version(version.public), clause.operator
        if operator in (">", ">=", "==", "~="):
            floors.append(version)
        if operator == "~=" or (operator == "==" and "*" in clause.version):
            *kept, raised = version.release[: -1 if operator == "~=" else None]
            caps.append((Version(".".join(map(str, (*kept, raised + 1)))), False))
        elif operator in ("<", "<=", "=="):
            caps.append((version, operator != "<"))
    return max(floors, default=None), min(caps, default=None)


def alternatives(text: str) -> list[SpecifierSet] | None:
    """The range of each alternative; None if one cannot be read."""
    if len(text) > LONGEST_TEXT:
        return None
    choices = []
    for choice in re.split(r"\|\|?", text):
        clauses = ",".join(_standard(*clause) for clause in _CLAUSE.findall(choice))
        specifier = parse_specifier(clauses)
        if specifier is None or _CLAUSE.sub("", choice).strip(", "):
            return None
        choices.append(specifier)
    return choices


def _standard(operator: str, text: str) -> str:
    if text == "*":
        return ""
    version = parse_version(text.rstrip(".*"))
    if operator not in ("^", "~") or version is None:
        return f"{'==' if operator in ('', '=') else operator}{text}"
    release = version.release
    if operator == "^":
        raised = next((place for place, number in enumerate(release) if number), len(release) - 1)
    else:
        raised = min(1, len(release) - 1)
    cap = ".".join(map(str, (*release[:raised], release[raised] + 1)))
    return f">={version.public},<{cap}"
