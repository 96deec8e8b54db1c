"""The questions that are asked of a source file, and a worker process that answers them."""

from __future__ import annotations

import gc
import marshal
import pickle
import sys
import warnings
from collections.abc import Callable
from functools import lru_cache
from importlib.util import decode_source
from typing import IO, Any

from compat.symbols.source.hooks import read_hook, vocabulary
from compat.symbols.source.summary import function_body, imported_names, summarise
from compat.symbols.source.syntax import rejection
from compat.symbols.source.uses import uses_in

Job = tuple[object, ...]  # The name of one of the readers below, then its arguments.

_READERS: tuple[Callable[..., object], ...] = (
    summarise,
    function_body,
    read_hook,
    vocabulary,
    imported_names,
    uses_in,
    rejection,
)
_BY_NAME = {reader.__name__: reader for reader in _READERS}
_FORMAT = 4  # Of marshal and of pickle: one that a newer Python's worker and this one share.
_decoded = lru_cache(maxsize=8)(decode_source)


def answer(job: Job, source: bytes) -> bytes:
    """The reader's result or, as a string, why the file cannot be read. It is pickled."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # The parser warns of invalid escapes.
            result = _BY_NAME[str(job[0])](_decoded(source), *job[1:])
        return pickle.dumps(result, _FORMAT)
    except SyntaxError as error:
        return pickle.dumps(f"line {error.lineno or 1}: {error.msg}", _FORMAT)
    except (ValueError, LookupError) as error:  # A NUL byte, or a wrong encoding.
        return pickle.dumps(str(error), _FORMAT)
    except (RecursionError, MemoryError):
        return pickle.dumps("it is nested too deeply", _FORMAT)


def send(stream: IO[bytes], message: Any) -> None:
    data = marshal.dumps(message, _FORMAT)
    stream.write(len(data).to_bytes(8, "little") + data)
    stream.flush()


def receive(stream: IO[bytes]) -> Any:
    """Read one message. Raises EOFError once the other side has gone."""
    return marshal.loads(stream.read(int.from_bytes(stream.read(8), "little")))


def serve() -> None:
    """Answer batches of (job, source) from standard input until it closes."""
    gc.disable()  # Syntax trees hold no cycles, and collecting takes a third of the time.
    while True:
        batch = receive(sys.stdin.buffer)
        send(sys.stdout.buffer, [answer(job, source) for job, source in batch])
