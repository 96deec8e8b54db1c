import random

import pytest
from packaging.version import Version

from compat.model.release import Release
from compat.model.requirements import active_requirements
from compat.model.target import Target
from compat.model.versions import parse_requirement, parse_specifier, parse_version


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1.26.4", "1.26.4"),
        ("2.0.0beta1", "2.0.0b1"),
        ("0.23ubuntu1", "0.23+ubuntu1"),
        ("2011k", "2011+k"),
        ("1.1build1~x", "1.1+build1.x"),
        ("latest", "None"),
        ("9" * 5000, "None"),
    ],
)
def test_old_versions(text, expected):
    assert str(parse_version(text)) == expected


@pytest.mark.parametrize(
    ("text", "inside", "outside"),
    [
        (">=3.6.*", "3.7", "3.5"),
        (">=2.7, !=3.0.*, !=3.1*", "3.6", "3.1.2"),
        (">= '3.6'", "3.6", "2.7"),
        (">=1.0<2", "1.5", "2.0"),
        ("~=3", "3.9", "2.7"),
    ],
)
def test_old_ranges(text, inside, outside):
    assert inside in parse_specifier(text)
    assert outside not in parse_specifier(text)


def test_old_requirement_keeps_its_extras_and_marker():
    requirement = parse_requirement("pytz[x] (>=2011k) ; python_version < '3'")
    assert str(requirement) == 'pytz[x]>=2011; python_version < "3"'


@pytest.mark.parametrize("text", ["", "numpy >> 1", "a ; nonsense", "a ; " + "(" * 3000])
def test_what_cannot_be_repaired_is_none(text):
    assert parse_requirement(text) is None


def test_whatever_is_parsed_parses_again_to_itself():
    rng = random.Random(1)
    pieces = [*"0123.*+-_!,;()[]<>=~ a'", "==", ">=", "rc", "dev", "post", "pkg", "\u0663", "\n"]
    parsed = 0
    for _ in range(6000):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 9)))
        for parse in (parse_version, parse_specifier, parse_requirement):
            if (value := parse(text)) is not None:
                parsed += 1
                assert parse(str(value)) == value, text
    assert parsed > 500


@pytest.mark.parametrize(
    ("marker", "applies"),
    [
        ('python_version < "3.12" or extra == "x"', True),
        ('(python_version < "3.12" or os_name == "nt") and extra == "x"', False),
        ('extra == "x" or extra == "y"', False),
    ],
)
def test_a_requirement_may_apply_without_its_extra(marker, applies):
    release = Release("a", Version("1"), requires=(f"b; {marker}",))
    assert (
        bool(active_requirements(release, Target("", Version("3.11"), "linux-x86_64"))) == applies
    )
