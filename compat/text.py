"""Read a user's file, or standard input, however it was saved."""

from __future__ import annotations

import contextlib
import locale
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import BinaryIO
from urllib.parse import unquote, urlsplit

from compat.model.errors import CompatError
from compat.model.release import Location
from compat.model.secrets import redact
from compat.model.text import STDIN, file_label

LARGEST_FILE = 32 * 2**20  # The largest lock files of real projects are a few megabytes.

_LONGEST_SHOWN = 2000
# Unicode, and what Windows saves in. With more to choose from, short files are guessed wrongly.
_ENCODINGS = [
    *("utf_8", "utf_16", "utf_32", "utf_16_le", "utf_16_be"),
    *("cp1252", "cp1251", "cp932", "gb18030", "cp949", "latin_1"),
]
_MOST_NOISE = 2.0  # Logs are full of symbols and escapes, which the default takes for a misreading.
# What is no part of the text: byte order marks, which `cat` leaves inside, and DOS's end of file.
MARK = re.compile(r"\ufeff|\x1a\Z")
LINE_END = re.compile(r"\r\r\n|\r\n?")


@dataclass(frozen=True)
class Document:
    """A file's text, and how it was saved."""

    name: str  # As the user gave it; `-` for standard input.
    data: bytes = field(repr=False)
    encoding: str

    def __str__(self) -> str:
        return file_label(self.name)

    @cached_property
    def text(self) -> str:
        """The text with `\\n` for every kind of line end."""
        return LINE_END.sub("\n", MARK.sub("", self.data.decode(self.encoding)))

    @cached_property
    def lines(self) -> list[str]:
        """The lines as an editor numbers them, which `splitlines` does not at a form feed."""
        return self.text.split("\n")

    def place(self, line: int, column: int = 1) -> Location:
        """A location whose text is fit to print: of bounded length, and without credentials."""
        text = self.lines[line - 1][:_LONGEST_SHOWN]
        return Location(self.name, line, column, redact(text))

    @cached_property
    def raw(self) -> str:
        """The text to edit: with its own line ends, and such that `with_raw` restores each byte."""
        return self._framed[2]

    @cached_property
    def newline(self) -> str:
        found = re.search(r"\r\r\n|\r\n|\r|\n", self.raw)
        return found[0] if found else "\n"

    def with_raw(self, raw: str) -> bytes:
        """The file's content with an edited `raw`, to which only ASCII may have been added."""
        codec, start, _, end = self._framed
        return (start + raw + end).encode(codec)

    @cached_property
    def _framed(self) -> tuple[str, str, str, str]:
        """A codec that loses nothing, the byte order mark, the text, and DOS's end of file."""
        # cp932 has two spellings of some characters, and Latin-1 keeps whichever was used.
        codec = self.encoding if self.encoding.startswith("utf") else "latin_1"
        if codec in ("utf_16", "utf_32"):
            codec += "_le" if self.data.startswith(b"\xff") else "_be"
        whole = self.data.decode(codec)
        body = whole.removeprefix("\ufeff").removesuffix("\x1a")
        start = "\ufeff" if whole.startswith("\ufeff") else ""
        return codec, start, body, whole[len(start) + len(body) :]


def read_document(source: str, limit: int = LARGEST_FILE) -> Document:
    """Read a file. Raises CompatError if it is unreadable, binary or longer than `limit` bytes."""
    with opened(source) as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise CompatError(f"{file_label(source)}: larger than the limit of {limit / 2**20:g} MB")
    document = Document(source, data, encoding_of(source, data))
    if "\0" in document.text or (document.encoding.startswith("utf_16") and b"==" in data):
        raise CompatError(
            f"{document}: this is a binary file, or it mixes UTF-8 with UTF-16, "
            "as PowerShell's `>>` makes it do; save it as UTF-8"
        )
    return document


@contextlib.contextmanager
def opened(source: str) -> Iterator[BinaryIO]:
    """Open a file or standard input. A failure to open or read it raises CompatError."""
    if "\0" in source:
        raise CompatError(f"{source}: not a usable file name")
    if source == STDIN and sys.stdin is None:
        raise CompatError("standard input is closed")
    try:
        if source == STDIN:
            yield sys.stdin.buffer
        else:
            with open(source, "rb") as file:
                yield file
    except OSError as error:
        raise CompatError(f"{source}: {error.strerror or error}") from error


def encoding_of(name: str, data: bytes) -> str:
    """The codec that turns these bytes into text. Raises CompatError if they are no text."""
    from charset_normalizer import from_bytes

    matches = from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=_MOST_NOISE, preemptive_behaviour=False
    )
    if not matches:
        raise CompatError(f"{file_label(name)}: this is a binary file, not text")
    return min(matches, key=lambda match: "utf_8" not in match.could_be_from_charset).encoding


def decode_paths(data: bytes) -> str:
    """Decode the paths in a .pth file or the like. On Windows, `site` also tries the code page."""
    try:
        return os.fsdecode(data)
    except UnicodeDecodeError:
        return data.decode(locale.getpreferredencoding(False), "replace")


def path_of_url(url: str) -> str:
    """The path that a `file:` URL names."""
    parts = urlsplit(url)  # urllib.request does this too, but loads ssl and http.
    host = "" if parts.netloc in ("", "localhost") else f"//{parts.netloc}"
    return host + re.sub(r"^/(?=[A-Za-z]:)", "", unquote(parts.path))
