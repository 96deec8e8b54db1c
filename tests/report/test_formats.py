import json
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from markdown_it import MarkdownIt
from packaging.version import Version

from compat.model.finding import Finding, Report
from compat.model.release import Location
from compat.model.remedy import Remedy
from compat.model.target import NotChecked, Target
from compat.report import fleet, github, junit, markdown, sarif, text
from compat.report.styled import plain

AWKWARD = "a\n::error::b \x1b[31m <b>[x](y)</b> `c` 5% @team ##[d] {0}"


def report(source="requirements.txt", message="pandas 2.0.3 breaks with numpy 2.0.1", line="x"):
    finding = Finding(
        "pandas/numpy2-abi",
        "error",
        "rule",
        "reproduced",
        ("pandas", "numpy"),
        message,
        why="NumPy 2 changed.",
        remedies=(Remedy("numpy<2", "numpy<2"),),
        location=Location(source, 3, 2, line),
    )
    target = Target(source, Version("3.11"), "linux-x86_64")
    return Report(target, "2026.1.1", (finding,), (NotChecked("driver", "no --driver given"),))


def test_text():
    assert plain(text.report_lines(report(line="pandas==2.0.3"))) == (
        "requirements.txt: Python 3.11, linux-x86_64, 0 packages (matrix 2026.1.1)\n"
        "\n"
        "error[pandas/numpy2-abi]: pandas 2.0.3 breaks with numpy 2.0.1\n"
        "  requirements.txt:3:2  pandas==2.0.3\n"
        "  NumPy 2 changed.\n"
        "  ways out\n"
        "    1. numpy<2\n"
        "  reproduced with real installs; see `compat explain pandas/numpy2-abi`\n"
        "\n"
        "1 error. `compat fix` plans the whole change. Not checked: driver (-v says why).\n"
    )


def test_control_characters_do_not_reach_the_terminal():
    shown = plain(text.report_lines(report(AWKWARD, AWKWARD, AWKWARD), verbose=True))
    assert "\x1b" not in shown
    assert "\n::" not in shown


def test_an_annotation_is_one_command_whatever_its_text():
    first, second = github.render([report("a,b:c.txt", AWKWARD)]).splitlines()
    assert first.startswith("::error file=a%2Cb%3Ac.txt,line=3,col=2,title=compat pandas/")
    assert "5%25" in first
    assert "##[" not in first
    assert second.startswith("::notice ")


def test_sarif():
    (run,) = json.loads(sarif.render([report("my reqs.txt", "{0} [a](1)")]))["runs"]
    (result,) = run["results"]
    assert result["ruleId"] == run["tool"]["driver"]["rules"][0]["id"]
    assert result["message"]["text"].startswith(r"{{0}} \[a\](1)")
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20reqs.txt"},
        "region": {"startLine": 3, "startColumn": 2, "endLine": 3, "endColumn": 3},
    }


def test_junit_is_well_formed_and_follows_the_threshold():
    for fail_on, failures in ("error", "1"), (None, "0"):
        (suite,) = ElementTree.fromstring(junit.render([report(AWKWARD, AWKWARD)], fail_on))
        assert [suite.get(key) for key in ("tests", "failures", "skipped")] == ["2", failures, "1"]


def test_markdown_renders_users_text_as_text():
    html = MarkdownIt().render(markdown.render([report(AWKWARD, AWKWARD, AWKWARD)]))
    ours = {"h3", "p", "ul", "li", "strong", "code", "details", "summary"}
    assert set(re.findall(r"<(\w+)", html)) == ours
    assert "&lt;b&gt;[x](y)&lt;/b&gt; `c` 5% <code>@team</code>" in html


def test_a_fleet_has_one_line_for_each_fault():
    reports = [report(f"node{n}", "rare" if n == 9 else "common") for n in range(11)]
    assert plain(fleet.fleet_lines(reports)).splitlines()[1:3] == [
        "error[pandas/numpy2-abi]: common -- on 10: "
        "node0, node1, node2, node3, node4, node5, node6, node7 and 2 more",
        "error[pandas/numpy2-abi]: rare -- on 1: node9",
    ]


def test_sarif_has_what_github_needs_and_no_ignored_finding():
    one = report()
    twice = replace(one, findings=one.findings * 2, suppressed=one.findings)
    (run,) = json.loads(sarif.render([twice]))["runs"]
    hashes = [result["partialFingerprints"]["primaryLocationLineHash"] for result in run["results"]]
    assert len(hashes) == len(set(hashes)) == 2
    (rule,) = run["tool"]["driver"]["rules"]
    assert rule["fullDescription"]["text"] and rule["help"]["text"]


def test_junit_names_each_case_once_and_gives_a_skips_reason_as_content():
    one = report()
    (suite,) = ElementTree.fromstring(junit.render([replace(one, findings=one.findings * 2)]))
    assert len({case.get("name") for case in suite}) == len(suite) == 3
    assert suite.find("*/skipped").text == "no --driver given"


def test_a_finding_on_several_pythons_is_told_once(run_compat, tmp_path):
    (tmp_path / "r.txt").write_text("pandas==2.0.3\nnumpy==2.0.1")
    check = ("check", "r.txt", "--offline", "--python-version=3.10", "--python-version=3.11")
    for form in "text", "markdown", "github", "sarif":
        assert run_compat(*check, "--output-format", form).stdout.count("=2.2.2") == 1


def test_standard_input_has_a_name(run_compat):
    for form in "text", "markdown", "github":
        check = ("check", "-", "--offline", "--output-format", form)
        shown = run_compat(*check, stdin="pandas==2.0.3\nnumpy==2.0.1").stdout
        assert "stdin" in shown
        assert not re.search(r"-:\d|file=-", shown)


@pytest.mark.parametrize(
    "name",
    ["dev-requirements.txt", "a/constraints.txt", "Pipfile", "environment-gpu.yml", "pdm.lock"],
)
def test_the_hook_runs_on(name):
    (hook,) = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())
    assert re.search(hook["files"], name)
