"""Tell uv, Poetry, PDM or Pipenv which index serves a package's build."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import tomlkit

from compat.index.options import is_page, label_of
from compat.inputs.editing.edits import Edits
from compat.inputs.formats.poetry import poetry_sections
from compat.inputs.structured import listed, string, table, tables
from compat.model.versions import normalize_name


def set_project_indexes(top: Any, edits: Edits) -> None:
    setter = {"uv": _for_uv, "poetry": _for_poetry, "pdm": _for_pdm}.get(edits.tool)
    for name, url in edits.indexes.items():
        if setter:
            setter(top, name, url, edits)


def set_pipfile_indexes(top: Any, edits: Edits) -> None:
    for name, url in edits.indexes.items():
        source = _name_of(_source(top, "source", url, verify_ssl=True)) if url else None
        for section in [top[key] for key in top if table(top, key)]:
            _set_detail(section, name, "index", source)


def within(top: Any, *keys: str) -> Any:
    """The table under those keys, which is made if it is not there."""
    for key in keys:
        if key not in top:
            top[key] = tomlkit.table(is_super_table=key == "tool" or None)
        top = top[key]
    return top


def inline(values: Mapping[str, Any]) -> Any:
    made = tomlkit.inline_table()
    made.update({k: v.unwrap() if hasattr(v, "unwrap") else v for k, v in values.items()})
    return made


def _source(owner: Any, key: str, url: str, **details: Any) -> Any:
    """The table of a vendor's index, or of its mirror, in that list. It is added if need be."""
    sources = tables(owner.get(key))
    for source in sources:
        if (label_of(string(source, "url")) or string(source, "url")) == (label_of(url) or url):
            source.setdefault("name", _new_name(url, sources))
            return source
    new = {"name": _new_name(url, sources), "url": url, **details}
    every = owner.setdefault(key, tomlkit.aot())
    if isinstance(every, tomlkit.items.AoT):
        is_apart = not every or every[-1].as_string().endswith("\n\n")
        added: Any = tomlkit.item(new)
        every.append(added.add(tomlkit.nl()))
        added.trivia.indent = "" if is_apart else "\n"
    else:
        every.append(inline(new))
    return every[-1]


def _name_of(source: Any) -> str:
    """As plain text: one of tomlkit's items in two places would share its line ending."""
    return str(source["name"].unwrap())


def _new_name(url: str, sources: list[dict[str, Any]]) -> str:
    """`pytorch-cu126`: the vendor, from its host, and the build."""
    host = re.search(
        r"([a-z][a-z0-9]+)\.[a-z]+(?:[:/]|$)", url.partition("://")[2].partition("/")[0]
    )
    last = url.rstrip("/").rpartition("/")[2].removesuffix(".html")
    name = re.sub(r"\W+", "-", f"{host[1] if host else 'vendor'}-{label_of(url) or last}")
    while any(source.get("name") == name for source in sources):
        name += "-2"
    return name


def _key_of(section: Mapping[str, Any], name: str) -> str | None:
    return next((key for key in section if normalize_name(key) == name), None)


def _set_detail(section: Any, name: str, detail: str, value: str | None) -> bool:
    """Set or drop a key of a dependency in a table of them. Whether it is there."""
    key = _key_of(section, name)
    if key is None:
        return False
    if value and isinstance(section[key], str):
        section[key] = inline({"version": section[key]})
    for choice in tables(section[key]):
        if value:
            choice.update({detail: value})
        else:
            choice.pop(detail, None)
    return True


def _for_uv(top: Any, name: str, url: str, edits: Edits) -> None:
    uv = within(top, "tool", "uv")
    indexes = tables(uv.get("index"))
    unused = {string(i, "name") for i in indexes if i.get("url") == edits.left.get(name, "")}
    key = _key_of(table(uv, "sources"), name) or name
    stated = tables(table(uv, "sources").get(key))
    left = [source for source in stated if source.get("index") in unused]
    if not url:
        kept = [inline(source) for source in stated if source not in left]
        if left:
            if kept:
                uv["sources"].update({key: kept})
            else:
                uv["sources"].pop(key)
        return
    flat = {"format": "flat"} if is_page(url) else {}
    index = _name_of(_source(uv, "index", url, **flat, explicit=True))
    for source in left:
        source["index"] = index
    if not left and not any(source.get("index") == index for source in stated):
        new = inline({"index": index, **({"marker": edits.system} if edits.system else {})})
        sources = within(uv, "sources")
        if isinstance(sources.get(key), tomlkit.items.Array):
            sources[key].append(new)
        else:
            sources[key] = [*map(inline, stated), new] if stated else new


def _for_poetry(top: Any, name: str, url: str, edits: Edits) -> None:
    poetry = within(top, "tool", "poetry")
    source = _name_of(_source(poetry, "source", url, priority="explicit")) if url else None
    sections = (table(poetry, *keys) for keys in poetry_sections(poetry))
    if not [s for s in sections if _set_detail(s, name, "source", source)] and source:
        within(poetry, "dependencies")[name] = inline({"source": source})


def _for_pdm(top: Any, name: str, url: str, edits: Edits) -> None:
    pdm = within(top, "tool", "pdm")
    for source in tables(pdm.get("source")):
        if label_of(string(source, "url")) and name in listed(source.get("include_packages")):
            source["include_packages"].remove(name)
    if url:
        kind = {"type": "find_links"} if is_page(url) else {}
        source = _source(pdm, "source", url, **kind, include_packages=[])
        source.setdefault("include_packages", []).append(name)
