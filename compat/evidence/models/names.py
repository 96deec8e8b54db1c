"""Look for the modules and names that a saved model imports in a target's files."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from packaging.specifiers import SpecifierSet

from compat.evidence.imports.activation import Activation
from compat.evidence.imports.failures import Failures, ImportFailure
from compat.evidence.imports.findings import import_constraints, listed, provider_term
from compat.evidence.imports.linker import Linker
from compat.evidence.imports.reach import ReachedFailure
from compat.evidence.imports.values import Module
from compat.evidence.models.files import SavedModel
from compat.evidence.models.versions import about, saved_with
from compat.knowledge.matrix import Matrix
from compat.model.constraint import Constraint, PackageTerm
from compat.model.graph import DependencyGraph
from compat.model.modules import is_native
from compat.model.release import Location
from compat.model.remedy import Remedy
from compat.model.target import NotChecked, Target
from compat.symbols.finder import Spec
from compat.symbols.lookup import Symbols
from compat.symbols.native_names import contains

_SCRIPTED = "__torch__"  # TorchScript's own classes, whose code is in the file.


class ModelImports:
    def __init__(self, target: Target, matrix: Matrix, symbols: Symbols) -> None:
        self._target, self._matrix, self._symbols = target, matrix, symbols
        self._linker = Linker(target, matrix, symbols)
        self.not_checked: list[NotChecked] = []

    def constraints(self, model: SavedModel) -> Iterator[Constraint]:
        direct: dict[str, list[ImportFailure]] = {}
        further: list[ReachedFailure] = []
        own = []
        for module, name in model.pickled.imports:
            if not all(map(str.isidentifier, module.split("."))) or module.startswith(_SCRIPTED):
                continue
            for failure, chain in list(self._failures(module, name).items())[:1]:
                if failure.path:
                    place = Location(model.path, 1)
                    further.append(
                        ReachedFailure(failure, "error", model.path, chain, location=place)
                    )
                elif failure.kind != "absent" or self._matrix.knows_provider(module):
                    direct.setdefault(str(failure.provider), []).append(failure)
                elif (moved := self._misnamed(model, module)) is None:
                    own.append(f"{module}.{name}")
                elif moved:
                    direct.setdefault(moved, []).append(failure._replace(kind="module"))
            if module == "__main__":
                own.append(f"{module}.{name}")
        yield from (self._lacking(model, provider, each) for provider, each in direct.items())
        contents, graph = self._symbols.contents, DependencyGraph(self._target)
        yield from import_constraints(further, self._target, contents, graph)
        yield from self._weights_only(model)
        if own:
            reason = (
                f"it needs {listed(own)}, which no installed package has; your code must supply it"
            )
            self.not_checked.append(NotChecked(model.path, reason))

    def _failures(self, module: str, name: str) -> Failures:
        frame = Activation(Module(Spec("__main__", "opaque")), ({},))
        found = self._linker.import_module(frame, module, 0)
        if not frame.failures:
            self._linker.evaluate.attribute(frame, found, name.partition(".")[0], 0)
        return frame.failures

    def _misnamed(self, model: SavedModel, module: str) -> str | None:
        """Whose extension module was compiled under that short name; empty if it still is."""
        contents = self._symbols.contents
        specs = (
            self._symbols.finder.find(each.partition(".")[0]) for each, _ in model.pickled.imports
        )
        for owner in {spec.owner for spec in specs if spec and spec.owner}:
            for relative, path in contents.files.get(owner, {}).items():
                if os.path.basename(path).startswith(f"{module}.") and is_native(path):
                    full = relative.partition(".")[0].replace("/", ".")
                    return owner if contains(path, f"{full}\0", contents.disk) else ""
        return None

    def _lacking(
        self, model: SavedModel, provider: str, failures: Sequence[ImportFailure]
    ) -> Constraint:
        first, missing = failures[0], tuple(dict.fromkeys(failure.what for failure in failures))
        is_there = provider == "python" or provider in self._target.packages
        lack = f"{{{provider}}} does not have" if is_there else "is not installed"
        slug = "missing-name" if first.kind == "name" else "missing-module"
        term = provider_term(provider, first.fits, self._target)
        found = about(model, slug, "error", term, f"needs {listed(missing)}, which {lack}")
        if version := saved_with(model, self._matrix).get(provider):
            remedy = Remedy.of(provider, f"=={version}", text="which saved it")
            release = self._target.packages.get(provider)
            if release and release.version and release.version != version:
                # No other release is known to load it, so a plan goes to the one that saved it.
                beyond = SpecifierSet(
                    f"{'>' if release.version > version else '<'}{version.public}"
                )
                found = replace(found, terms=(PackageTerm((provider,), beyond),))
            return replace(found, remedies=(remedy,))
        advice = f"a release of {provider} that has {missing[0]}; `compat fix --model` finds one"
        return replace(
            found, missing=missing, advice=(advice,) if is_there and not first.fits else ()
        )

    def _weights_only(self, model: SavedModel) -> Iterator[Constraint]:
        """What `torch.load` refuses by default, going by the installed torch's own list."""
        finder, disk = self._symbols.finder, self._symbols.contents.disk
        loader, lister = map(finder.find, ("torch.serialization", "torch._weights_only_unpickler"))
        if not (model.format == "torch" and loader and lister and loader.owner):
            return
        if b"def _default_to_weights_only" not in (disk.read(loader.path) or b""):
            return
        allowed = (disk.read(lister.path) or b"").decode(errors="replace")
        imports = model.pickled.imports
        refused = [
            f"{module}.{name}"
            for module, name in imports
            if module != "torch" and not re.search(rf"\b{re.escape(name)}\b", allowed)
            if not (module.startswith("torch.") and name.startswith("_rebuild"))
        ]
        if refused and not any(module.startswith(_SCRIPTED) for module, _ in imports):
            term = PackageTerm.exactly(self._target.packages[loader.owner])
            loads = f"torch.load in {{{loader.owner}}}"
            claim = f"holds {listed(refused)}, which {loads} refuses by default"
            advice = (
                "torch.load(..., weights_only=False), if you trust the file",
                "save only the state_dict",
            )
            yield replace(about(model, "weights-only", "warning", term, claim), advice=advice)
