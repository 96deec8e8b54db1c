"""Link the user's own files, in which every function and branch is expected to run some day."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from compat.evidence.imports.activation import Activation
from compat.evidence.imports.conventions import asks_about_software, is_feature_flag
from compat.evidence.imports.linker import Linker
from compat.evidence.imports.own_files import OwnCode, OwnFile
from compat.evidence.imports.reach import ReachedFailure
from compat.evidence.imports.values import Known, Module, Value
from compat.knowledge.matrix import Matrix
from compat.model.target import Target
from compat.symbols.finder import Spec
from compat.symbols.lookup import Symbols
from compat.symbols.source.instructions import Expression, Name, Reach, Steps, parts_of
from compat.symbols.source.summary import EDITS_PATH, Summary

# The call follower works these out. The linker mostly cannot.
_PROBES = re.compile(r"(?i)hasattr|getattr|find_spec|platform")


class CodeLinker(Linker):
    """A linker that also follows every function and branch of the user's own files."""

    def __init__(self, target: Target, matrix: Matrix, symbols: Symbols, own: OwnCode) -> None:
        super().__init__(target, matrix, symbols)
        self._code, self._module = own, Module(Spec("__main__", "opaque"))
        self.importer.own_texts_with = own.texts_with
        self._anywhere = {os.path.basename(file.root) for file in own.files.values()}
        self._anywhere.update(*(file.parts for file in own.files.values()))
        self._functions: list[tuple[Sequence[dict[str, Value]], Steps]] = []
        self._in_branch: set[tuple[str, int]] = set()

    def link_file(
        self, file: OwnFile, summary: Summary | None, is_dispensable: bool
    ) -> Iterator[ReachedFailure]:
        """Yield what fails in a file. A package that a dispensable one lacks is only a warning."""
        names: dict[str, Value] = {"__name__": Known("__main__")}
        self._module = module = Module(Spec("__main__", "source", file.path), summary, names)
        frame = Activation(module, (module.names,))
        self._functions, self._in_branch = [], set()
        if file.is_notebook or self.importer.compiles(frame):
            self.run_to_end(frame, summary.steps if summary else ())
        on_start = {failure.place for failure in frame.failures}
        for scopes, steps in self._functions:  # Grows as inner functions are met.
            self._explore(frame, tuple(scopes), steps)
        finds_more = file.installs or (summary is not None and EDITS_PATH in summary.traits)
        installs_others = file.installs and file.shown != self.importer.target.source
        for failure, chain in frame.failures.items():
            is_absent, top = failure.kind == "absent", failure.what.partition(".")[0]
            if is_absent and failure.path == file.path and top in self._anywhere:
                continue
            # An import inside a function is how optional dependencies are usually written.
            optional = is_absent and (finds_more or is_dispensable or failure.place not in on_start)
            unsure = optional or installs_others or failure.place in self._in_branch
            location = file.location(module.lines.get(failure.place, failure.line))
            yield ReachedFailure(
                failure, "warning" if unsure else "error", file.shown, chain, location=location
            )

    def defer_function(self, frame: Activation, names: Sequence[str], steps: Steps) -> None:
        # Its body sees the module's names as they are in the end, not as they are now.
        enclosing = (scope for scope in frame.scopes if scope is not frame.module.names)
        self._functions.append(((dict.fromkeys(names), *enclosing, frame.module.names), steps))

    def skip(
        self, frame: Activation, reach: Reach, *blocks: Steps, test: Expression = None
    ) -> None:
        if frame.module is not self._module or _is_about_software(test, frame):
            super().skip(frame, reach, *blocks)
            return
        before = set(frame.failures)
        for steps in blocks:
            self._explore(frame, (dict(frame.scopes[0]), *frame.scopes[1:]), steps)
        if len(blocks) > 1:
            self._in_branch.update(failure.place for failure in frame.failures.keys() - before)
        super().skip(frame, Reach(reach.binds))

    def _explore(
        self, frame: Activation, scopes: tuple[dict[str, Value], ...], steps: Steps
    ) -> None:
        inner = Activation(frame.module, scopes)
        self.run_to_end(inner, steps)
        frame.inherit(
            {f: c for f, c in inner.failures.items() if f.kind not in ("raise", "declined")}
        )

    def import_module(self, frame: Activation, name: str, line: int) -> Value:
        module, top = frame.module, name.partition(".")[0]
        if module is self._module and self._code.is_beside(module.spec.path, top):
            frame.doubts += 1
            return None
        return super().import_module(frame, name, line)

    def patch(self, frame: Activation, owner: Expression, name: str) -> None:
        if frame.module is self._module and isinstance(self.evaluate(frame, owner), Module):
            self._code.sought.add(name)  # Other files may rest on it.
        super().patch(frame, owner, name)


def _is_about_software(test: Expression, frame: Activation) -> bool:
    """Whether a test asks what is installed, so that the code under it is written for that case."""
    inner = [scope for scope in frame.scopes if scope is not frame.module.names]
    for part in parts_of(test):
        if isinstance(part, str) and (asks_about_software(part) or _PROBES.search(part)):
            return True
        if isinstance(part, Name) and not part.attributes:
            is_local = part.root not in frame.module.names and any(part.root in s for s in inner)
            if part.root == "dir" or (is_feature_flag(part.root) and not is_local):
                return True
    return False
