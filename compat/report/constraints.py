"""A file for `pip install -c` and uv."""

from __future__ import annotations

from compat.constrain.limits import Constraints, Limit
from compat.model.text import printable


def render(constraints: Constraints) -> str:
    """The constraints file. A package's several lines each keep their own reasons."""
    lines = [
        _comment(f"Written by `compat constraints` (matrix {constraints.matrix}), for:"),
        *(_comment(f"  {target}") for target in constraints.targets),
        _comment("Use it as `pip install -c FILE ...` or `uv pip install -c FILE ...`."),
    ]
    by_line: dict[str, list[Limit]] = {}
    for limit in sorted(constraints.limits, key=lambda limit: limit.name):
        marker = f" ; {limit.marker}" if limit.marker else ""
        by_line.setdefault(f"{limit.name}{limit.specifier}{marker}", []).append(limit)
    for line, limits in by_line.items():
        lines += ["", *(_comment(f"{limit.reason} [{limit.code}]") for limit in limits), line]
    if constraints.left:
        lines += ["", _comment("No constraint cures these; see `compat fix`:")]
        lines += (_comment(f"  {error}") for error in constraints.left)
    elif not by_line:
        lines += ["", _comment("No known breakage needs a constraint.")]
    return "\n".join(lines) + "\n"


def _comment(text: str) -> str:
    """A comment on one line and in ASCII, which pip reads alike in every locale."""
    plain = printable(text).encode("ascii", "backslashreplace").decode()
    return "# " + " ".join(plain.splitlines()).rstrip("\\")
