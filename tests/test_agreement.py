"""The commands agree with each other, on seeded random packages, rules and settings."""

import json
import os
import random
import shutil
import sys
from itertools import product
from pathlib import Path

import pytest

from compat.cli import main
from tests.index.fake_index import index  # noqa: F401

NAMES, VERSIONS = ("pa", "pb", "pc"), ("1.0", "2.0", "3.0")
SEVERITIES = ("error", "warning", "note")
SEEDS = range(int(os.environ.get("COMPAT_FUZZ", 40)))


@pytest.fixture
def compat(tmp_path, monkeypatch, capsys):
    """Run a command in this process, and return its exit status and output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COMPAT_DEBUG", "1")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["compat", *arguments, "--matrix=rules"])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, capsys.readouterr().out

    return run


class World:
    """Three packages on an index, three rules about them, and a project's settings."""

    def __init__(self, seed, index):  # noqa: F811
        self.chance = chance = random.Random(seed)
        self.start = {name: chance.choice(VERSIONS) for name in NAMES}
        self.requires = {
            (name, version): [n + self.bound() for n in NAMES if n > name and chance.random() < 0.2]
            for name, version in product(NAMES, VERSIONS)
        }
        for (name, version), requires in self.requires.items():
            index.add(name, version, requires)
        self.codes = ["declared/conflict"]
        for number in range(3):
            first, second = chance.sample(NAMES, 2)
            (folder := Path("rules/rules", first)).mkdir(parents=True, exist_ok=True)
            (folder / f"r{number}.toml").write_text(
                f'title = "t"\nwhy = "w"\nseverity = "{chance.choice(SEVERITIES)}"\n'
                f'[when.packages]\n{first} = "{self.bound()}"\n{second} = "{self.bound()}"\n'
            )
            self.codes.append(f"{first}/r{number}")

    def bound(self):
        return self.chance.choice((">=2", "<3", "<2", ">=3", "!=2"))

    def pattern(self):
        code = self.chance.choice([*self.codes, "pa/*", "*", "settings/*"])
        return code + self.chance.choice(("", "", f":{self.chance.choice(NAMES)}"))

    def write_settings(self, compat, arguments):
        chance = self.chance
        threshold = chance.choice(("error", "error", "warning", "never"))
        severities = {
            self.pattern(): chance.choice(SEVERITIES) for _ in range(chance.randint(0, 3))
        }
        text = f'fail-on = "{threshold}"\n[tool.compat.severity]\n'
        text += "".join(f'"{pattern}" = "{value}"\n' for pattern, value in severities.items())
        if chance.random() < 0.3:
            text += f'[tool.compat.ignore]\n"{self.pattern()}" = "known"\n'
        Path("pyproject.toml").write_text(f"[tool.compat]\n{text}")
        if chance.random() < 0.3:
            compat("check", *arguments, "--write-baseline=known.json")
            baseline = json.loads(Path("known.json").read_text())
            baseline["baseline"] = [row for row in baseline["baseline"] if chance.random() < 0.6]
            Path("known.json").write_text(json.dumps(baseline))
            Path("pyproject.toml").write_text(f'[tool.compat]\nbaseline = "known.json"\n{text}')
        return threshold


def assert_agreement(compat, arguments, threshold, carry_out):
    passed = compat("check", *arguments)[0] == 0
    outcome = json.loads(compat("fix", *arguments, "--output-format=json")[1])
    if outcome["outcome"] == "nothing-to-do":
        assert passed
    elif outcome["outcome"] == "plan":
        carry_out(outcome["plans"][0]["changes"])
        status, report = compat("check", *arguments)
        assert status == 0, report
    else:
        assert outcome["outcome"] == "impossible"
        assert threshold == "never" or not passed


@pytest.mark.parametrize("seed", SEEDS)
def test_on_an_installed_environment(seed, compat, index, env):  # noqa: F811
    world = World(f"installed {seed}", index)

    def install(name, version):
        for old in env.site.glob(f"{name}-*.dist-info"):
            shutil.rmtree(old)
        if version:
            env.add(name, version, world.requires[name, version], {f"{name}/__init__.py": ""})

    for name, version in world.start.items():
        install(name, version)
    arguments = [f"--python={env.python}"]
    threshold = world.write_settings(compat, arguments)
    assert_agreement(
        compat, arguments, threshold, lambda changes: [install(c["name"], c["to"]) for c in changes]
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_on_a_file(seed, compat, index):  # noqa: F811
    world = World(f"file {seed}", index)
    chance = world.chance
    lines = [f"{n}=={v}" if chance.random() < 0.7 else n for n, v in world.start.items()]
    if chance.random() < 0.3:
        lines[0] += f"  # compat: ignore[{chance.choice(world.codes)}]"
    if chance.random() < 0.1:
        lines.append("not a requirement")
    Path("r.txt").write_text("\n".join(lines) + "\n")
    arguments = ["r.txt", "--python-version=3.11", "--platform=linux-x86_64"]
    threshold = world.write_settings(compat, arguments)

    if threshold != "never" and compat("constraints", *arguments, "-o", "c.txt")[0] == 0:
        Path("r.txt").write_text("\n".join([*lines, "-c c.txt"]) + "\n")
        findings = json.loads(compat("check", *arguments, "--output-format=json")[1])["findings"]
        failing = SEVERITIES[: SEVERITIES.index(threshold) + 1]
        left = {finding["code"] for finding in findings if finding["severity"] in failing}
        assert left <= {"settings/unused-ignore"}
        Path("r.txt").write_text("\n".join(lines) + "\n")
    assert_agreement(compat, arguments, threshold, lambda _: compat("fix", *arguments, "--write"))
