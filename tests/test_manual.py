"""Run the commands of the README and the walk-through, as typed, against the real index."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
README, WALK = ((ROOT / name).read_text("utf-8") for name in ("README.md", "docs/walkthrough.md"))
USERS_VARIABLES = dict(os.environ)  # As they are before any fixture cuts the network off.
# What a report has to say again. The rest of it changes with each new release of a dependency.
LASTING = re.compile(
    r"error\[|warning\[|No problems|The smallest change|Edited|  add \S+==|\{|\S+=="
)


def blocks(text, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)


def as_pattern(line):
    return re.sub(r"\d+(?:\\\.\d+)+", r"[\\d.]+", re.escape(line))


def test_ci_runs_the_readmes_test_command():
    (command,) = [block for block in blocks(README, "sh") if "pytest" in block]
    assert command in (ROOT / ".ci/run").read_text("utf-8")


def test_every_link_of_the_manual_leads_somewhere():
    broken = []
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for file, anchor in re.findall(
            r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
        ):
            target = page.parent / file if file else page
            text = target.read_text("utf-8") if anchor and target.is_file() else ""
            titles = (title.lower() for title in re.findall(r"(?m)^#+ (.*)", text))
            anchors = {re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles}
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert not broken


@pytest.mark.posix(reason="the commands are for a POSIX shell")
def test_the_commands_do_what_the_pages_show(tmp_path):
    clone = tmp_path / "clone"
    shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(".*", "__pycache__", "tests"))
    folders = (clone / ".venv/bin", Path(sys.executable).parent, os.environ["PATH"])
    variables = USERS_VARIABLES | {
        "PATH": os.pathsep.join(map(str, folders)),
        "COMPAT_CACHE_DIR": str(tmp_path / "cache"),
        "COMPAT_PROGRESS_SECONDS": "0",
    }

    def run(command, folder):
        options = {"cwd": folder, "env": variables, "stdin": subprocess.DEVNULL, "timeout": 900}
        done = subprocess.run(command, shell=True, capture_output=True, text=True, **options)
        return done.returncode, done.stdout + done.stderr

    status, printed = run(blocks(README, "sh")[0], clone)
    if status and "hatchling" in printed and "No matching distribution" in printed:
        pytest.skip("no package index can be reached")
    assert status == 0, printed
    assert re.search(as_pattern(re.search(r"error\[.*", blocks(README, "text")[0])[0]), printed)

    folder = clone
    for step in "".join(blocks(WALK, "console")).split("$ ")[1:]:
        command, *shown = step.splitlines()
        status, printed = run(command, folder)
        assert status == any(line.startswith("error[") for line in shown), (command, printed)
        for line in filter(LASTING.match, shown):
            assert re.search(as_pattern(line), printed), (command, printed)
        if moved := re.search(r"&& cd (\S+)$", command):
            folder = folder / moved[1]

    variables["VIRTUAL_ENV"] = str(folder / ".venv")
    (folder / "Dockerfile").write_text("FROM python:3.11-slim\nRUN pip install flask\n")
    (folder / "error.log").write_text("ModuleNotFoundError: No module named 'pandas'\n")
    commands = re.findall(r"(?m)^\| `(compat [^`]*)` \|", README)
    assert len(commands) > 8
    for command in commands:
        status, printed = run(command, folder)
        assert status in (0, 1) and "Traceback" not in printed, (command, printed)
