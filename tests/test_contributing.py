"""The rule template works when it is used as CONTRIBUTING.md instructs."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import compat
from compat.knowledge.rules import load_rule

ROOT = Path(__file__).parent.parent
CODE = "example-app/removed-name"


def block(language):
    """The first code block in that language under the heading "Add a rule"."""
    section = (ROOT / "CONTRIBUTING.md").read_text("utf-8").partition("\n## Add a rule\n")[2]
    return re.search(rf"```{language}\n(.*?)```", section, re.DOTALL)[1]


@pytest.fixture
def followed(tmp_path):
    """The result of running the guide's commands in a folder that holds the template."""
    (tmp_path / "docs").mkdir()
    shutil.copy(ROOT / "docs/rule-template.toml", tmp_path / "docs")
    commands = 'python() { "$PYTHON" "$@"; }\ncompat() { python -m compat "$@"; }\n' + block("sh")
    return subprocess.run(
        ["sh", "-ec", commands],
        cwd=tmp_path,
        env={**os.environ, "PYTHON": sys.executable, "PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        timeout=300,
    )


@pytest.mark.posix(reason="the instructions are for a POSIX shell")
def test_the_copy_validates_and_gives_the_finding_that_the_guide_shows(followed):
    assert (followed.returncode, followed.stderr) == (1, "")
    valid, finding = block("text").splitlines()
    assert followed.stdout.splitlines()[0] == valid == "The matrix is valid."
    assert CODE in finding
    assert finding in followed.stdout


def test_the_templates_witness_agrees_with_its_ranges(tmp_path):
    copy = tmp_path / f"my-matrix/rules/{CODE}.toml"
    copy.parent.mkdir(parents=True)
    shutil.copy(ROOT / "docs/rule-template.toml", copy)
    (witness,) = load_rule(copy).witnesses

    def codes(pins):
        (file := tmp_path / "requirements.txt").write_text("\n".join(pins))
        report = compat.check(
            file, matrix=copy.parents[2], offline=True, python_version=witness.python
        )
        return [finding.code for finding in report.findings]

    assert [codes(pins) for pins in witness.fails] == [[CODE], [CODE]]
    assert [codes(pins) for pins in witness.passes] == [[], []]
