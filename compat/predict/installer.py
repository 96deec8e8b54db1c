"""What the installer of one file is told: by the file, and by the user's own settings."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from compat.catalog.vendor import VendorIndexes
from compat.index.choosing import ResolverSettings
from compat.index.options import label_of
from compat.index.settings import IndexSettings, with_credentials
from compat.inputs.formats.pyproject import add_local_project
from compat.inputs.formats.requirements import read_requirements
from compat.inputs.manifest import NEVER, Manifest
from compat.knowledge.matrix import Matrix
from compat.model.errors import CompatError
from compat.model.secrets import redact
from compat.model.target import NotChecked, Target
from compat.text import read_document


@dataclass(frozen=True)
class InstallerSettings:
    """Where the installer would look, and how it would choose."""

    indexes: IndexSettings  # Vendors' among them.
    resolver: ResolverSettings
    main_index: str | None  # The one that stands in for a vendor's, where that is the main one.

    @classmethod
    def of(cls, manifest: Manifest) -> InstallerSettings:
        """The file's own options over the user's. Poetry and Pipenv have no use for uv's."""
        options, folder = manifest.indexes, os.path.dirname(manifest.documents[0].name)
        if manifest.kind == "lock":  # It has chosen its builds already.
            users = _without_vendors(IndexSettings.discover(project=folder), None)
        else:
            users = IndexSettings.discover(project=folder, own=options.uv)
        indexes = users.with_options(
            index_url=options.default and signed(options.default, manifest),
            extra_index_urls=(signed(url, manifest) for url in options.extra),
            find_links=options.find_links,
            trusted_hosts=options.trusted_hosts,
            no_index=options.disabled,
        )
        fallbacks = tuple(signed(url, manifest) for url in options.fallback)
        resolver = ResolverSettings()
        if manifest.kind != "lock" and manifest.installer in ("", "uv"):
            resolver = ResolverSettings.discover(
                None, folder, options.uv, pip=not manifest.installer
            )
        main = None if label_of(users.index_url) else users.index_url
        return cls(replace(indexes, fallback_index_urls=fallbacks), resolver, main)

    @property
    def general(self) -> IndexSettings:
        """The indexes less the vendors', whose builds the matrix describes."""
        return _without_vendors(self.indexes, self.main_index)

    def for_planning(self, manifest: Manifest) -> IndexSettings:
        """The general indexes, and the private one of each package that the file gives one."""
        private = (e for e in manifest.entries if e.index and not label_of(e.index))
        own = {entry.name: signed(entry.index, manifest) for entry in private}
        return replace(self.general, own_index_urls=tuple(own.items()))

    @property
    def sole_vendor(self) -> str | None:
        """The vendor's index that everything has to come from, if there is no other index."""
        only = self.indexes.index_url
        others = (url for url in self.indexes.urls if url != only and url.startswith("http"))
        return only if label_of(only) and not any(others) else None

    def vendors(self, target: Target, matrix: Matrix) -> VendorIndexes:
        return VendorIndexes(self.indexes, self.resolver.torch_backend, target, matrix)


def _without_vendors(settings: IndexSettings, main_index: str | None) -> IndexSettings:
    """The settings with no vendor's index. Where one is the main index, `main_index` is."""

    def general(urls: Iterable[str]) -> tuple[str, ...]:
        return tuple(url for url in urls if not label_of(url))

    return replace(
        settings,
        index_url=main_index if label_of(settings.index_url) else settings.index_url,
        first_index_urls=general(settings.first_index_urls),
        extra_index_urls=general(settings.extra_index_urls),
        fallback_index_urls=general(settings.fallback_index_urls),
        find_links=general(settings.find_links),
    )


def signed(url: str, manifest: Manifest) -> str:
    """An index of the file, with the credentials that the installer has for its name."""
    prefix = "POETRY_HTTP_BASIC" if manifest.installer == "poetry" else "UV_INDEX"
    return with_credentials(url, prefix, manifest.indexes.names.get(url, ""))


def outside_lines(settings: ResolverSettings) -> Manifest:
    """The constraints, overrides and exclusions that the user's settings add to every install."""
    lines = Manifest("requirements", [])
    for paths, changes in (
        (settings.constraint_files, {}),
        (settings.override_files, {"overrides": True}),
        (settings.exclude_files, {"overrides": True, "marker": NEVER}),
    ):
        for path in paths:
            try:
                found = read_requirements(read_document(path), add_local_project).entries
            except CompatError as error:
                reason = f"a file that the installer's settings name cannot be read: {error}"
                lines.unknown.append(NotChecked("constraints", redact(reason), needed=True))
            else:
                changed: dict[str, Any] = {"constraint_only": True, "outside": True, **changes}
                lines.entries += (replace(entry, **changed) for entry in found)
    return lines


def installer_settings(
    manifest: Manifest | None, target: Target
) -> tuple[IndexSettings, ResolverSettings]:
    """Where the installer of a file, or else of an environment, looks and how it chooses."""
    if manifest:
        installer = InstallerSettings.of(manifest)
        return installer.for_planning(manifest), installer.resolver
    prefix = target.interpreter.prefix if target.interpreter else None
    return IndexSettings.discover(prefix), ResolverSettings.discover(prefix)
