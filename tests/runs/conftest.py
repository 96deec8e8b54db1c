import json

import pytest

from tests.index.fake_index import index  # noqa: F401

APP = "import base\ndef run():\n    return base.value() + 1\n"
BASES = ["1.0", "1.1", "1.2", "1.3", "1.3.1", "1.4", "1.5", "1.6"]


class World:
    """An index, an environment made from some of its releases, and a script."""

    def __init__(self, index, env, folder, run_compat):  # noqa: F811
        self.index, self.env, self.folder, self._run = index, env, folder, run_compat
        self._releases = {}

    def publish(self, name, version, source="", requires=(), day="2024-01-01"):
        files = {f"{name}/__init__.py": source}
        self.index.add(name, version, requires, files, day=day)
        self._releases[f"{name}=={version}"] = (name, version, requires, files)

    def install(self, *pins):
        for pin in pins:
            self.env.add(*self._releases[pin])

    def script(self, source):
        (self.folder / "main.py").write_text(source)

    def cli(self, *options, command="python main.py"):
        where = () if options[:1] == ("r.txt",) else ("--python", self.env.python)
        return self._run("fix", *options, *where, "--run", command)

    def fix(self, *options, status=0, **details):
        done = self.cli(*options, "--output-format=json", **details)
        assert done.returncode == status, done.stdout + done.stderr
        return json.loads(done.stdout)


@pytest.fixture
def world(index, env, tmp_path, run_compat):  # noqa: F811
    return World(index, env, tmp_path, run_compat)


@pytest.fixture
def drifted(world):
    """From 1.3.1 on, base returns text where app before 3 adds a number. No name is missing."""
    for month, version in enumerate(BASES, 1):
        value = "'1'" if month > BASES.index("1.3") + 1 else "1"
        world.publish(
            "base", version, f"def value():\n    return {value}\n", day=f"2024-0{month}-10"
        )
    world.publish("app", "0.9", "def run(): ...\n", ["base"], "2023-12-20")
    world.publish("app", "1.0", APP, ["base"], "2024-01-20")
    world.publish("app", "2.0", APP, ["base"], "2024-03-20")
    world.publish(
        "app", "3.0", APP.replace("base.value()", "int(base.value())"), ["base"], "2024-09-01"
    )
    world.script("import app\napp.run()\n")
    return world


def moves(answer):
    return {change["name"]: change["to"] for change in answer["plans"][0]["changes"]}
