"""Objects whose class is known only from an annotation, which Python does not enforce."""

from pathlib import Path

import pytest

LIB = """
    class Tokenizer:
        def pad(self): pass

    class Array:
        def mean(self): pass

    class Refusing:
        def __init__(self):
            raise OSError("use load()")

    class Auto(Refusing):
        @classmethod
        def load(cls): return eval("Tokenizer")()

    class Loader:
        @staticmethod
        def load(): return eval("Tokenizer")()

    def array() -> Array: return eval("Array")()
"""


@pytest.fixture
def severities(install, check):
    install("lib", LIB)
    install("app", "import lib\ndef train(tokenizer): tokenizer.pad()", ["lib"])

    def run(code):
        Path("main.py").write_text(f"import typing, app, lib\n{code}\n")
        return [finding.severity for finding in check(code=["main.py"]).findings]

    return run


@pytest.mark.parametrize("factory", ["Auto", "Loader"])
@pytest.mark.parametrize("use", ["made.pad()", "app.train(made)"])
def test_a_factory_stands_for_what_it_makes(severities, factory, use):
    assert severities(f"def use(made: lib.{factory}):\n    {use}") == []


def test_a_factory_s_own_members_are_still_checked(severities):
    assert severities("lib.Auto.from_hub()") == ["error"]


@pytest.mark.parametrize(
    "code",
    [
        "def use(given: lib.Array):\n    given.pad()",
        "def use(given: 'list[lib.Array]'):\n    for each in given:\n        each.pad()",
        "def use(given: lib.Array):\n    app.train(given)",
        "def use(given):\n    typing.cast(lib.Array, given).pad()",
    ],
)
def test_a_member_that_the_annotated_class_lacks_is_a_warning(severities, code):
    assert severities(code) == ["warning"]


@pytest.mark.parametrize(
    "code", ["def use(given: lib.Array):\n    given.pad()\nuse(lib.Array())", "lib.array().pad()"]
)
def test_it_is_an_error_where_more_than_the_user_s_word_names_the_class(severities, code):
    assert severities(code) == ["error"]


def test_an_annotation_in_another_file_counts_in_a_repeat_check_too(install, check):
    install("lib", LIB)
    Path("src").mkdir()
    Path("src/main.py").write_text("import lib\nlib.array().pad()\n")
    found = []
    for parameter in "given", "given: lib.Array":
        Path("src/other.py").write_text(f"import lib\ndef use({parameter}): pass\n")
        found += [finding.severity for finding in check(code=["src"]).findings]
    assert found == ["error", "warning"]
