"""The build (`+cu118`) that the index settings select, as the matrix knows them."""

from __future__ import annotations

from collections.abc import Sequence

from packaging.version import Version

from compat.catalog.builds import tagged_versions, vendor_rows
from compat.index.options import is_page, label_of
from compat.index.settings import IndexSettings
from compat.knowledge.matrix import Matrix
from compat.knowledge.rows import BuildRow
from compat.model.target import Target
from compat.model.versions import parse_version


class VendorIndexes:
    """The builds that the matrix knows to be on the indexes that are named.

    `own_index` is the index that the file gives for one package alone, if any.
    """

    def __init__(
        self, settings: IndexSettings, torch_backend: str, target: Target, matrix: Matrix
    ) -> None:
        self._settings, self._target, self._matrix = settings, target, matrix
        first, pooled = (
            settings.first_index_urls,
            (*settings.extra_index_urls, *settings.find_links),
        )
        if settings.strategy == "unsafe-best-match":
            first, pooled = (), (*first, *pooled)
        labels = (torch_backend, *map(label_of, (*first, settings.index_url)))
        self._exclusive = [*filter(None, labels)]
        self._pooled = [*filter(None, map(label_of, pooled))]

    def may_serve(self, own_index: str) -> bool:
        """Whether some vendor's index is in play, which may have what no other has."""
        return bool(self._only_from(own_index) or self._pooled)

    def build(
        self, name: str, version: Version, own_index: str, implied: Sequence[str] = ()
    ) -> Version:
        """The build that an installer takes. A tagged one sorts above the untagged one.

        `implied` are the labels of a file's pins, whose index must be in use though none is named.
        """
        labels = self._only_from(own_index) or self._pooled or implied
        if version.local or not labels:
            return version
        served = tagged_versions(version, self._rows(name))
        # It is this build or none at all; or a pin shows that the index serves this series.
        only = [label for label in self._only_from(own_index) if self._is_gap(name, version, label)]
        shown = {*labels} & {*implied} if self._is_on_label_indexes(name) else ()
        served += filter(None, (parse_version(f"{version}+{label}") for label in (*only, *shown)))
        return max((build for build in served if build.local in labels), default=version)

    def _is_gap(self, name: str, version: Version, label: str) -> bool:
        """Whether a vendor may serve a build that the matrix does not list.

        It does not where the label was first or last seen several releases away.
        """
        if not self._is_on_label_indexes(name):
            return False
        own, every, seen = version.release[:2], self._series(name), self._series(name, label)
        if not seen:
            is_tabled = any(label in row.variants for row in self._matrix.rows(name))
            return not is_tabled or own >= max(every, default=own)
        between = [each for each in every if own < each < seen[0] or seen[-1] < each < own]
        return not between

    def _series(self, name: str, label: str = "") -> list[tuple[int, ...]]:
        """The minor releases that have tagged builds, or builds with that label, in order."""

        def find() -> list[tuple[int, ...]]:
            rows = [row for row in self._rows(name) if not label or label in row.variants]
            published = (each.version for each in self._matrix.releases(name))
            return sorted({v.release[:2] for v in published if tagged_versions(v, rows)})

        return self._matrix.remember("series", f"{name} {label} {self._target.platform}", find)

    def _is_on_label_indexes(self, name: str) -> bool:
        """Whether its builds are on the indexes that are named after their labels."""
        return any(not is_page(row.facts["index"]) for row in self._rows(name))

    def is_confined(self, name: str, own_index: str) -> bool:
        """Whether the package must come from a vendor's index, and so has no untagged build."""
        labels = self._only_from(own_index)
        return any(label in row.variants for label in labels for row in self._rows(name))

    def is_unknown(self, name: str, version: Version, own_index: str) -> bool:
        """Whether an untagged version may stand for some tagged build that cannot be told."""
        if version.local:
            return False
        pages = (url for url in self._settings.find_links if "://" in url and not label_of(url))
        elsewhere = self._only_from(own_index) or any(pages)
        elsewhere = elsewhere or any(self._is_gap(name, version, label) for label in self._pooled)
        return bool(elsewhere and self._rows(name)) or self._has_named_index(name, own_index)

    def _has_named_index(self, name: str, own_index: str) -> bool:
        """Whether an index is named after the package, and so serves other binaries of it."""
        settings, family = self._settings, self._matrix.family(name)
        urls = (*(url for url in settings.urls if url not in settings.find_links), own_index)
        named = any(url and not label_of(url) and family in url.lower() for url in urls)
        return named and any("accelerator" in row.facts for row in self._matrix.rows(name))

    def _only_from(self, own_index: str) -> list[str]:
        return [*filter(None, [label_of(own_index)])] if own_index else self._exclusive[:1]

    def _rows(self, name: str) -> list[BuildRow]:
        return vendor_rows(name, self._target, self._matrix)
