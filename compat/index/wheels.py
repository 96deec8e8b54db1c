"""Read as much of a wheel as judging its code takes, by range. Nothing in it is run."""

from __future__ import annotations

import contextlib
import marshal
import re
import struct
import tempfile
import weakref
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from compat import cache
from compat.binary.bounded import Buffer, mapped
from compat.index.client import Index
from compat.index.errors import IndexUnavailable, Unusable
from compat.index.listing import File
from compat.index.transport import TooLarge
from compat.model.modules import is_binary

MOST_MODULES = 60_000
MOST_SOURCE_BYTES = 400 * 2**20
_SOURCES, _NATIVES = "wheels-4", "natives-1"
_WANTED = re.compile(
    r".*\.(pyi?|pth|start)|.*/py\.typed|[^/]+\.dist-info/(METADATA|entry_points\.txt)", re.DOTALL
)
_DATA = re.compile(r"^[^/]+\.data/(purelib|platlib)/")
_TESTS = re.compile(r".*/tests/(.*/)?test_[^/]*\.py")
_GAP = 48 * 2**10  # Reading through less than this is cheaper than another request.
_PIECE = 4 * 2**20
_AT_ONCE = 4  # Pieces of one file.
_IN_MEMORY = 64 * 2**20
_LARGEST_UNPACKED = 2 * 2**30
_STORED, _DEFLATED = 0, 8
_LOCAL_HEADER = struct.Struct("<4s22xHH")

# A file's size, its CRC-32, whether it is deflated, and its bytes as the archive has them.
Packed = tuple[int, int, bool, bytes]
B = TypeVar("B", bound=Buffer)


class Span(NamedTuple):
    """Where a member lies in an archive, its local header included."""

    start: int
    end: int
    packed_size: int
    size: int
    crc: int
    deflated: bool


@dataclass(eq=False)
class Wheel:
    """The files that a release installs, by their paths from site-packages.

    Its sources are at hand, still compressed. Its native files are fetched when they are asked for,
    which raises IndexUnavailable if it fails.
    """

    index: Index
    file: File
    sources: Mapping[str, Packed]
    natives: Mapping[str, Span] = field(default_factory=dict)
    others: Sequence[str] = ()  # Files whose names alone matter.
    borrowed: bool = False  # It stands in for another build, whose native files differ.
    unbuilt: bool = False  # It is an sdist's sources, to which building adds modules.
    is_sibling: bool = False  # It is borrowed, and only its GPU backend is another.
    _on_disk: dict[str, str] = field(default_factory=dict, init=False, repr=False)
    _at_hand: dict[str, bytes] = field(default_factory=dict, init=False, repr=False)

    @property
    def key(self) -> str:
        return key_of(self.file)

    @cached_property
    def metadata_folder(self) -> str | None:
        found = (name for name in self.sources if name.endswith(".dist-info/METADATA"))
        return next((name.partition("/")[0] for name in found), None)

    @cached_property
    def metadata(self) -> bytes:
        return self.read(f"{self.metadata_folder}/METADATA") or b""

    def read(self, name: str) -> bytes | None:
        """A source file; None if it is no such file, or is damaged."""
        packed = self.sources.get(name)
        return None if packed is None else unpacked(packed)

    def native(self, name: str) -> bytes:
        """A native file, which is kept in the cache."""
        span = self.natives[name]
        return self._checked(name, unpacked((span.size, span.crc, span.deflated, self._kept(name))))

    def fetch(self, names: Sequence[str]) -> None:
        """Get several native files at once, ahead of their use."""
        Index.all(self._kept, (name for name in names if name not in self._at_hand))

    def _kept(self, name: str) -> bytes:
        key = key_of(self.file, name)
        if (data := cache.load(_NATIVES, key)) is None:
            cache.store(_NATIVES, key, data := self._packed(name))
        return data

    def _packed(self, name: str) -> bytes:
        data = self._at_hand.get(name) or b"".join(self._pieces(self.natives[name]))
        if len(data) <= _PIECE:
            self._at_hand[name] = data
        return data

    def digests(
        self, label: str, names: Iterable[str], digest: Callable[[Buffer], Any], most: int = 0
    ) -> dict[str, Any]:
        """What `digest` makes of some native files. Only that is kept in the cache, by `label`.

        With `most`, it is given only what that many of a file's compressed bytes hold.
        """
        key = key_of(self.file, label, cache.code_version("binary"))
        known: dict[str, Any] = marshal.loads(cache.load(_NATIVES, key) or marshal.dumps({}))

        def compute(name: str) -> Any:
            with self._opened(name, most) as data:
                return digest(data)

        wanted = list(names)
        if missing := [name for name in wanted if name not in known]:
            known |= zip(missing, Index.all(compute, missing), strict=True)
            cache.store(_NATIVES, key, marshal.dumps(known))
        return {name: known[name] for name in wanted}

    @contextlib.contextmanager
    def _opened(self, name: str, most: int) -> Iterator[Buffer]:
        span = self.natives[name]
        if span.packed_size <= min(most or _PIECE, _PIECE) and span.size <= _IN_MEMORY:
            packed = span.size, span.crc, span.deflated, self._packed(name)
            yield self._checked(name, unpacked(packed))
            return
        path = self._on_disk.get(name) or self._unpack(name, most)
        with mapped(path) as data:
            yield data

    def _unpack(self, name: str, most: int) -> str:
        """Write a large file to disk, where it stays for other digests until the wheel goes."""
        span = self.natives[name]
        wanted = span
        if left_out := most and max(span.packed_size - most, 0):
            wanted = span._replace(packed_size=most, end=span.end - left_out)
        stream, left = zlib.decompressobj(-zlib.MAX_WBITS), span.size
        try:
            with tempfile.NamedTemporaryFile(prefix="compat-", delete=False) as file:
                weakref.finalize(self, Path(file.name).unlink, missing_ok=True)
                for piece in self._pieces(wanted):
                    data = stream.decompress(piece, left + 1) if span.deflated else piece
                    if (left := left - file.write(data)) < 0:
                        break
        except (OSError, zlib.error) as error:
            raise IndexUnavailable(f"cannot unpack {self.file.filename}: {error}") from None
        if wanted == span:
            self._checked(name, None if left else b"")
            self._on_disk[name] = file.name
        return file.name

    def _checked(self, name: str, data: B | None) -> B:
        if data is None:
            raise IndexUnavailable(f"cannot read {self.file.filename}: {name} is damaged")
        return data

    @cached_property
    def _fetch(self) -> Callable[[int, int], bytes]:
        return self.index.spans_of(self.file)

    def _pieces(self, span: Span) -> Iterator[bytes]:
        first = self._fetch(span.start, min(span.end, span.start + _PIECE))
        start = span.start + _header_size(first, 0, self.file)
        end = start + span.packed_size
        yield first[start - span.start : end - span.start]
        starts = range(span.start + len(first), end, _PIECE)
        for index in range(0, len(starts), _AT_ONCE):
            batch = starts[index : index + _AT_ONCE]
            yield from Index.all(lambda at: self._fetch(at, min(end, at + _PIECE)), batch)


def read_wheel(index: Index, file: File) -> Wheel:
    """A wheel with its sources, which are kept in the cache under its hash."""
    size, sources, natives, others = kept(file, lambda: _fetch_sources(index, file))
    spans = {name: Span(*span) for name, span in natives.items()}
    return Wheel(index, file._replace(size=size), sources, spans, others)


def kept(file: File, fetch: Callable[[], Any]) -> Any:
    """What was fetched of a file, from the cache if it is there."""
    key = key_of(file)
    if (stored := cache.load(_SOURCES, key, touch=True)) is not None:
        return marshal.loads(stored)
    cache.store(_SOURCES, key, marshal.dumps(found := fetch()))
    return found


def key_of(file: File, *details: str) -> str:
    """Names a file's content. One on this machine may be built again under the same name."""
    local = Index.local_path(file)
    identity = file.sha256 or (file.url, local and cache.file_identity(local))
    return cache.key_of((identity, *details))


def members(index: Index, file: File) -> list[str]:
    """A wheel's files, each as its path from site-packages unless it is in the `.data` folder."""
    with index.open_wheel(file) as wheel:
        return [_DATA.sub("", name) for name in wheel.namelist() if not name.endswith("/")]


def pack(data: bytes) -> Packed:
    return len(data), zlib.crc32(data), True, zlib.compress(data, 1)[2:-4]  # Without its wrapper.


def unpacked(packed: Packed) -> bytes | None:
    """None if it is damaged, or not of the size that it claims."""
    size, crc, deflated, data = packed
    with contextlib.suppress(zlib.error):
        whole = zlib.decompressobj(-zlib.MAX_WBITS).decompress(data, size + 1) if deflated else data
        if len(whole) == size and zlib.crc32(whole) == crc:
            return whole
    return None


def is_inside(name: str) -> bool:
    """Whether a member's path stays in the folder that it is unpacked to, on any system."""
    return not ({"", ".", ".."} & set(name.split("/")) or re.search(r"[\\:\0]", name))


def _fetch_sources(index: Index, file: File) -> tuple[Any, ...]:
    from zipfile import ZipFile

    with index.open(file) as archive, ZipFile(archive) as wheel:
        size = archive.seek(0, 2)
        infos = sorted(wheel.infolist(), key=lambda info: info.header_offset)
        ends = [*(info.header_offset for info in infos[1:]), wheel.start_dir]
        spans: dict[str, Span] = {}
        others: dict[str, str] = {}  # A folder of data is a namespace package too.
        for info, end in zip(infos, ends, strict=False):
            name = _DATA.sub("", info.filename)
            if not is_inside(name) or name.split("/")[0].endswith(".data") or _TESTS.match(name):
                continue
            if not (_WANTED.fullmatch(name) or is_binary(name)):
                is_module = name.endswith(".pyc") and "__pycache__" not in name
                others[name if is_module else name.rpartition("/")[0]] = name
            elif info.compress_type not in (_STORED, _DEFLATED) or info.flag_bits & 1:
                raise Unusable(f"{file.filename} is compressed or encrypted in an unusual way")
            else:
                sizes = info.compress_size, info.file_size
                spans[name] = Span(
                    info.header_offset, end, *sizes, info.CRC, bool(info.compress_type)
                )
        wanted = {name: span for name, span in spans.items() if not is_binary(name)}
        if len(spans) > MOST_MODULES:
            raise TooLarge(f"{file.filename} has more than {MOST_MODULES:,} modules")
        if (
            sum(max(span.size, span.end - span.start) for span in wanted.values())
            > MOST_SOURCE_BYTES
        ):
            raise TooLarge(f"the source code of {file.filename} is too large")
        if any(span.size > _LARGEST_UNPACKED for span in spans.values()):
            raise TooLarge(f"a native file of {file.filename} is too large")
        fetch = index.spans_of(file, archive)

        def read(run: Sequence[str]) -> dict[str, Packed]:
            first = wanted[run[0]].start
            data, found = fetch(first, wanted[run[-1]].end), {}
            for name in run:
                span = wanted[name]
                at = span.start - first + _header_size(data, span.start - first, file)
                found[name] = span.size, span.crc, span.deflated, data[at : at + span.packed_size]
            return found

        sources = {k: v for found in Index.all(read, _runs(wanted)) for k, v in found.items()}
    natives = {name: tuple(span) for name, span in spans.items() if name not in wanted}
    return size, sources, natives, list(others.values())


def _runs(spans: Mapping[str, Span]) -> list[list[str]]:
    """The members, in groups that one request fetches."""
    runs: list[list[str]] = []
    for name, span in sorted(spans.items(), key=lambda item: item[1].start):
        run = runs[-1] if runs else None
        if (
            run
            and span.start - spans[run[-1]].end < _GAP
            and span.end - spans[run[0]].start < _PIECE
        ):
            run.append(name)
        else:
            runs.append([name])
    return runs


def _header_size(data: bytes, at: int, file: File) -> int:
    with contextlib.suppress(struct.error):
        signature, name, extra = _LOCAL_HEADER.unpack_from(data, at)
        if signature == b"PK\3\4":
            return int(_LOCAL_HEADER.size + name + extra)
    raise IndexUnavailable(f"cannot read {file.filename}: a member is not where it is listed")
