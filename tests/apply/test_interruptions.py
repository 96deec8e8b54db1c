"""Kill, interrupt and double `--apply` at seeded random points.

COMPAT_TEST_STOPS sets the number of points for each installer, and COMPAT_TEST_SEED the seed.
"""

import contextlib
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter

import pytest
from filelock import FileLock
from uv import find_uv_bin

pytestmark = pytest.mark.posix(reason="it signals process groups")

STOPS = int(os.environ.get("COMPAT_TEST_STOPS", "7"))
SEED = os.environ.get("COMPAT_TEST_SEED", "1")
WAYS = (
    "kill",
    "kill compat alone",
    "interrupt",
    "terminate",
    "twice",
    "twice, kill one",
    "kill undo",
)


def publish(index, name, version, requires=(), module=None):
    module = module or name
    files = {f"{module}/part{n % 9}/v{version[0]}_{n}.py": f"x = {n}" for n in range(120)}
    files[f"{module}/__init__.py"] = f"def main(): return {version!r}"
    points = f"[console_scripts]\n{name} = {module}:main\n"
    files[f"{name}-{version}.dist-info/entry_points.txt"] = points
    index.add(name, version, requires, files)


def contents(env):
    """Every file and folder. Whoever runs pip may compile it, and RECORD's order is by chance."""
    found = {}
    for top in (env.site, env.scripts):
        for folder, folders, files in os.walk(top):
            folders[:] = [name for name in folders if name != "__pycache__"]
            found[folder] = None
            for path in (os.path.join(folder, name) for name in files):
                if not os.path.islink(path) and not path.endswith("uv_cache.json"):
                    with open(path, "rb") as file:
                        found[path] = sorted(file)
    return found


class Trial:
    """An environment in which the plan replaces one package, adds one and removes one."""

    def __init__(self, env, index, installer, spare):
        self.env, self.spare = env, spare
        publish(index, "top", "1.0", ["engine"])
        publish(index, "engine", "1.0", ["absent"])
        publish(index, "top", "2.0", ["helper"])
        publish(index, "helper", "1.0", module="named_otherwise")
        publish(index, "bystander", "1.0")
        uv = [find_uv_bin(), "pip", "install", "--python", env.python, "-i", index.url]
        if installer == "pip":
            subprocess.run([env.python, "-m", "ensurepip"], check=True, capture_output=True)
        install = uv if installer == "uv" else [env.python, "-m", "pip", "install"]
        pins = ["--no-deps", "top==1.0", "engine", "bystander"]
        subprocess.run([*install, *pins], check=True, capture_output=True)
        shutil.copytree(env.path, spare, symlinks=True)
        self.before = contents(env)
        self.wait(self.start("--apply"))  # The first run fills the caches.
        self.planned = contents(env)
        self.reset()
        process, started = self.start("--apply"), time.monotonic()
        self.wait_for_work(process)
        self.planning = time.monotonic() - started
        assert self.wait(process) == 0
        self.working = time.monotonic() - started - self.planning
        assert self.before != self.planned == contents(env)

    def reset(self):
        shutil.rmtree(self.env.path)
        shutil.copytree(self.spare, self.env.path, symlinks=True)

    def start(self, flag):
        command = ["fix", "--python", self.env.python, "--quick", "--yes", flag]
        return subprocess.Popen(
            [sys.executable, "-m", "compat", *command],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def wait(self, process):
        return process.wait(timeout=120)

    def wait_for_work(self, process):
        while process.poll() is None and not (self.env.path / "compat-before.txt").exists():
            time.sleep(0.001)

    def disturb(self, way, chance):
        first = self.start("--apply")
        if chance.random() < 0.1:
            time.sleep(chance.uniform(0, self.planning))
        elif not way.startswith("twice") or chance.random() < 0.5:
            self.wait_for_work(first)
            time.sleep(chance.uniform(0, self.working))
        second = self.start("--apply") if way.startswith("twice") else None
        if way == "twice, kill one":
            self.wait_for_work(first)
            time.sleep(chance.uniform(0, self.working))
        if way == "kill compat alone":
            first.kill()
        elif way == "terminate":
            first.terminate()
        elif way != "twice":
            stop(first, signal.SIGINT if way == "interrupt" else signal.SIGKILL)
        statuses = [self.wait(process) for process in (first, second) if process]
        with FileLock(self.env.path / ".compat-undo/lock", timeout=120):  # An orphan holds it.
            return statuses

    def kill_an_undo(self, chance):
        process, lock = self.start("--undo"), self.env.path / ".compat-undo"
        stamps = lambda: [path.stat().st_mtime_ns for path in lock.glob("*/record.json")]  # noqa: E731
        before = stamps()
        with contextlib.suppress(FileNotFoundError):
            while process.poll() is None and stamps() == before:
                time.sleep(0.001)
        time.sleep(chance.uniform(0, 0.02))
        stop(process, signal.SIGKILL)
        self.wait(process)


def stop(process, number):
    # macOS gives a PermissionError for a group that has ended and is not yet waited for.
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_apply_loses_nothing_however_it_is_stopped(env, index, tmp_path, installer, monkeypatch):
    monkeypatch.setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1")
    trial, chance = (
        Trial(env, index, installer, tmp_path / "spare"),
        random.Random(SEED + installer),
    )
    seen = Counter()
    for number in range(STOPS):
        way = WAYS[number % len(WAYS)]
        trial.reset()
        statuses, state = trial.disturb(way, chance), contents(env)
        whole = {"before": trial.before, "planned": trial.planned}
        found = next((name for name, files in whole.items() if files == state), "half")
        seen[way, found] += 1
        if way.startswith("twice"):
            assert (statuses[1], found) == (0, "planned"), (number, way)
        if found == "half":
            assert way.startswith("kill"), (number, way)
            assert (env.path / ".compat-undo/running").is_dir(), (number, way)
        env.add("later", "1.0", files={"later/__init__.py": "x = 1"})
        (env.site / "by_hand.py").write_text("x = 2")
        later = {path: data for path, data in contents(env).items() if path not in state}
        if way == "kill undo":
            trial.kill_an_undo(chance)
        assert trial.wait(trial.start("--undo")) == 0, (number, way)
        now, expected = contents(env), trial.before | later
        wrong = sorted(p for p in {*now, *expected} if now.get(p, 0) != expected.get(p, 0))
        assert not wrong, (number, way, found)
    print(installer, *sorted(seen.items()), sep="\n")
