"""Cut a log into events: exceptions with their frames, and the output between them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from compat.tracebacks.cleaning import EXCEPTION_NAME

_PATH = r"(?P<path>(?:[A-Za-z]:|[~/.\\<]|\S)[^:\"]{0,400}?\.py[xi]?)"
_NAME = r"(?P<function>[\w.<>*]{0,200})"
_FRAMES = tuple(
    re.compile(pattern)
    for pattern in (
        r'File "(?P<path>[^"]{1,500})", line \d+,?(?: in ?(?P<function>(?:init )?[\w.<>*]*))?'
        r"(?P<source>.*)",
        rf"File {_PATH}:\d+(?:,? in {_NAME}.*)?$",  # IPython 8
        rf"{_PATH}(?::\d+:?)? in (?P<function>init [\w.]+|[\w.<>*]+)(?:\(.*|:.*)?$",  # pytest, rich
        r"(?P<path><ipython-input-[\w-]+>|(?:Cell|Input) In ?\[\d*\])",
    )
)
_WARNING = re.compile(rf"{_PATH}:\d+: \w*Warning:")
_ARROW = re.compile(r"(?:-+>|\u2771) *\d+ (.*)")
_EXCEPTION = re.compile(rf"({EXCEPTION_NAME}|KeyboardInterrupt)(?::|[ `*]*$| \(see above)")
# After frames, an exception may have any name: `pkg_resources.VersionConflict`.
_ANY_EXCEPTION = re.compile(r"((?:\w+\.)*[A-Z][a-z]\w+|(?:\w+\.)+error): ")
_BOUNDARY = re.compile(r"```|~~~\w*$|.{0,80}Traceback \(most recent call")
_CHAINED = re.compile(r"During handling of the above|The above exception was the direct cause")
_OTHER_OUTPUT = re.compile(r"[IWEF](?:\d{4} | \S+\.cc:\d+\])|\$ |>>> |#{1,4} ")
_AROUND_SOURCE = re.compile(r"[~^ ]*$|\d+(?: |$)")  # Carets, and a notebook's numbered lines.
_LONGEST_MESSAGE = 25  # Lines.
_LONGEST_GAP = 30  # Lines without a frame, after which a traceback counts as cut off.
_MOST_FRAMES = 400
_SHORTEST_REPEAT = 15


@dataclass(frozen=True)
class Frame:
    """One call in a traceback."""

    path: str  # With `/`.
    function: str = ""  # Empty at the top level of a module, as a browser shows `<module>`.
    source: str = ""

    @property
    def is_top_level(self) -> bool:
        """Whether it is a module's own code, which runs as it is imported."""
        return not self.function or self.function.startswith("init ")


@dataclass(frozen=True, eq=False)
class Event:
    """An exception, or where `exception` is empty a stretch of other output."""

    message: str  # From the exception's name on.
    exception: str = ""
    frames: tuple[Frame, ...] = ()  # Innermost last.
    traceback: str = ""  # The lines that the frames were read from.
    chained: bool = False  # It was raised while the exception before it was being handled.

    @property
    def headline(self) -> str:
        """The start of the message, on one line."""
        first, *others = (line.strip(" `") for line in self.message.split("\n") if line.strip())
        return " ".join([first, *others[:1]]) if first.endswith((":", "found.")) else first

    def repeats(self, other: Event) -> bool:
        """Whether it only passes on another's message, from frames that are not at fault."""
        said = other.headline.partition(": ")[2]
        wraps = len(said) > _SHORTEST_REPEAT and len(self.headline) > len(other.headline)
        return self.chained and wraps and bool(other.frames) and said in self.message


@dataclass
class _EventReader:
    """The event that is being read."""

    frames: list[Frame] = field(default_factory=list)
    traceback: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    exception: str = ""
    chained: bool = False
    indent: int = 0  # Of the last frame.
    strays: list[str] = field(default_factory=list)  # The lines after it that are no source.

    def finish(self) -> Iterator[Event]:
        if message := "\n".join(self.lines).strip():
            frames = tuple(self.frames[-_MOST_FRAMES:])
            chained = self.chained and bool(self.exception)
            yield Event(message, self.exception, frames, "\n".join(self.traceback), chained)
            self.chained = self.chained and not self.exception
        self.frames, self.traceback, self.lines, self.exception = [], [], [], ""

    def cut_off(self) -> Iterator[Event]:
        """End a traceback that has no exception: what followed its last frame is output."""
        if self.frames and not self.lines:
            self.lines = self.strays
        yield from self.finish()

    def add_frame(self, frame: Frame, indented: str) -> None:
        self.frames.append(frame)
        self.traceback.append(indented)
        self.indent, self.strays = _indent(indented), []

    def expects_source(self, indented: str) -> bool:
        """Whether a line stands where Python puts a frame's source, which may name an error."""
        has_none = bool(self.frames) and not (self.lines or self.frames[-1].source)
        return has_none and self.traceback[-1].startswith("  File") and _indent(indented) == 4

    def add_source(self, indented: str) -> None:
        self.traceback.append(indented)
        line, frame = indented.strip(), self.frames[-1]
        if arrow := _ARROW.match(line):
            self.frames[-1] = replace(frame, source=arrow[1].strip())
        elif _AROUND_SOURCE.match(line):
            return
        elif frame.source or self.strays or 0 < self.indent > _indent(indented):
            self.strays.append(line)
        else:
            self.frames[-1] = replace(frame, source=line)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def read_events(lines: Iterable[str]) -> Iterator[Event]:
    """The events of a cleaned log, in order."""
    reader = _EventReader()
    for indented in lines:
        line = indented.strip()
        among_frames = bool(reader.frames) and not reader.lines
        if _CHAINED.match(line):
            yield from reader.cut_off()
            reader.chained = True
        elif _BOUNDARY.match(line):
            yield from reader.cut_off()
        elif warning := _WARNING.match(line):
            yield from reader.cut_off()
            reader.frames, reader.lines = [_frame(warning)], [line]
        elif frame := _read_frame(line):
            if not among_frames:
                yield from reader.finish()
            reader.add_frame(frame, indented)
        elif not reader.expects_source(indented) and (
            name := _exception_name(indented, among_frames)
        ):
            if not among_frames:
                yield from reader.finish()
            reader.exception, reader.lines = name, [line.strip("`*")]
        elif among_frames:
            reader.add_source(indented)
            if len(reader.strays) > _LONGEST_GAP:
                yield from reader.cut_off()
        else:
            ends_output = not line and not reader.exception and len(reader.lines) > 1
            if ends_output or _OTHER_OUTPUT.match(line) or len(reader.lines) >= _LONGEST_MESSAGE:
                yield from reader.finish()
            reader.lines.append(line)
    yield from reader.cut_off()


def _read_frame(line: str) -> Frame | None:
    if ".py" not in line and not line.startswith(("File", "<ipython", "Cell", "Input", "`File")):
        return None
    match = next(filter(None, (pattern.match(line.strip("`")) for pattern in _FRAMES)), None)
    return _frame(match) if match else None


def _frame(match: re.Match[str]) -> Frame:
    parts = match.groupdict()
    function = parts.get("function") or ""
    source = (parts.get("source") or "").strip()
    if function in ("from", "import"):  # `<module>` was taken for a tag, and the line break lost.
        function, source = "", f"{function} {source}"
    elif function.startswith("init ") and parts["path"].endswith(".py"):  # `__init__`, not Cython.
        function, source = "init", function.removeprefix("init ") + (parts.get("source") or "")
    path = re.sub(r"\\+", "/", parts["path"])
    return Frame(path, "" if function == "<module>" else function, source)


def _exception_name(indented: str, among_frames: bool) -> str | None:
    match = _EXCEPTION.match(indented.lstrip(" `*"))
    if match is None and among_frames:
        match = _ANY_EXCEPTION.match(indented)
    if match is None or (match[1] == "Error" and not among_frames):
        return None
    return match[1]
