"""Choose the index that each of a file's packages comes from."""

from __future__ import annotations

from dataclasses import replace

from compat.index.client import Index
from compat.index.errors import IndexUnavailable, Unreachable
from compat.index.listing import Listing
from compat.index.options import label_of
from compat.inputs.manifest import Entry, Manifest
from compat.model.target import NotChecked
from compat.predict.installer import InstallerSettings, signed


class PackageIndexes:
    """The index for each of a file's packages."""

    def __init__(
        self, manifest: Manifest, installer: InstallerSettings, exclude_newer: str | None
    ) -> None:
        self._manifest, self._exclude_newer = manifest, exclude_newer
        self.installer, self._settings = installer, installer.general
        self._indexes: dict[object, Index] = {}
        self._vendor = Index(replace(installer.indexes, retries=1), exclude_newer=exclude_newer)
        self.unasked: dict[str, NotChecked] = {}  # The indexes that were done without, by URL.

    def index_for(self, entry: Entry | None) -> Index:
        is_private = entry and entry.index and not label_of(entry.index)
        # That index alone, as in uv and Poetry.
        own = ((entry.name, signed(entry.index, self._manifest)),) if entry and is_private else ()
        if own not in self._indexes:
            settings = replace(self._settings, own_index_urls=own) if own else self._settings
            self._indexes[own] = Index(
                settings, exclude_newer=self._exclude_newer, passed_over=self._pass_over
            )
        return self._indexes[own]

    def _pass_over(self, url: str, error: IndexUnavailable) -> bool:
        """Go on without an extra index, as pip does. What it has is then unknown."""
        is_extra = url in (*self._settings.extra_index_urls, *self._settings.find_links)
        if is_extra:
            reason = f"an index was left out, and it may change what is installed: {error}"
            self.unasked.setdefault(url, NotChecked("an index", reason, needed=True))
        return is_extra

    @property
    def vendor_answers(self) -> bool:
        """Whether a vendor's index is the only one, and has not failed."""
        return self.installer.sole_vendor not in (None, *self.unasked)

    def listing(self, name: str, entry: Entry | None) -> Listing:
        """A project's releases. Where a vendor's index is the only one, just those that it has."""
        url = self.installer.sole_vendor
        if not url or url in self.unasked or (entry and (entry.url or entry.index)):
            return self.index_for(entry).listing(name)
        try:
            return self._vendor.listing(name)
        except Unreachable as error:
            reason = f"it is assumed to have the known builds and every other package: {error}"
            self.unasked.setdefault(url, NotChecked("the vendor's index", reason))
            return self.index_for(entry).listing(name)

    def close(self) -> None:
        for index in (self._vendor, *self._indexes.values()):
            index.close()
