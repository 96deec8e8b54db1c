"""What a file takes from other modules, and how it calls it, by a quick reading of its text.

It only narrows down where to look, so it may take a variable for the import of the same name.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from compat.symbols.source.strip import mask_long_strings

_FROM = re.compile(r"from (?<!\wfrom )(\.*[\w.]*) import (?:\(([^)]*)\)|([^\n#;]*))")
_IMPORT = re.compile(r"\n[ \t]*import ([^\n#;]+)")
_ALIAS = re.compile(r"([\w.]+)(?:\s+as\s+(\w+))?")
_COMMENT = re.compile(r"#[^\n]*")
_REMARK = re.compile(r"#(?:(?<=  #)|(?<=[\n\t]#))[^\n]*")  # A `#` that is hardly in a string.
_CHAIN = re.compile(r"(?=[.(])((?:\.\w+)*)(\(?)")
_STRING = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
_MARK = re.compile(rf"[][(){{}},]|#[^\n]*|{_STRING}|lambda\b")
_FLAT = re.compile(r"""[^][(){}#"']*\)""")
_KEYWORD = re.compile(r"\s*(?:#[^\n]*\s*)*(?:(\w+) *=(?!=)|(\*\*?)([\w.]*)|(\S))")
_KEY = re.compile(r"""["'](\w+)["'](?::|\] *=[^=])""")
_BASES = re.compile(r"\nclass (\w+)\(([^)]*)")
_CHECK = re.compile(
    r"\n(?:(?:if|for|assert|try:\s+) ?[^\n]*"
    r"|(?:(?:if|for|else|try)[^\n]*\n(?: [^\n]*\n){0,5}? +)?(?:\w+ = )?[\w.]*)"
    r"(?i:version|require|depend)[^\n]*"
)
_MINIMUMS = re.compile(r"\n(_?(?i:versions|\w*min\w*_versions?))(?::[^=\n]*)? = \{")
_DECLARED = re.compile(r""": ["']?(?:Optional\[)?(\w+)((?:\.\w+)*)(?=[]"',)]| [|=]|\n *\))""")
_LAST_WORD = re.compile(r"\w+$")
_NEXT_FUNCTION = re.compile(r"\n(?: {4})?(?:async )?(?:def|class) ")
_USE = re.compile(r"(?<![\w.])(\w+)\.(\w+)(\()?")
_LONGEST_CALL = 4000
_SHIMS = re.compile(r"compat|fixes|import|optional")  # Modules that hand other packages' names on.


class CallText(NamedTuple):
    """The arguments of a call, as it spells them."""

    positional: int
    keywords: tuple[str, ...]  # With the keys that are written near a dictionary that it unpacks.
    more_positional: bool = False
    more_keywords: bool = False


# By a parameter's declared class, its member and the call, the offsets in the masked text.
Members = dict[tuple[str, str, CallText | None], list[int]]


class Uses(NamedTuple):
    # By dotted name and call, the offsets in the masked text. A relative name starts with dots.
    names: dict[tuple[str, CallText | None], list[int]]
    subclasses: tuple[tuple[str, tuple[str, ...]], ...]  # Each class, with its bases.
    checks: tuple[int, ...]  # Where a statement of the module's own may test a version.
    tables: tuple[str, ...]  # The dictionaries that are named as tables of minimum versions are.
    members: Members


def uses_in(text: str, package: str) -> Uses:
    """`package` is the file's own top-level one, whose names are of no interest."""
    masked = _REMARK.sub(lambda found: " " * len(found[0]), mask_long_strings(text))
    aliases: dict[str, str] = {}
    names: dict[tuple[str, CallText | None], list[int]] = {}
    for alias, dotted, at in _imports(masked):
        is_own = dotted.partition(".")[0] in ("", package)
        if not is_own or _SHIMS.search(dotted.rpartition(".")[0]):
            aliases[alias] = dotted
            names.setdefault((dotted, None), []).append(at)
    for alias, dotted in aliases.items():
        for found in _chains(masked, alias):
            call = call_text(masked, found.end()) if found[2] else None
            names.setdefault((dotted + found[1], call), []).append(found.start() - len(alias))
    subclasses = tuple(
        (name, tuple(aliases.get(base, base) for base in re.findall(r"(?<![\w.])\w+", bases)))
        for name, bases in _BASES.findall(masked)
    )
    checks = (m.start() + 1 for m in _CHECK.finditer(masked) if _may_refuse(m[0]))
    members = _members(masked, aliases) if aliases else {}
    return Uses(names, subclasses, tuple(checks), tuple(_MINIMUMS.findall(masked)), members)


def _chains(text: str, name: str) -> Iterator[re.Match[str]]:
    """The attributes and the opening bracket that follow each use of a name."""
    at = -1 if "." in name else text.find(name)  # Several times as fast as a pattern for any name.
    while at >= 0:
        found = _CHAIN.match(text, at + len(name))
        if found and not (text[at - 1].isalnum() or text[at - 1] in "._"):
            yield found
        at = text.find(name, at + len(name))


def _members(text: str, aliases: Mapping[str, str]) -> Members:
    """What functions use of their parameters whose declared classes are imported."""
    members: Members = {}
    for declared in _DECLARED.finditer(text):
        start = declared.start()
        name = declared[1] in aliases and _LAST_WORD.search(text, max(start - 40, 0), start)
        if not name:
            continue
        end = _NEXT_FUNCTION.search(text, start)
        body = text[start : end.start() if end else None]
        if f"{name[0]}." in body:
            for use in _USE.finditer(body):
                if use[1] == name[0]:
                    call = call_text(body, use.end()) if use[3] else None
                    key = aliases[declared[1]] + declared[2], use[2], call
                    members.setdefault(key, []).append(start + use.start())
    return members


def _may_refuse(line: str) -> bool:
    is_call = "(" in line and not line.startswith(("\n__version__", "\nfrom", "\nimport"))
    return "sys.version" not in line and (is_call or line.startswith(("\nif", "\nassert", "\nfor")))


def _imports(text: str) -> Iterator[tuple[str, str, int]]:
    """Each name that is imported in any scope, what it is, and where in the text."""
    for found in _FROM.finditer(text):
        prefix = found[1] if found[1].endswith(".") else f"{found[1]}."
        for name, alias in _ALIAS.findall(_COMMENT.sub("", found[2] or found[3] or "")):
            yield alias or name, prefix + name, found.start()
    for found in _IMPORT.finditer(f"\n{text}"):
        for name, alias in _ALIAS.findall(found[1]):
            top = name.partition(".")[0]
            yield alias or name, name, found.start(1)
            if not alias and top != name:
                yield top, top, found.start(1)


def call_text(text: str, start: int) -> CallText | None:
    """The call whose arguments start at an offset; None if its end is not found."""
    flat = _FLAT.match(text, start)
    pieces = flat[0][:-1].split(",") if flat and "lambda" not in flat[0] else _pieces(text, start)
    if pieces is None:
        return None
    positional, keywords, stars = 0, [], set()
    for found in filter(None, map(_KEYWORD.match, pieces)):
        keyword, star, unpacked, _ = found.groups()
        if keyword:
            keywords.append(keyword)
        elif star:
            stars.add(star)
            before = text[max(start - _LONGEST_CALL, 0) : start].rpartition(" def ")[2]
            if star == "**" and (made := re.search(rf"{re.escape(unpacked)}(?: = |\[)", before)):
                keywords += _KEY.findall(before, made.start())
                if " = dict(" in before:
                    keywords += re.findall(r"(\w+)=", before[made.start() :])
        else:
            positional += 1
    return CallText(positional, tuple(dict.fromkeys(keywords)), "*" in stars, "**" in stars)


def _pieces(text: str, start: int) -> list[str] | None:
    depth, pieces, copied = 1, [], start
    for mark in _MARK.finditer(text, start, start + _LONGEST_CALL):
        if mark[0] in "([{":
            depth += 1
        elif mark[0] in ")]}":
            depth -= 1
        if depth == 0 or (depth == 1 and mark[0] == ","):
            pieces.append(text[copied : mark.start()])
            copied = mark.end()
        if depth == 0:
            return pieces
    return None
