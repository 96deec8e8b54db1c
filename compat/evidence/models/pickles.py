"""List what a pickle imports. Nothing is imported: every global becomes an inert record."""

from __future__ import annotations

import math
import pickle
import re
from _compat_pickle import IMPORT_MAPPING, NAME_MAPPING
from dataclasses import dataclass, field
from typing import IO, Any, ClassVar

MOST_BYTES = 256 * 2**20  # Of instructions. Arrays and other long strings are passed over.
_LONGEST_KEPT = 2**20
_HAS_OBJECTS = 1  # NumPy's flag on a dtype.
_ARRAY_WRAPPER = "NumpyArrayWrapper"  # joblib's record, which an array's bytes follow.


@dataclass
class Pickled:
    """What some pickles ask of the Python that loads them."""

    imports: dict[tuple[str, str], None] = field(default_factory=dict)  # Modules and names.
    versions: dict[str, str] = field(default_factory=dict)  # By the key of an object's state.
    protocol: int = 0


class _Record:
    """Stands for any object, and takes whatever the pickle does to it."""

    reader: ClassVar[_Reader]
    name: ClassVar[str]
    arguments: tuple[object, ...] = ()
    state: object = None

    def __new__(cls, *arguments: object, **keywords: object) -> _Record:
        record = super().__new__(cls)
        record.arguments = arguments
        return record

    def __call__(self, *arguments: object) -> _Record:
        return self

    def __setstate__(self, state: object) -> None:
        self.state = state
        self.reader.built(self)

    def _ignore(self, *arguments: object) -> None:
        pass

    __setitem__ = add = append = extend = _ignore


class _Stream:
    """A file whose long reads are skipped."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._left = file, MOST_BYTES

    def skip(self, size: int) -> None:
        self._file.seek(size, 1)

    def read(self, size: int) -> bytes:
        if size > _LONGEST_KEPT:
            self.skip(size)
            return b""
        return self._counted(self._file.read(size))

    def readline(self) -> bytes:
        return self._counted(self._file.readline(MOST_BYTES))

    def _counted(self, data: bytes) -> bytes:
        self._left -= len(data)
        if self._left < 0:
            raise ValueError(f"it has more than {MOST_BYTES >> 20} MB of instructions")
        return data


# The unpickler in Python reads no further than it must, which joblib's format relies on.
class _Reader(pickle._Unpickler):
    dispatch: ClassVar[dict[int, Any]] = dict(pickle._Unpickler.dispatch)

    def __init__(self, stream: _Stream, found: Pickled, version_keys: frozenset[str]) -> None:
        super().__init__(stream, encoding="latin1")
        self._stream, self._found, self._version_keys = stream, found, version_keys

    def find_class(self, module: str, name: str) -> type[_Record]:
        if self.proto < 3:  # type: ignore[attr-defined]
            module, name = NAME_MAPPING.get(
                (module, name), (IMPORT_MAPPING.get(module, module), name)
            )
        self._found.imports[str(module), str(name)] = None
        return type("Record", (_Record,), {"reader": self, "name": name})

    def persistent_load(self, key: object) -> object:
        return key

    def read_one(self) -> object:
        loaded = self.load()
        self._found.protocol = max(self._found.protocol, self.proto)  # type: ignore[attr-defined]
        return loaded

    def built(self, record: _Record) -> None:
        state = record.state
        if not isinstance(state, dict):
            return
        for key in self._version_keys.intersection(k for k in state if isinstance(k, str)):
            self._found.versions[key] = str(state[key])
        if record.name == _ARRAY_WRAPPER:
            self._skip_array(state)

    def _skip_array(self, state: dict[str, Any]) -> None:
        code, details = state["dtype"].arguments[0], state["dtype"].state
        if details[7] & _HAS_OBJECTS:
            _Reader(self._stream, self._found, self._version_keys).read_one()
            return
        if state.get("numpy_array_alignment_bytes") is not None:
            self._stream.skip(ord(self._stream.read(1)))
        size = details[5] if details[5] > 0 else int(re.sub(r"\D", "", code))
        self._stream.skip(size * math.prod(state["shape"]))

    def _skip_frame(self) -> None:
        self._stream.read(8)

    def _skip_bytearray(self) -> None:
        self._stream.skip(int.from_bytes(self._stream.read(8), "little"))
        self.append(b"")  # type: ignore[attr-defined]

    dispatch[pickle.FRAME[0]] = _skip_frame
    dispatch[pickle.BYTEARRAY8[0]] = _skip_bytearray


def read_pickle(file: IO[bytes], found: Pickled, version_keys: frozenset[str]) -> object:
    """Read the next pickle into `found`, and return its outline. Raises ValueError."""
    try:
        return _Reader(_Stream(file), found, version_keys).read_one()
    except EOFError:
        raise ValueError("it is cut short") from None
    except (pickle.PickleError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError("it is not a pickle that compat can read") from error
