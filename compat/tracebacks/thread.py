"""Tell what the reporter wrote from what others answered."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

_USER = r"[*_@\[#> -]{0,8}(?P<user>[A-Za-z0-9][\w-]{0,38})(?:\[bot\])?[*_\]]{0,3}"
_ROLE = r"(?: \(?(?:[Aa]uthor|[Cc]ontributor|[Mm]ember|[Cc]ollaborator|[Oo]wner)\)?)?"
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}"
_DATE = rf"(?:{_MONTH} \d|\d\d? {_MONTH}|\d{{4}}-\d\d|\w{{1,5}} \w{{3,7}} ago|yesterday|last \w)"
_HEADERS = tuple(
    re.compile(pattern)
    for pattern in (
        rf"{_USER}{_ROLE} (?:commented|replied|answered|wrote|said)(?:\W{{0,4}}$| (?:on )?{_DATE})",
        rf"{_USER} (?P<opens>opened|asked) (?:this issue|(?:on )?{_DATE})",
        rf"{_USER} [\u00b7|-] (?:comment|(?P<opens>description)) [\u00b7|-] ",
        rf"{_USER}{_ROLE},? (?:on |\(){_DATE}.{{0,30}}$",
        rf"\W{{0,8}}(?:Comment|Reply|Answer)(?: #?\d+)?,? (?:by|from) {_USER}",
        rf"On {_DATE}.{{0,60}}, {_USER}.{{0,80}} wrote:$",
        rf"author: +{_USER}$",  # `gh issue view --comments`
        r"\*\*@?(?P<user>[A-Za-z0-9][\w-]{0,38})(?::\*\*|\*\*:) +(?i:same|me too|works)",
        r"@(?P<user>[A-Za-z0-9][\w-]{0,38}):",
        r"[#*=\- ]{2,8}(?i:comment|reply|answer) ?#?\d{0,4}[#*=:\- ]{0,8}$",
    )
)
_OPENED_BELOW = re.compile(rf"opened (?:this issue )?(?:on )?{_DATE}")
# Where a paste has lost its headers, this is how someone else joins in.
_JOINS_IN = re.compile(
    r"\W{0,4}(?:\+1\b|me too|same (?:here|issue|problem|error)|(?:it |this )?works (?:fine )?for me"
    r"|i(?:'m| am)? (?:also )?(?:have|having|get|getting|see|seeing|hit) the same)",
    re.IGNORECASE,
)
_TROUBLE = re.compile(r"Error|Traceback|Illegal instruction")
_LONGEST_HEADER = 200


@dataclass
class _Post:
    author: str | None
    opens: bool = False
    lines: list[str] = field(default_factory=list)


def reporters_posts(text: str) -> list[str]:
    """The reporter's posts, the opening one first. Text that is no thread is one post."""
    preamble, *posts = _posts(text)
    if not posts:
        return [text]
    opening = next((post for post in posts if post.opens), None)
    if opening is None and sum(bool(line.strip()) for line in preamble.lines) <= 1:
        opening = posts[0]  # What came before it was only a title.
    own = [post for post in posts if opening and post.author and post.author == opening.author]
    first = preamble.lines + (opening.lines if opening else [])
    later = (
        [line for line in post.lines if not line.lstrip().startswith(">")]
        for post in own
        if post is not opening
    )
    return ["\n".join(lines) for lines in (first, *later)]


def _posts(text: str) -> list[_Post]:
    posts = [_Post(None)]
    previous, troubled = "", False
    for line in text.split("\n"):
        start = line.strip()[:_LONGEST_HEADER]
        quoted = start.startswith(">")
        header = None if quoted else next(filter(None, (h.match(start) for h in _HEADERS)), None)
        if _OPENED_BELOW.match(start):
            posts.append(_Post(previous.lstrip("@"), opens=True))
        elif header:
            named = header.groupdict()
            posts.append(_Post(named.get("user"), bool(named.get("opens"))))
        elif troubled and posts[-1].author is None and _JOINS_IN.match(start):
            posts.append(_Post(None))
        posts[-1].lines.append(line)
        troubled = troubled or bool(_TROUBLE.search(line))
        previous = start or previous
    return posts
