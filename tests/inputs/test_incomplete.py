"""An index that fails leaves no verdict, in every command and format."""

import json
from xml.etree import ElementTree

import pytest

import compat
from compat.model.errors import CompatError
from tests.index.fake_index import index as server  # noqa: F401

LINUX = {"python_version": "3.11", "platform": "linux-x86_64"}
FLAGS = ("--python-version", "3.11", "--platform", "linux-x86_64")


@pytest.fixture
def served(server, monkeypatch):  # noqa: F811
    monkeypatch.setenv("PIP_RETRIES", "0")
    server.add("numpy", "2.0.1")
    server.add("pandas", "2.0.3", ["numpy"])
    server.add("app", "1.0")
    return server


@pytest.mark.parametrize("fault", [401, 403, 500, "cut"])
def test_a_failing_index_is_no_pass(served, write, fault):
    served.faults["/simple/"] = [fault] * 50
    report = compat.check(write("r.txt", "pandas==2.0.3"), **LINUX)
    assert (report.outcome, report.ok, report.findings) == ("incomplete", False, ())
    assert compat.fix("r.txt", **LINUX).kind == "undecided"
    with pytest.raises(CompatError, match="cannot fetch"):
        compat.constraints("r.txt", **LINUX)


def test_every_format_gives_the_cause(served, write, run_compat):
    served.login = "user:secret"
    write("r.txt", "pandas==2.0.3")
    out = {}
    for form in "text", "json", "github", "sarif", "junit", "markdown":
        done = run_compat("check", "r.txt", *FLAGS, "--output-format", form)
        assert (done.returncode, "HTTP 401" in done.stdout) == (2, True)
        assert "No problems" not in done.stdout
        out[form] = done.stdout
    assert json.loads(out["json"])["outcome"] == "incomplete"
    assert out["github"].startswith("::error ")
    assert json.loads(out["sarif"])["runs"][0]["invocations"][0]["executionSuccessful"] is False
    assert ElementTree.fromstring(out["junit"])[0].get("errors") == "1"


def test_an_error_that_is_found_all_the_same_wins(served, write, run_compat):
    served.login = "user:secret"
    write("r.txt", "pandas==2.0.3\nnumpy==2.0.1")
    done = run_compat("check", "r.txt", *FLAGS, "--output-format", "json")
    assert (done.returncode, json.loads(done.stdout)["outcome"]) == (1, "failed")


def test_no_baseline_is_written_from_half_a_check(served, write, run_compat, tmp_path):
    served.login = "user:secret"
    done = run_compat("check", write("r.txt", "app"), *FLAGS, "--write-baseline", "known.json")
    assert (done.returncode, (tmp_path / "known.json").exists()) == (2, False)


def test_a_lock_needs_no_index(served, write):
    served.login = "user:secret"
    write("pylock.toml", 'lock-version = "1.0"\n[[packages]]\nname = "app"\nversion = "1.0"')
    assert (compat.check("pylock.toml", quick=True, **LINUX).outcome, served.asked) == (
        "passed",
        [],
    )
    report = compat.check("pylock.toml", **LINUX)
    assert report.outcome == "passed"
    assert any("the files of app were not read" in item.reason for item in report.not_checked)


@pytest.mark.parametrize(
    ("line", "outcome"),
    [("pandas==2.0.3", "failed"), ("app", "incomplete"), ("numpy==9.9", "incomplete")],
)
def test_a_failing_extra_index_is_passed_over_as_pip_does(served, write, line, outcome):
    served.faults["/extra/"] = [503] * 50
    write("r.txt", f"--extra-index-url {served.url.replace('simple', 'extra')}\n{line}")
    report = compat.check("r.txt", **LINUX)
    assert (report.outcome, len(report.gaps)) == (outcome, 1)


def test_a_refusal_of_credentials_is_not_an_absence(served, write):
    served.faults["/extra/"] = [403] * 50
    extra = served.url.replace("simple", "extra")
    assert compat.check(write("a.txt", f"--extra-index-url {extra}\napp"), **LINUX).ok
    signed = extra.replace("://", "://user:expired@")
    assert compat.check(write("b.txt", f"--extra-index-url {signed}\napp"), **LINUX).gaps


def test_a_login_page_is_not_an_empty_listing(served, write):
    served.blobs["private"] = b'<html><form><input type="password"></form></html>'
    (gap,) = compat.check(write("r.txt", "private"), **LINUX).gaps
    assert "log in" in gap.reason


@pytest.mark.parametrize(
    ("table", "variables"),
    [
        ('[[tool.uv.index]]\nname = "my-own"\nurl = "{}"', "UV_INDEX_MY_OWN"),
        (
            '[[tool.uv.index]]\nname = "own"\nurl = "{}"\nexplicit = true\n'
            '[tool.uv.sources]\napp = {{ index = "own" }}',
            "UV_INDEX_OWN",
        ),
        ('[[tool.poetry.source]]\nname = "own"\nurl = "{}"', "POETRY_HTTP_BASIC_OWN"),
    ],
)
def test_credentials_of_a_named_index(served, write, monkeypatch, tmp_path, table, variables):
    served.login = "user:se/cr et"
    monkeypatch.setenv("PIP_INDEX_URL", tmp_path.as_uri())
    write("pyproject.toml", '[project]\ndependencies = ["app"]\n' + table.format(served.url))
    assert compat.check("pyproject.toml", **LINUX).gaps
    monkeypatch.setenv(f"{variables}_USERNAME", "user")
    monkeypatch.setenv(f"{variables}_PASSWORD", "se/cr et")
    assert compat.check("pyproject.toml", **LINUX).outcome == "passed"


@pytest.mark.parametrize(
    "url",
    [
        "http://127.0.0.1:SECRET/x@{}/simple",
        "http://ann:a SECRET@{}/simple",
        "http://{}/secret/simple",
    ],
)
def test_the_cause_holds_no_credential(served, write, monkeypatch, url):
    served.login = "user:other"
    monkeypatch.setenv("PIP_INDEX_URL", url.format(f"127.0.0.1:{served.server_port}"))
    (gap,) = compat.check(write("r.txt", "app"), **LINUX).gaps
    assert "secret" not in gap.reason.lower()
