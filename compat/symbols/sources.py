"""Answers about source files, kept between runs under a digest of each file's bytes."""

from __future__ import annotations

import hashlib
import marshal
import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import chain
from typing import Any, TypeVar

from packaging.version import Version

from compat import cache
from compat.installed.interpreter import TIMEOUT_SECONDS
from compat.model.target import Target
from compat.process import run_bounded
from compat.symbols.contents import Contents
from compat.symbols.source.hooks import Hook, Vocabulary, read_hook, vocabulary
from compat.symbols.source.instructions import Python
from compat.symbols.source.jobs import Job, answer
from compat.symbols.source.steps import ImportedName
from compat.symbols.source.summary import Body, Summary, function_body, imported_names, summarise
from compat.symbols.source.syntax import rejection
from compat.symbols.source.uses import Uses, uses_in
from compat.symbols.workers import Batch, Workers, core_count

T = TypeVar("T")

_SECTION = "sources"
_SUMMARISER = os.path.join("symbols", "source")
_WORTH_A_WORKER = 300_000  # Bytes to parse. Below that, starting one takes longer.
_BATCH = 150_000
# Compiling runs nothing of the file. This is for the target's Python, 2.7 or later.
_COMPILE = """
import sys
del sys.path[:1]
try:
    compile(open(sys.argv[1], "rb").read(), "", "exec", 0, 1)
except SyntaxError as error:
    sys.stdout.write("%d %s" % (error.lineno or 1, error.msg))
"""


@dataclass
class _Pack:
    """What is known of one release's files: by path, a digest and the answer to each job."""

    key: str
    files: dict[str, tuple[bytes, dict[Job, bytes]]] = field(default_factory=dict)
    changed: bool = False


class Sources:
    def __init__(self, target: Target, contents: Contents) -> None:
        executable, version = contents.interpreter.executable, target.python or Version("0")
        python: Python = (version.major, version.minor)
        self._target, self._contents = target, contents
        self._executable, self._python = executable, python
        self._newer = bool(executable) and python > sys.version_info[:2]
        self._workers = Workers(executable if self._newer else sys.executable)
        self._packs: dict[str | None, _Pack] = {}
        self._stored: dict[str, dict[Job, bytes]] = {}
        self._answers: dict[tuple[str, Job], Any] = {}
        self._read = lru_cache(maxsize=16)(contents.disk.read)
        self._summarise: Job = (summarise.__name__, python)

    def summary(self, path: str) -> Summary | str:
        """A file's summary, or why there is none."""
        return self._ask(path, summarise, self._python)

    def function(self, path: str, first: int, last: int) -> Body | None:
        found = self._ask(path, function_body, self._python, first, last)
        return None if isinstance(found, str) else found

    def hook(self, path: str, name: str) -> Hook | None:
        found = self._ask(path, read_hook, name)
        return None if isinstance(found, str) else found

    def vocabulary(self, path: str) -> Vocabulary | None:
        found = self._ask(path, vocabulary)
        return None if isinstance(found, str) else found

    def imported_names(self, path: str) -> dict[str, ImportedName]:
        found = self._ask(path, imported_names)
        return {} if isinstance(found, str) else found

    def uses(self, path: str, package: str) -> Uses | None:
        found = self._ask(path, uses_in, package)
        return None if isinstance(found, str) else found

    def whole(self, source: bytes) -> Summary | str:
        """A summary with function bodies, of text that need not be a file."""
        found: Summary | str = cache.unpickle(self._compute((*self._summarise, True), source))
        return found

    def syntax_error(self, path: str) -> tuple[int, str] | None:
        """The line and the words with which the target's own Python rejects a file, if it does."""
        if not self._executable:
            found = self._ask(path, rejection, self._python)
            return None if isinstance(found, str) else found
        job, stored = ("syntax", str(self._target.python)), self._stored_for(path)
        if job not in stored:
            real = self._contents.disk.outside_path(path)
            command = [self._executable, "-E", "-S", "-B", "-c", _COMPILE, real]
            try:
                if real != path:
                    self._contents.disk.write_copies([path])
                self._keep(path, job, run_bounded(command, os.environ, TIMEOUT_SECONDS).stdout)
            except (OSError, subprocess.TimeoutExpired):
                return None
        line, _, message = stored[job].decode(errors="replace").partition(" ")
        return (int(line), message) if line.isdigit() else None

    def prepare(self, paths: Iterable[str], advance: Callable[[], None]) -> None:
        """Summarise these files, on every core if there is enough to do."""
        for _ in self._answer_all(dict.fromkeys(paths, self._summarise)):
            advance()

    def prepare_uses(self, packages: Mapping[str, str]) -> Callable[[], object]:
        """Have the uses of these files read meanwhile. Call the result before asking for one."""
        jobs = {path: (uses_in.__name__, package) for path, package in packages.items()}
        return partial(list, self._answer_all(jobs))

    def _answer_all(self, jobs: Mapping[str, Job]) -> Iterator[None]:
        """Hand the workers a job for each file. The answers are kept as the result is iterated."""
        missing = []
        for path, job in jobs.items():
            if job not in self._stored_for(path) and (source := self._read(path)):
                missing.append((path, source))
        total = sum(len(source) for _, source in missing)
        if core_count() == 1 or total < _WORTH_A_WORKER:
            computed = (self._compute(jobs[path], source) for path, source in missing)
            return self._keep_all([path for path, _ in missing], jobs, computed)
        missing.sort(key=lambda item: -len(item[1]))
        batches: list[list[tuple[Job, bytes]]] = []
        room = 0
        for path, source in missing:
            if room <= 0:
                batches.append([])
                room = min(_BATCH, total // core_count())
            batches[-1].append((jobs[path], source))
            room -= len(source)
        answers = chain.from_iterable(self._workers.map(batches))
        return self._keep_all([path for path, _ in missing], jobs, answers)

    def _keep_all(
        self, paths: Iterable[str], jobs: Mapping[str, Job], answers: Iterable[bytes]
    ) -> Iterator[None]:
        for path, found in zip(paths, answers, strict=True):
            self._keep(path, jobs[path], found)
            yield

    def close(self) -> None:
        self._workers.close()
        for pack in self._packs.values():
            if pack.changed:
                cache.store(
                    _SECTION, pack.key, marshal.dumps((cache.code_version(_SUMMARISER), pack.files))
                )

    def _ask(self, path: str, reader: Callable[..., T], *arguments: object) -> T | str:
        """What a reader says of a file, or why the file cannot be read."""
        job = (reader.__name__, *arguments)
        if (path, job) not in self._answers:
            stored = self._stored_for(path)
            if job not in stored:
                if (source := self._read(path)) is None:
                    return "it is unreadable or too large"
                self._keep(path, job, self._compute(job, source))
            self._answers[path, job] = cache.unpickle(stored[job])
        found: T | str = self._answers[path, job]
        return found

    def _compute(self, job: Job, source: bytes) -> bytes:
        found = answer(job, source)
        if self._newer and isinstance(cache.unpickle(found), str):
            batch: Batch = [(job, source)]
            return next(self._workers.map([batch]))[0]
        return found

    def _keep(self, path: str, job: Job, found: bytes) -> None:
        self._stored_for(path)[job] = found
        self._pack(path).changed = True

    def _stored_for(self, path: str) -> dict[Job, bytes]:
        if path not in self._stored:
            source = self._read(path)
            digest = b"" if source is None else hashlib.sha256(source).digest()[:16]
            files, name = self._pack(path).files, self._contents.shown(path)
            if name not in files or files[name][0] != digest:
                files[name] = (digest, {})
            self._stored[path] = files[name][1]
        return self._stored[path]

    def _pack(self, path: str) -> _Pack:
        owner = self._contents.owners.get(path)
        if owner not in self._packs:
            release = self._target.packages.get(owner or "")
            parser = self._python if self._newer else sys.version_info[:2]
            label = repr((str(release or self._executable), self._python, parser))
            pack = self._packs[owner] = _Pack(hashlib.sha256(label.encode()).hexdigest()[:32])
            if stored := cache.load(_SECTION, pack.key):
                version, files = marshal.loads(stored)
                pack.files = files if version == cache.code_version(_SUMMARISER) else {}
        return self._packs[owner]
