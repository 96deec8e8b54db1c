"""The Python, the platform and glibc, as reports state them."""

from __future__ import annotations

import re

from packaging.version import Version

from compat.inputs.pastes.text import Paste, agreed_version

_PYTHON = r"(?<![\d.])([23]\.\d{1,2}(?:\.\d{1,2})?)(?!\d|\.\d)"
_WISH = re.compile(r"requir|support|need|only|tried|work|grad|>=|or (?:later|newer)", re.IGNORECASE)
_SYSTEM_LABEL = (
    r"(?:python |sys\.)?platform|os|system|machine|operating system|os (?:platform|ver).*"
)
_SYSTEMS = {
    "linux": r"linux|ubuntu|debian|centos|rhel|red ?hat|fedora|rocky|suse|manjaro|colab|wsl|jetson",
    "windows": r"windows?|\bwin[ -]?(?:7|10|11|32|64)\b",
    "macos": r"\bmac(?!h)|darwin|os ?x\b",
}
_ARM = r"aarch64|arm64|jetson|apple silicon|\bm[1-5]\b"
_OTHER_CPU = r"ppc64|s390x|armv7|riscv|i686|raspb"


def python_of(paste: Paste) -> Version | None:
    answers = paste.values(r"python(?: version)?")
    # What follows the number in `sys.version` is the compiler's.
    heads = (re.split(r"[(\[|]", answer[:80])[0] for answer in answers)
    stated = [number for head in heads for number in re.findall(_PYTHON, head)]
    if stated:
        return agreed_version(stated)
    mentions = re.finditer(rf"(?i:\bpython)(?: version)?(?: |==?){_PYTHON}", paste.text)
    return agreed_version(
        [m[1] for m in mentions if not _WISH.search(_sentence_around(m, paste.text))]
    )


def _sentence_around(match: re.Match[str], text: str) -> str:
    before = text[max(0, match.start() - 40) : match.start()].rpartition("\n")[2]
    return before + text[match.end() : match.end() + 12].partition("\n")[0]


def _system_text(paste: Paste) -> str:
    return " ".join(value[:300] for value in paste.values(_SYSTEM_LABEL)).lower()


def platform_of(paste: Paste) -> tuple[str | None, tuple[str, ...]]:
    """The platform, and a remark if its processor is only assumed."""
    said = _system_text(paste)
    systems = {system for system, pattern in _SYSTEMS.items() if re.search(pattern, said)}
    if is_wsl(paste):
        systems = {"linux"}
    elif not systems and paste.find(r"(\b(?:WDDM|TCC) {1,4}\||\[MSC v\.\d{4} 64 bit \(AMD64)"):
        systems = {"windows"}
    elif not systems and paste.find(r"(Persistence-M|^ROCk module)"):
        systems = {"linux"}
    said += " ".join(paste.values("architecture")).lower()
    if len(systems) != 1 or re.search(_OTHER_CPU, said):
        return None, ()
    system = systems.pop()
    if re.search(r"x86[_-]64|amd64|\bx64\b|(?:linux|osx|win)-64", said):
        return f"{system}-x86_64", ()
    if re.search(_ARM, said):
        return {"linux": "linux-aarch64", "macos": "macos-arm64"}.get(system), ()
    if system == "macos":
        return None, ()
    return f"{system}-x86_64", () if system == "windows" else ("x86-64 is assumed",)


def is_wsl(paste: Paste) -> bool:
    return bool(re.search(r"wsl|microsoft-standard", _system_text(paste)))


def glibc_of(paste: Paste, python: Version | None) -> Version | None:
    """The system's glibc, but not from an older Python, which prints the one it was built on."""
    found = paste.find(r"^ldd \([^\n]{0,80}\) (2\.\d{1,2})\b")
    if python and python >= Version("3.8"):
        found += paste.find(r"Libc version {0,40}: glibc-(2\.\d{1,2})\b")
    if python and python >= Version("3.9"):
        found += paste.find(r"-with-glibc(2\.\d{1,2})\b")
    return agreed_version(found)
