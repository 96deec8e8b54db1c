"""What the wheels of the pins, and their dates, add to a traceback."""

import pytest

from compat import explain_log
from tests.conftest import QUOTE
from tests.index.fake_index import index  # noqa: F401

MAIN = "main.py::go()"
OLD = """
class Client:
    def __init__(self, url=None, proxies=None): ...
    def search(self): ...
class Base:
    def run(self): ...
"""
NEW = """
import abc
class Client:
    def __init__(self, url=None): ...
class Label: ...
class Base(abc.ABC):
    @abc.abstractmethod
    def close(self): ...
"""
APP = """
import net
from net import Base
class Wrapper(net.Client):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
class Plugin(Base): ...
def go(thing):
    thing.search()
"""


@pytest.fixture
def read(index, tmp_path, traceback):  # noqa: F811
    """`app` is of the time of net-lib 1.0, whose module has another name."""
    for version, source, day in (("1.0", OLD, "2022"), ("1.1", OLD, "2023"), ("2.0", NEW, "2024")):
        index.add("net-lib", version, files={"net/__init__.py": source}, day=f"{day}-01-01")
    index.add("the-app", "1.0", ["net-lib"], {"app/__init__.py": APP}, day="2022-02-01")

    def run(*frames, error, net="2.0", **options):
        (tmp_path / "r.txt").write_text(f"the-app==1.0\nnet-lib=={net}\n")
        log = traceback(*frames, error=error)
        return explain_log(log, tmp_path / "r.txt", python_version="3.11", **options)

    return run


def first(explanation):
    finding = explanation.findings[0]
    return list(finding.subjects), finding.ways_out[0]


@pytest.mark.parametrize(
    ("line", "error"),
    [
        (
            "__init__:super().__init__(**kwargs)",
            "TypeError: Client.__init__() got an unexpected keyword argument 'proxies'",
        ),
        ("go:thing.search()", "AttributeError: 'Client' object has no attribute 'search'"),
        ("go:thing.search()", "AttributeError: 'Wrapper' object has no attribute 'search'"),
        (
            "go:Plugin()",
            "TypeError: Can't instantiate abstract class Plugin with abstract method close",
        ),
    ],
    ids=["keyword", "member", "inherited member", "abstract method"],
)
def test_the_provider_and_its_last_good_release_are_read_from_wheels(read, line, error):
    frames = (MAIN, "~/app/__init__.py:go:Wrapper(url)", f"~/app/__init__.py:{line}")
    assert first(read(*frames, error=error)) == (["the-app", "net-lib"], "net-lib<=1.1")


def test_own_code_is_blamed_on_versions_only_if_another_release_has_the_name(read):
    error = "AttributeError: 'Client' object has no attribute '{}'"
    assert first(read("main.py::c.search()", error=error.format("search"))) == (
        ["net-lib"],
        "net-lib<=1.1",
    )
    assert not read("main.py::c.serch()", error=error.format("serch")).findings


def test_a_plug_in_that_lacks_what_its_framework_calls_is_the_consumer(read):
    error = "AttributeError: 'Plugin' object has no attribute 'flush'"
    finding = read(MAIN, "~/net/__init__.py:run:self.flush()", error=error).findings[0]
    assert finding.subjects == ("the-app", "net-lib")
    assert finding.message.startswith("net-lib 2.0 uses Plugin.flush, which the-app 1.0")


BETWEEN = (MAIN, "~/app/__init__.py:go:thing.search()", "~/net/__init__.py:run:raise ValueError(x)")


def test_a_failure_between_distant_releases_is_possibly_versions(read):
    explanation = read(*BETWEEN, error="ValueError: too long")
    assert first(explanation) == (["the-app", "net-lib"], "net-lib<=1.0")
    assert explanation.findings[0].severity == "warning"
    assert explanation.command.endswith(f"r.txt --run {QUOTE}python main.py{QUOTE}")


def test_between_releases_of_one_time_it_is_unknown_and_not_ruled_out(read):
    explanation = read(*BETWEEN, error="ValueError: too long", net="1.0")
    assert (explanation.findings, explanation.diagnosis.verdict.kind) == ((), "unknown")
    assert "--run" in explanation.command


def test_a_known_other_cause_outranks_the_dates(read):
    explanation = read(*BETWEEN, error="FileNotFoundError: [Errno 2] No such file: 'a.csv'")
    assert (explanation.diagnosis.verdict.kind, explanation.command) == ("other-cause", None)


def test_a_class_in_the_message_names_its_package(read):
    explanation = read(*BETWEEN[:2], error="TypeError: cannot add a Label and 1")
    assert explanation.findings[0].subjects == ("the-app", "net-lib")


def test_offline_nothing_is_fetched(read, index):  # noqa: F811
    read(*BETWEEN, error="ValueError: too long", offline=True)
    assert index.asked == []


def test_a_checkout_of_a_package_is_not_called_your_code(read):
    explanation = read(MAIN, "/opt/layer/app/__init__.py:go:x[0]", error="KeyError: 0", net="1.0")
    assert explanation.diagnosis.verdict.reason.startswith("the-app 1.0 raised it")
