"""Find a card's architecture from its name, however that is written."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from compat.knowledge.matrix import Matrix
from compat.model.machine import Gpu

LONGEST_NAME = 200
_LONGEST_MODEL = 4  # In words.

_CAPABILITY = re.compile(r"(?:sm|compute|cc)?[ _-]?(\d{1,2})\.(\d)")
_SM = re.compile(r"(?:sm|compute)[ _-]?([1-9]\d?)(\d)[af]?")
_GFX = re.compile(r"\bgfx[ _-]?([1-9]\d{1,2}[0-9a-f])\b")
# Its cards for computing are not told apart, since no build's list of them is known.
_INTEL = re.compile(
    r"(?i)\barc(?:\(tm\))? ?(?:pro )?[ab]?\d{2,3}|\bintel\b.{0,40}\b(?:arc|gpu (?:max|flex))\b"
)
_NOISE = re.compile(r"\((?:tm|r)\)|\b\d+(?:\.\d+)? ?(?:[gm]i?b|g)\b|\b\d{1,2} ?x(?=[a-z ])")
_WORD = re.compile(r"[a-z0-9]+")
_GLUED = re.compile(
    r"(nvidia|amd)?(geforce|tesla|quadro|radeon)?(rtx|gtx|gt|rx)?(.*?)"
    r"(?:(?<=\d)(?:ti|super|xtx|xt|gre)+|(?<=\d)(ada)|(?<=\d)(?:sxm\d?|pcie|nvl))?"
)
# The words that name a maker or a product line, and not a model.
_MAKERS = {
    "nvidia": {"nvidia", "geforce", "tesla", "quadro", "rtx", "gtx", "gt", "jetson", "grid"},
    "amd": {"amd", "radeon", "instinct", "rx", "ryzen"},
    "apple": {"apple"},
    "intel": {"intel", "arc"},
}
_SERIES = {"pro", "ada", "blackwell", "pascal"}  # These tell cards of one number apart.
_LINES = {"quadro", "rtx", "gtx", "gt"}  # So do these, but people mix them up.
_BRANDS = _SERIES.union(*_MAKERS.values())


@dataclass(frozen=True)
class _Card:
    gpu: Gpu
    brands: frozenset[str]


def _split(text: str) -> tuple[list[str], frozenset[str]]:
    """The words that may name a model, and the brand words."""
    words = [
        part
        for word in _WORD.findall(_NOISE.sub(" ", text[:LONGEST_NAME].lower()))
        if (glued := _GLUED.fullmatch(word))
        for part in glued.groups()
        if part
    ]
    return [word for word in words if word not in _BRANDS], frozenset(words) & _BRANDS


def _index(matrix: Matrix) -> dict[str, list[_Card]]:
    def build() -> dict[str, list[_Card]]:
        index: dict[str, list[_Card]] = {}
        for name, arch in _names(matrix):
            model, brands = _split(name)
            gpu = Gpu(arch, name, integrated=is_integrated(arch, matrix))
            index.setdefault("".join(model), []).append(_Card(gpu, brands))
        return index

    return matrix.remember("cards", "", build)


def _names(matrix: Matrix) -> Iterator[tuple[str, str]]:
    for table in matrix.cards.cards.values():
        for arch, names in table.items():
            if arch not in ("read", "sources"):
                yield from ((name, arch) for name in names)


def is_integrated(arch: str | None, matrix: Matrix) -> bool:
    """Whether an AMD target is the small graphics unit of a processor."""
    return arch in matrix.cards.integrated


def _makers(brands: frozenset[str]) -> set[str]:
    return {maker for maker, words in _MAKERS.items() if words & brands}


def _candidates(text: str, matrix: Matrix) -> list[Gpu]:
    """The cards that the leftmost model in a text can mean."""
    words, brands = _split(text)
    makers = _makers(brands)
    for start in range(len(words)):
        for end in range(min(len(words), start + _LONGEST_MODEL), start, -1):
            model = "".join(words[start:end])
            if model.isdigit() and (end - start > 1 or (start and not makers)):
                continue  # Any text can hold a number.
            cards = [
                card
                for card in _index(matrix).get(model, ())
                if makers <= {card.gpu.vendor} and brands & _SERIES <= card.brands
            ]
            if cards:
                in_line = [card for card in cards if brands & _LINES <= card.brands]
                return [card.gpu for card in in_line or cards]
    return []


def _spelled_out(text: str) -> str | None:
    text = text[:LONGEST_NAME].encode("ascii", "replace").decode().strip().lower()
    if match := _CAPABILITY.fullmatch(text) or _SM.fullmatch(text):
        return f"sm_{int(match[1])}{match[2]}" if int(match[1]) else None
    if text in ("apple", "apple silicon", "mps"):
        return "apple"
    if text in ("intel", "xpu"):
        return "intel"
    match = _GFX.search(text)
    return f"gfx{match[1]}" if match else None


def find_gpu(text: str, matrix: Matrix) -> Gpu | None:
    """The card that `sm_86`, `8.6`, `gfx1100` or a model's name means, if only one fits."""
    if arch := _spelled_out(text):
        return Gpu(arch, integrated=is_integrated(arch, matrix))
    cards = _candidates(text, matrix)
    if not cards and _INTEL.search(text[:LONGEST_NAME]):
        cards = [Gpu("intel")]
    if len({card.arch for card in cards}) != 1:
        return None
    return Gpu(cards[0].arch, " ".join(text.split())[:LONGEST_NAME], None, cards[0].integrated)


def printed_gpu(name: str, matrix: Matrix) -> Gpu:
    """The card whose name a tool printed, with no architecture if the name does not tell it."""
    if name.endswith("..."):
        return Gpu(_arch_by_start(name.removesuffix("..."), matrix), name)
    card = None if _CAPABILITY.fullmatch(name) else find_gpu(name, matrix)
    if card and card.name is None and "(" in name:  # "AMD Radeon RX 7600 (gfx1102)"
        return replace(card, name=name.rpartition("(")[0].strip())
    return card or Gpu(None, name)


def _arch_by_start(start: str, matrix: Matrix) -> str | None:
    """The architecture of a name that nvidia-smi cut short, if all that begin so share one."""
    words, brands = _split(start)
    model = "".join(words)
    archs = {
        card.gpu.arch
        for key, cards in _index(matrix).items()
        for card in cards
        if model
        and (key.startswith(model) or key == words[0])
        and _makers(brands) <= {card.gpu.vendor}
        and brands & (_SERIES | _LINES) <= card.brands
    }
    return archs.pop() if len(archs) == 1 else None


def _kinship(brands: frozenset[str], card: _Card) -> float:
    return 0.1 * (len(brands & card.brands) - len(card.brands & _SERIES - brands))


def suggestions(text: str, matrix: Matrix) -> list[Gpu]:
    """What a name that `find_gpu` refused may mean, the likeliest first."""
    from difflib import SequenceMatcher

    if cards := _candidates(text, matrix):
        return cards
    words, brands = _split(text)
    model = "".join(words)
    scored = [
        (ratio + 0.3 * (sorted(model) == sorted(key)) + _kinship(brands, card), card.gpu)
        for key, cards_of_key in _index(matrix).items()
        if (ratio := SequenceMatcher(None, model, key).ratio()) >= 0.6
        for card in cards_of_key
        if _makers(brands) <= {card.gpu.vendor}
    ]
    return [gpu for _, gpu in sorted(scored, key=lambda pair: -pair[0])[:3]]
