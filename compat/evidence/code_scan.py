"""Scan the user's own files against the packages."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from compat.evidence import Progress
from compat.evidence.calls.follower import Follower
from compat.evidence.calls.from_code import CodeTrail, follow_files
from compat.evidence.calls.scan import is_reportable
from compat.evidence.calls.text_index import annotated_names
from compat.evidence.imports.failures import ImportFailure
from compat.evidence.imports.optional import ImportedWords, optional_files
from compat.evidence.imports.own_code import CodeLinker
from compat.evidence.imports.own_files import OwnCode, OwnFile
from compat.evidence.imports.patches import Patches
from compat.evidence.observations import FileObservations
from compat.knowledge.matrix import Matrix
from compat.model.graph import DependencyGraph
from compat.model.modules import is_native
from compat.model.target import NotChecked, Target
from compat.symbols.contents import Contents
from compat.symbols.lookup import Symbols
from compat.symbols.source.summary import Summary

# What gives a name to an object or a module, or makes a module be imported.
_DEFINITION = re.compile(
    r"^[ \t]*(?:(?:async +)?def \w+|class [^:]*|from [\w.]+ import (?:\([^)]*|.*)|import .*)"
    r"|^(?: {2}| {4}|\t)\w+(?=:| *=)"
    r"|\.\w+ *(?::[^=\n]+)?=(?!=)"
    r"|(?:(?:setattr|patch.object|register\w*|add\w*)\(|\b(?:modules|environ)\b).*",
    re.MULTILINE,
)


@dataclass
class ScanInputs:
    """What is scanned, and the readers that all steps of a scan share."""

    target: Target
    matrix: Matrix
    contents: Contents
    symbols: Symbols
    graph: DependencyGraph
    own: OwnCode
    report: Progress

    def linker(
        self, broken: dict[str, str], foreseen: Mapping[str, Sequence[ImportFailure]]
    ) -> CodeLinker:
        """A new linker, which knows the extensions and modules that fail for other reasons."""
        linker = CodeLinker(self.target, self.matrix, self.symbols, self.own)
        linker.importer.broken_extensions, linker.importer.foreseen = broken, foreseen
        return linker


class CodeScan:
    """Reads, links and follows some of the user's files. `files` receives what is met."""

    def __init__(self, inputs: ScanInputs, files: dict[str, FileObservations]) -> None:
        self._inputs, self._own, self.files = inputs, inputs.own, files
        self._summaries: dict[str, Summary | None] = {}

    def read(self, paths: Collection[str]) -> None:
        """Add those files to the ones to scan, and forget what was met in them before."""
        for done, path in enumerate(paths):
            self._inputs.report("Reading your files", done, len(paths))
            if path not in self._summaries:
                file = self._own.files[path]
                summary = self._summaries[path] = self._own.summary(file)
                text = file.text or ""
                definitions = frozenset((*_DEFINITION.findall(text), *annotated_names(text)))
                self.files[path] = FileObservations(
                    ImportedWords.of(summary), definitions, not_checked=[*file.not_checked]
                )

    def dispensable(self) -> set[str]:
        """The files that the project can do without. All must have been read, now or earlier."""
        table = self._inputs.matrix.imports.submodules
        imports = {path: file.imports for path, file in self.files.items()}
        return optional_files(self._own.files, imports, {*table.ignored, *table.side_scripts})

    def link(self, linker: CodeLinker, dispensable: Collection[str]) -> None:
        paths = self._in_order()
        for done, path in enumerate(paths):
            self._inputs.report("Following your imports", done, len(paths))
            file, summary = self._own.files[path], self._summaries[path]
            self.files[path].failures = [*linker.link_file(file, summary, path in dispensable)]

    def follow(
        self, follower: Follower, trail: CodeTrail, patches: Patches, whole_limit: bool = True
    ) -> None:
        """Follow the calls, and drop the import failures that some code patches away.

        Without `whole_limit`, these files get only their share of the limit on followed functions.
        """
        for path in self._summaries:
            file = self.files[path]
            file.failures = [each for each in file.failures if not patches.restores(each.failure)]
        paths = [path for path in self._in_order() if self._summaries[path]]
        if not paths or follower.modules.importer.is_python2:
            return
        share = 1 if whole_limit else len(paths) / len(self.files)
        found = follow_files(follower, paths, trail, self._inputs.report, share)
        unparsed = {module.spec.path for module in follower.modules.unparsed}
        given_up = {module.spec.path for module in follower.given_up}
        for path in paths:
            file, shown = self.files[path], self._own.files[path].shown
            file.faults = [each for each in found.pop(path, ()) if is_reportable(each, patches)]
            if path in unparsed:
                reason = "its calls were not followed: compat's own Python cannot parse it"
                file.not_checked.append(NotChecked(shown, reason))
            elif path in given_up:
                reason = "some of its calls are too involved to follow"
                file.not_checked.append(NotChecked(shown, reason))
        # A path can also begin in a file that these import, in a function that is only assumed.
        others = (each for faults in found.values() for each in faults)
        self.files[paths[0]].faults += (each for each in others if is_reportable(each, patches))

    def first(self) -> OwnFile | None:
        """The file that was read first."""
        return next((self._own.files[path] for path in self._summaries), None)

    def _in_order(self) -> list[str]:
        return [path for path in self._own.files if path in self._summaries]


def listings_of(folders: Iterable[str], contents: Contents) -> dict[str, frozenset[str]]:
    """The names in each folder that an import or a native file could come to rest on."""
    return {
        folder: frozenset(
            name
            for name, is_folder in contents.disk.listing(folder).items()
            if name != "__pycache__"
            if is_folder
            or name.lower().endswith((".py", ".pyi", ".pyx", ".ipynb"))
            or is_native(name)
        )
        for folder in folders
    }
