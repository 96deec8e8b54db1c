"""Keep credentials out of what is printed. A URL can hold one in its user, path or query."""

from __future__ import annotations

import re

HIDDEN = "***"
_HOST = r"(?:localhost|[\w-]{1,63}(?:\.[\w-]{1,63}){1,9}|\[[\w:.%]{1,60}\])(?::\d{1,5})?"
# People leave `/`, `@` and spaces in a password unescaped. But in `host/repo@tag` there is no user.
_USER = re.compile(
    rf"""(?<=://)(?:
        (?!{_HOST}(?:[/?\#\s]|$)|/)(?:[^\s:/@]{{0,200}}:(?!\d+[/\s])[^@\n]{{0,200}}?)?\S{{0,4000}}@
    )""",
    re.VERBOSE,
)
_AFTER_HOST = re.compile(r"(?<!file)(://[^\s/?'\"]*)([^\s?'\"]*)(?:\?[^\s'\"]*)?")
_FILE = re.compile(r".*\.(?:whl|zip|tgz|gz|bz2|xz|conda|html?|txt|json|git(?:@.*)?)")
_WORD = re.compile(
    r"[a-z]{0,20}\d{0,6}[a-z]{0,3}\d?|(?:[A-Z][a-z]{1,14}){1,3}[A-Z]{0,3}\d?|[A-Z]{1,6}"
)


def without_user(text: str) -> str:
    """Text without the user and password of any URL in it."""
    return _USER.sub("", text)


def redact(text: str) -> str:
    """Text whose URLs have no user, password or query, and no folder that could be a token."""
    if "://" not in text:
        return text
    return _AFTER_HOST.sub(lambda url: url[1] + _public_path(url[2]), without_user(text))


def shown_url(url: str) -> str:
    """An index's URL with its host and its last part alone, whatever its password holds."""
    scheme, _, rest = url.partition("://")
    if not re.fullmatch(_HOST, rest.partition("/")[0]):
        rest = rest.rpartition("@")[2]
    host, *folders = re.split("[?#]", rest)[0].rstrip("/").split("/")
    if len(folders) > 1 and folders[:-1] != ["simple"]:
        folders[:-1] = [HIDDEN]
    return redact("/".join((f"{scheme}://{host}", *folders)))


def _public_path(path: str) -> str:
    folders = path.split("/")
    # Whatever leads to a private index may be its token, as may what follows conda's `/t/`.
    index = folders.index("simple") if "simple" in folders else 0
    return "/".join(
        HIDDEN if name and (at < index or folders[at - 1] == "t" or not _is_plain(name)) else name
        for at, name in enumerate(folders)
    )


def _is_plain(name: str) -> bool:
    """Whether a part of a path is a file's name, or made of words and short numbers."""
    name = name.partition("#")[0].rstrip(".,:;)")
    return bool(_FILE.fullmatch(name)) or all(map(_WORD.fullmatch, re.split(r"[\W_]+", name)))
