import pytest

from compat.patterns import lenient, may_backtrack


@pytest.mark.parametrize(
    ("pattern", "text", "found"),
    [
        ("has no attribute `__all__`", "has no\n   attribute all", True),
        ("(numpy_core|other) failed", "numpycore\nfailed", True),
        ("(?<=a b)c d", "a bc\nd", True),
        ("a[_ ]b", "ab", False),
        ("a_+b", "ab", False),
    ],
)
def test_a_lenient_pattern_survives_wrapping_and_markdown(pattern, text, found):
    assert bool(lenient(pattern).search(text)) == found


@pytest.mark.parametrize(
    ("pattern", "costly"),
    [
        (r"(\d+)\.(\d+)", False),
        (r"(\d+)(\.\d+)*", False),
        (r"[*+|]+\(x\)*", False),
        (r"(a+)+$", True),
        (r"(a|aa)*b", True),
        (r"a*" * 9, True),
    ],
)
def test_only_patterns_that_can_backtrack_are_costly(pattern, costly):
    assert may_backtrack(pattern) == costly
