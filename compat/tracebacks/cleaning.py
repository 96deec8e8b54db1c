"""Undo what terminals, loggers, notebooks and web pages do to a program's output."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator

from compat.model.secrets import redact
from compat.tracebacks.layouts import as_python_prints_it, unwrapped

LONGEST_LINE = 2000  # Longer lines are cut up, which bounds the cost of any pattern on a line.
_OVERLAP = 300

# Colour codes, also where their escape character was lost or spelled out.
_COLOUR = re.compile(
    r"\x1b\[[0-?]{0,40}[ -/]?[@-~]|\x1b\][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\)"
    r"|(?:\^\[|\\u001b|\\x1b|\\033|[\ufffd\u241b\u2190])?\[\d{1,2}(?:;\d{1,3}){0,9}m"
)
_ENTITY = re.compile(r"&(?:quot|lt|gt|amp|nbsp|#39|#x27|#34);")
_BREAK_TAG = re.compile(r"<br ?/?>|</?(?:pre|code|p|details)>")
_LINKED_PATH = re.compile(r"\[([^\[\]\s]{1,400}(?:\.py|>))\]\(http[^()\s]{1,200}\)")  # From Colab.
_ESCAPED_FRAME = re.compile(r'\\n {0,8}File \\?"')
_ESCAPE = re.compile(r"\\([nrt\"'\\])")
_ESCAPED = {"n": "\n", "r": "", "t": " "}
_TYPOGRAPHY = str.maketrans(
    {
        **dict.fromkeys("\u201c\u201d", '"'),
        **dict.fromkeys("\u2018\u2019", "'"),
        **dict.fromkeys("\xa0\t\u2502\u2503", " "),
        **dict.fromkeys("\0\u200b\ufeff", ""),
        "\r": "\n",
    }
)
_PREFIX = re.compile(
    r"""(?:[ ]{0,8}(?:
        >(?![>=]) | \|(?=[ ]) | E(?=[ ]{3}) | \#\d+[ ]\d+\.\d+      # quotes, pytest, docker build
      | \[(?!pip|conda)[^\[\]]{1,80}\](?:<std(?:err|out)>)?:?       # [rank0]: and [timestamps]
      | \([^()]{1,60}pid=[^()]{1,60}\)                              # Ray and vLLM
      | \d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[.,\d]{0,10}(?:Z|[+-]\d\d:?\d\d)?(?::|[ ][-|])?
      | [A-Z][a-z]{2}[ ]{1,2}\d{1,2}[ ][\d:]{8}[ ]\S{1,60}[ ]\S{1,60}:  # syslog
      | (?:ERROR|WARNING|INFO|CRITICAL)(?:[ ]\d\d-\d\d[ ][\d:]{8}|[ ][-|]|:[\w.]{1,60}:|(?=[ ]))
      | [\w.-]{1,40}[-_]\d{1,3}[ ]{1,20}\|                          # docker compose
      | \d{1,4}:(?=[ ]) | std(?:err|out)(?:[ ]F|:)                  # srun, Kubernetes
    ))+[ ]?""",
    re.VERBOSE,
)
EXCEPTION_NAME = r"(?:[A-Za-z_]\w{0,60}\.){0,8}(?:[A-Z]\w{0,60})?(?:Error|Exception)"
# What starts a line in a traceback, wherever it is found now.
_LINE_START = re.compile(
    rf'(?<=[ `*"):])(?=File "[^"\n]{{1,500}}", line \d|Traceback \(most recent call last\)'
    rf"|During handling of the above|The above exception was|(?=[\w.]{{6}}){EXCEPTION_NAME}: )"
)
_BARE_END = re.compile(rf" ({EXCEPTION_NAME})[ `]{{0,9}}$")
_WORTH_SPLITTING = re.compile(r'Error|Exception|exception|File "|Traceback')


def plain_text(text: str) -> str:
    """The text without colours and escapes, with `\\n` for every line end."""
    text = _COLOUR.sub("", text.replace("\r\r\n", "\n").replace("\r\n", "\n"))
    text = _ENTITY.sub(lambda match: html.unescape(match[0]), _BREAK_TAG.sub("\n", text))
    if "\u2502" in text:
        text = "\n".join(unwrapped(text.split("\n")))
    lines = _LINKED_PATH.sub(r"\1", text).translate(_TYPOGRAPHY).split("\n")
    return "\n".join(_unescaped(line) if _ESCAPED_FRAME.search(line) else line for line in lines)


def _unescaped(line: str) -> str:
    """A traceback inside a string, as JSON logs hold it."""
    return _ESCAPE.sub(lambda match: _ESCAPED.get(match[1], match[1]), line)


def log_lines(text: str) -> Iterator[str]:
    """The lines of plain text as the program wrote them, with lost line breaks put back."""
    for line in as_python_prints_it(text.split("\n")):
        if prefix := _PREFIX.match(line):
            line = line[prefix.end() :]
        if line.count("\\") == line.count("\\_"):  # Markdown's escapes, and no Windows path.
            line = line.replace("\\_", "_")
        for part in _restored(redact(line.rstrip())):
            for start in range(0, max(1, len(part) - _OVERLAP), LONGEST_LINE - _OVERLAP):
                yield part[start : start + LONGEST_LINE]


def _restored(line: str) -> list[str]:
    if not _WORTH_SPLITTING.search(line):
        return [line]
    first, *others = _LINE_START.split(line)
    if others and others[-1].startswith("File"):
        others[-1:] = _BARE_END.split(others[-1])[:2]
    if others and not first.strip(" `*"):
        return [first.strip("`*") + others[0], *others[1:]]
    # `except ValueError: pass` is a line of source.
    return [line] if first.strip().startswith(("except ", "raise ")) else [first, *others]
