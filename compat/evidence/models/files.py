"""Tell a saved model's format from its first bytes, and read what loading it takes."""

from __future__ import annotations

import gzip
import io
import json
import os
import re
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from typing import IO, Literal

from compat.binary.bounded import mapped
from compat.evidence.models import hdf5
from compat.evidence.models.pickles import MOST_BYTES, Pickled, read_pickle
from compat.knowledge.matrix import Matrix
from compat.model.errors import CompatError
from compat.model.modules import is_environment

Format = Literal["pickle", "joblib", "torch", "keras", "hdf5", "saved-model", "safetensors"]

MOST_MODELS = 1000
_SUFFIXES = (".ckpt", ".h5", ".hdf5", ".joblib", ".keras", ".pickle", ".pkl", ".pt", ".pth")
_KERAS_VERSION = "keras_version"
_SAVED_MODEL = "saved_model.pb"
_TORCH_MAGIC = 0x1950A86A20F9469CFC6C  # The first of five pickles in torch's format before 1.6.
_DAMAGE = (
    OSError,
    ValueError,
    EOFError,
    struct.error,
    zipfile.BadZipFile,
    zlib.error,
    RuntimeError,  # A zip that is encrypted, or packed in a way that Python does not read.
)


@dataclass
class SavedModel:
    path: str  # As the user would type it.
    format: Format = "pickle"
    pickled: Pickled = field(default_factory=Pickled)


class _Inflated(io.RawIOBase):
    """A zlib stream, which joblib writes with no header of a file format."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._stream = file, zlib.decompressobj()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        data = b""
        while not data and (packed := self._stream.unconsumed_tail or self._file.read(2**16)):
            data = self._stream.decompress(packed, len(buffer))
        buffer[: len(data)] = data
        return len(data)


class _Forward(io.BufferedReader):
    """A stream that seeks ahead by reading."""

    def seek(self, offset: int, whence: int = 1, /) -> int:
        while offset > 0 and (data := self.read(min(offset, 2**20))):
            offset -= len(data)
        return 0


def _open_with(module: str, file: IO[bytes]) -> IO[bytes]:
    """Unpack with `bz2` or `lzma`, which a Python may have been built without."""
    try:
        stream: IO[bytes] = import_module(module).open(file)
    except ImportError:
        raise ValueError(f"compat's own Python has no {module} to unpack it with") from None
    return stream


_COMPRESSED: dict[bytes, Callable[[IO[bytes]], IO[bytes]]] = {
    b"\x1f\x8b": gzip.open,  # type: ignore[dict-item]
    b"BZh": partial(_open_with, "bz2"),
    b"\xfd7zXZ": partial(_open_with, "lzma"),
    b"\x5d\x00\x00": partial(_open_with, "lzma"),
    b"\x78": lambda file: _Forward(_Inflated(file)),
}
_LZ4 = b"\x04\x22\x4d\x18"


def read_models(paths: Sequence[str], matrix: Matrix) -> list[SavedModel]:
    """The files named, and the models in the folders named. Raises CompatError."""
    keys = frozenset(matrix.models.version_keys)
    models = []
    for given in paths:
        if not os.path.exists(given):
            raise CompatError(f"--model {given}: no such file or folder")
        found = list(_below(given)) if os.path.isdir(given) else [given]
        if not 0 < len(found) <= MOST_MODELS:
            held = f"more than {MOST_MODELS:,} models" if found else "no saved model"
            raise CompatError(f"--model {given}: this folder holds {held}")
        for path in found:
            try:
                models.append(_read(path, keys))
            except Exception as error:
                if not isinstance(error, _DAMAGE) and type(error).__name__ != "LZMAError":
                    raise
                raise CompatError(
                    f"--model {path}: {getattr(error, 'strerror', 0) or error}"
                ) from None
    return models


def _below(folder: str) -> Iterator[str]:
    for top, folders, files in os.walk(folder):
        if top != folder and (is_environment([*files, *folders]) or top.endswith("site-packages")):
            folders.clear()  # Their .pth files are no models.
            continue
        is_model = _SAVED_MODEL in files
        folders[:] = [] if is_model else sorted(name for name in folders if name[0] != ".")
        names = (n for n in sorted(files) if n.endswith((*_SUFFIXES, ".safetensors", "model.bin")))
        yield from [top] if is_model else (os.path.join(top, name) for name in names)


def _read(path: str, keys: frozenset[str]) -> SavedModel:
    model = SavedModel(path)
    if os.path.isdir(path):
        model.format = "saved-model"
        if os.path.isfile(metadata := os.path.join(path, "keras_metadata.pb")):
            with mapped(metadata) as data:
                if found := re.search(rb'"keras_version": "([\w.]+)"', data):
                    model.pickled.versions[_KERAS_VERSION] = found[1].decode()
        return model
    if not os.path.isfile(path):
        raise ValueError("it is not an ordinary file")
    with open(path, "rb") as file:
        head = file.peek(64)[:64]
        if head.startswith(b"PK"):
            _read_archive(file, model, keys)
        elif head.startswith(hdf5.MAGIC):
            model.format = "hdf5"
            with mapped(path) as data:
                if version := hdf5.text_attribute(data, _KERAS_VERSION):
                    model.pickled.versions[_KERAS_VERSION] = version
        elif head[8:10] == b'{"':
            model.format = "safetensors"
        elif head.startswith(b"version https://git-lfs"):
            raise ValueError("it is a Git LFS pointer; `git lfs pull` fetches the model")
        elif head.startswith(_LZ4):
            raise ValueError("it is compressed with LZ4, which compat does not read")
        else:
            opener = next((o for magic, o in _COMPRESSED.items() if head.startswith(magic)), None)
            _read_pickles(opener(file) if opener else file, model, keys)
    return model


def _read_pickles(file: IO[bytes], model: SavedModel, keys: frozenset[str]) -> None:
    if read_pickle(file, model.pickled, keys) == _TORCH_MAGIC:
        model.format = "torch"
        for _ in ("protocol", "system", "object"):
            read_pickle(file, model.pickled, keys)
    elif any(module.startswith("joblib.") for module, _ in model.pickled.imports):
        model.format = "joblib"


def _read_archive(file: IO[bytes], model: SavedModel, keys: frozenset[str]) -> None:
    with zipfile.ZipFile(file) as archive:
        names = archive.namelist()
        if data := next((name for name in names if re.fullmatch(r"[^/]+/data\.pkl", name)), None):
            model.format = "torch"
            with archive.open(data) as member:
                read_pickle(member, model.pickled, keys)
        elif {"metadata.json", "config.json"} <= set(names):
            model.format = "keras"
            with archive.open("metadata.json") as member:
                said = json.loads(member.read(MOST_BYTES))
            if isinstance(said, dict) and _KERAS_VERSION in said:
                model.pickled.versions[_KERAS_VERSION] = str(said[_KERAS_VERSION])
            with archive.open("config.json") as member:
                pairs = re.findall(
                    rb'"module": "([\w.]+)", "class_name": "(\w+)"', member.read(MOST_BYTES)
                )
            # A function is named by its config, under the class name `function`.
            classes = (
                (m.decode(), n.decode()) for m, n in pairs if n != b"function" and n[:1] != b"_"
            )
            model.pickled.imports = dict.fromkeys(classes)
        else:
            raise ValueError("it is a zip file, but neither torch's nor Keras's")
