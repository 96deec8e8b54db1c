"""The lists of packages that pip, uv and conda print."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from compat.inputs.pastes.text import NAME, VERSION, Paste
from compat.model.release import CondaPackage, Release
from compat.model.versions import normalize_name, parse_version

_PIP_HEADER = re.compile(
    r"(?<![a-z] )\bPackage[ |]{1,200}Version\b|\bPackage Version(?= -| Location| Editable)"
    r"|^[ |]{0,8}(?i:package[ |]{1,200}version)(?=[ |]{0,200}$| {2})"
)
_CONDA_HEADER = re.compile(r"\bName[ |]{1,200}Version[ |]{1,200}Build\b", re.IGNORECASE)
_JSON_ENTRY = re.compile(r'[\[,]\s{0,8}\{[^{}]{0,1000}"name"\s{0,8}:[^{}]{1,1000}\}')
TOOL_TAG = re.compile(r"\[(pip3?|conda)\] {1,8}")

_GAP = r"[ |]{1,200}"
_ROW = re.compile(rf"(?:[|*-] {{1,8}})?({NAME}){_GAP}({VERSION})(?=$|[ |])")
_OLD_PIP_ROW = re.compile(rf"({NAME}) \(({VERSION})(?:, [^)]{{1,300}})?\)")
_CONDA_ROW = re.compile(
    rf"({NAME}){_GAP}({VERSION}){_GAP}(<pip>|[A-Za-z0-9_.+]{{1,100}})(?:{_GAP}(\S{{1,200}}))?[ |]*"
)
_CONDA_BUILD = re.compile(r"<pip>|.*(?:_\d{1,5}|_cpython|_cp\d{3})|py\d{2,3}(?:_\w+)?")
_CONDA_PIN = re.compile(rf"(?:- )?({NAME})=({VERSION})=([A-Za-z0-9_.]{{1,100}})")
_CONDA_URL = re.compile(  # `conda list --explicit`
    r"\w{4,5}://\S{1,300}/([\w.-]{1,100})-(\d[\w.!+]{0,99})-([\w.+]{1,100})"
    r"\.(?:conda|tar\.bz2)(?:#\S{1,80})?"
)
_TREE_ROW = re.compile(  # `uv pip tree` and pipdeptree
    rf"[-|\u2500-\u257f ]{{0,100}}({NAME}) (?:v|\[required: [^\]]{{0,200}}installed: )({VERSION})"
    r"(?:\]| \(\*\))?"
)
_PIN = re.compile(rf"(?<![\w.-])({NAME})(?:\[[\w,-]{{1,100}}\])? ?===? ?({VERSION})(?![\w*])")
_DIRECT = re.compile(rf"({NAME}) @ (?:file|https?|git\+\w{{1,8}}):\S{{1,2000}}")
_INSTALLED = re.compile(rf"(?<!\S)({NAME}?)-(\d[A-Za-z0-9_.!+]{{0,99}})(?!\S)")
_JSON_VALUE = re.compile(r'"(\w{1,30})"\s{0,8}:\s{0,8}"([^"]{0,200})"')
_RULE = re.compile(r"[-=+|:\u2500-\u257f ]+")
_WORD = re.compile(r"[^\s|]+")
_PATH = re.compile(r"[/~]|[A-Za-z]:[\\/]")
# A sentence with one of these speaks of what is wanted or was tried, not of what is there.
_NOT_A_FACT = re.compile(
    r"install(?!ed)|requir|depend|conflict|grad(?:e|ing)|collecting|satisf|resol|distribution"
    r"|\b(?:tr(?:y|ied)|wants?|needs?|fix|should|instead|works?|assert|if|add|pin)\b",
    re.IGNORECASE,
)
_PARTIAL = re.compile(
    r"(?:pip3?|uv pip) list[^\n|]{0,100}"
    r"(?:\|| --(?:user|local|outdated|not-req|exclude)| -[olue]\b)"
    r"|^ {0,40}[\[(<]?(?:\.\.\.|\u2026|snip|truncated|omitted)|\bLatest {1,40}Type\b",
    re.MULTILINE,
)


@dataclass
class Lists:
    """What the lists in a paste hold."""

    pip: list[Release] = field(default_factory=list)
    conda: list[CondaPackage] = field(default_factory=list)
    whole: bool = False  # Whether pip's list shows no sign of having been cut.
    unread: list[int] = field(default_factory=list)  # The offsets of a table's damaged rows.


def read_lists(paste: Paste, is_known: Callable[[str], bool]) -> Lists:
    """Read the lists of packages in a text. `is_known` tells packages in rows with no header."""
    reader = _ListReader(paste, is_known)
    reader.read_json()
    for offset, line in paste.lines():
        reader.read_line(offset, line)
    lists = reader.lists
    lists.whole = reader.pip_lists == 1 and not lists.unread and not _PARTIAL.search(paste.text)
    return lists


class _ListReader:
    def __init__(self, paste: Paste, is_known: Callable[[str], bool]) -> None:
        self.paste = paste
        self.is_known = is_known
        self.lists = Lists()
        self.pip_lists = 0
        self.table: str | None = None  # `pip` or `conda`, under such a header.
        self.stray: list[int] = []  # The lines since the table's last row.
        # uv marks what it adds with +, and what it removes with what is else a bullet.
        self.dash_removes = bool(paste.find(rf"^ ?\+ ({NAME})=="))

    def add(self, name: str, version: str, offset: int) -> None:
        if name.lower() == "python":
            return
        parsed = parse_version(version.rstrip("."))
        place = self.paste.location(offset)
        self.lists.pip.append(Release(normalize_name(name), parsed, location=place))

    def add_conda(self, offset: int, *columns: str | None) -> None:
        name, version, build, channel = (*(column or "" for column in columns), "")[:4]
        place = self.paste.location(offset)
        self.lists.conda.append(CondaPackage(name, version, build, channel, place))

    def read_json(self) -> None:
        """Read a JSON list entry by entry, since it may be cut short or lie within prose."""
        for entry in _JSON_ENTRY.finditer(self.paste.text):
            values = dict(_JSON_VALUE.findall(entry[0]))
            name, version = values.get("name", ""), values.get("version", "")
            if not (re.fullmatch(NAME, name) and re.fullmatch(VERSION, version)):
                continue
            offset = entry.start() + entry[0].index(f'"{name}"') + 1
            if "build_string" in values:
                self.add_conda(offset, name, version, values["build_string"], values.get("channel"))
            else:
                self.add(name, version, offset)
                after = self.paste.text[entry.end() : entry.end() + 20].lstrip()
                self.pip_lists += after.startswith("]")

    def read_line(self, offset: int, line: str) -> None:
        if tag := TOOL_TAG.match(line):
            self.table = None
            offset, line = offset + tag.end(), line[tag.end() :]
            if tag[1] == "conda" and (row := _CONDA_ROW.fullmatch(line)):
                self.add_conda(offset, *row.groups())
            elif row := _PIN.match(line) or _OLD_PIP_ROW.match(line):
                self.add(row[1], row[2], offset)
        elif header := _CONDA_HEADER.search(line) or _PIP_HEADER.search(line):
            self.table = "conda" if header.re is _CONDA_HEADER else "pip"
            self.pip_lists += self.table == "pip"
            self.stray = []
            self._read_collapsed(offset + header.end(), line[header.end() :])
        elif not _RULE.fullmatch(line) and not (self.table and self._read_row(offset, line)):
            self._read_loose(offset, line)

    def _read_row(self, offset: int, line: str) -> bool:
        """A line under a header. The table ends after three lines in a row that are none."""
        rest = row.string[row.end() :].strip(" |") if (row := _ROW.match(line)) else ""
        if self.table == "conda" and (whole := _CONDA_ROW.fullmatch(line.lstrip("| "))):
            self.add_conda(offset, *whole.groups())
        elif row and self.table == "pip" and self._ends_a_row(row[1], row[2], rest):
            self.add(row[1], row[2], offset + row.start(1))
        elif not self._read_collapsed(offset, line):
            self.stray.append(offset)
            if len(self.stray) > 2:
                self.table = None
            return False
        self.lists.unread += self.stray
        self.stray = []
        return True

    def _ends_a_row(self, name: str, version: str, rest: str) -> bool:
        last = self.lists.pip[-1].name if self.lists.pip else ""
        in_order = normalize_name(name) > last and name.lower() != "python"
        if self.stray and not in_order and not self.is_known(name):  # "CUDA 11.8", after the table.
            return False
        return not rest or bool(_PATH.match(rest) or re.fullmatch(rf"{VERSION}(?: +\w+)?", rest))

    def _read_collapsed(self, offset: int, line: str) -> bool:
        """A table whose rows were joined into one line."""
        words = list(_WORD.finditer(line))
        starts = [
            index
            for index, word in enumerate(words[:-1])
            if re.fullmatch(NAME, word[0])
            and not re.fullmatch(r"[\d.]+(?:[a-z+].*)?", word[0])
            and re.fullmatch(VERSION, words[index + 1][0])
        ]
        if len(starts) < 2 or len(starts) * (5 if self.table == "conda" else 3) < len(words) - 8:
            return False
        for index in starts:
            name, version, *rest = (word[0] for word in words[index : index + 3])
            if self.table != "conda":
                self.add(name, version, offset + words[index].start())
            elif rest and version != "0":  # A build `0`, after which comes a channel.
                self.add_conda(offset + words[index].start(), name, version, rest[0])
        return True

    def _read_loose(self, offset: int, line: str) -> None:
        """A line outside any table."""
        if line.startswith("Successfully installed "):
            for match in _INSTALLED.finditer(line):
                self.add(match[1], match[2], offset + match.start())
        elif row := _CONDA_PIN.fullmatch(line) or _CONDA_URL.fullmatch(line):
            self.add_conda(offset + row.start(1), *row.groups())
        elif (row := _CONDA_ROW.fullmatch(line)) and _is_conda_row(row):
            self.add_conda(offset, *row.groups())
        elif row := _DIRECT.fullmatch(line):
            self.add(row[1], "", offset)
        elif row := (
            _ROW.fullmatch(line.rstrip(" |"))
            or _OLD_PIP_ROW.fullmatch(line)
            or _TREE_ROW.fullmatch(line)
        ):
            if "." in row[2] and self.is_known(row[1]):
                self.add(row[1], row[2], offset + row.start(1))
        elif "==" in line and not (self.dash_removes and line.startswith("- ")):
            for pin in self._pins(line):
                self.add(pin[1], pin[2], offset + pin.start())

    def _pins(self, line: str) -> Iterator[re.Match[str]]:
        """Lines of a freeze, and the known packages in a sentence that says what is there."""
        rest = _PIN.sub("", line).partition(" #")[0]
        alone = not rest.strip(" ,-+*|\\")
        if alone or not _NOT_A_FACT.search(rest):
            for pin in _PIN.finditer(line):
                # `batch == 32` and `x.ndim == 2.0` in a traceback are no pins.
                sure = alone and " " not in pin[0] and ("." in pin[2] or len(pin[2]) > 2)
                if sure or ("." in pin[2] and self.is_known(pin[1])):
                    yield pin


def _is_conda_row(row: re.Match[str]) -> bool:
    return bool(_CONDA_BUILD.fullmatch(row[3])) or (row[3].isdigit() and row[4] == "nvidia")
