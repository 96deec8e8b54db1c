"""How the user's command is run, and which are refused."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from compat.runs.command import RunResult
from compat.runs.failure import failure_of
from tests.runs.conftest import moves

posix = pytest.mark.posix(reason="it uses signals and `#!`")
SLEEPER = "import os, time\nopen('pid', 'w').write(str(os.getpid()))\ntime.sleep(600)\n"


def is_gone(pid):
    for _ in range(100):
        state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True)
        if state.stdout.strip()[:1] in ("", "Z"):
            return True
        time.sleep(0.1)
    return False


@posix
def test_a_hang_is_killed_with_its_children_and_searched_for(world):
    world.publish("base", "1.0")
    world.publish("base", "2.0", SLEEPER, day="2024-06-01")
    world.install("base==2.0")
    world.script("import base\n")
    answer = world.fix("--run-timeout", "4", command="python main.py & wait $!")
    assert moves(answer) == {"base": "1.0"}
    assert "killed" in answer["runs"][0]["error"]
    assert is_gone((world.folder / "pid").read_text())


@posix
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_leaves_no_process_and_no_venv(world, stop):
    world.script(SLEEPER)
    (scratch := world.folder / "tmp").mkdir()
    command = ["-m", "compat", "fix", "--python", world.env.python, "--run", "python main.py"]
    env, pid = {**os.environ, "TMPDIR": str(scratch)}, world.folder / "pid"
    with subprocess.Popen([sys.executable, *command], cwd=world.folder, env=env) as process:
        while not (pid.exists() and pid.read_text()) and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(stop)
    assert process.returncode == 130
    assert is_gone(pid.read_text())
    assert list(scratch.glob("compat-*")) == []


@posix
def test_a_script_of_the_environment_runs_in_the_throwaway(drifted):
    drifted.install("app==1.0", "base==1.6")
    files = {"../../../bin/check": f"#!{drifted.env.python}\nimport app\napp.run()\n"}
    drifted.env.add("checker", "1.0", files=files)
    assert moves(drifted.fix(command="check")) == {"base": "1.3"}
    assert Path(drifted.env.path, "bin/check").read_text().startswith(f"#!{drifted.env.python}")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("{python} main.py", "is in the environment itself"),
        ("no-such-program", "could not start"),
        ("python 'main.py", "no closing quotation"),
        (" ", "needs a command"),
        pytest.param("{outside} -x", "runs in another Python", marks=posix),
    ],
)
def test_a_command_that_could_show_nothing_is_refused(world, command, cause):
    outside = world.folder / "tool"
    outside.write_text(f"#!{sys.executable}\n")
    outside.chmod(0o755)
    done = world.cli(command=command.format(python=world.env.python, outside=outside))
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


def failure(matrix, error, line="np.infty", path="/venv/site-packages/app/a.py"):
    output = (
        f'Traceback (most recent call last):\n  File "{path}", line 3, in f\n    {line}\n{error}'
    )
    return failure_of(RunResult(1, output), matrix)


@pytest.mark.parametrize(
    ("first", "second", "alike"),
    [
        (
            ["TypeError: <a object at 0x1f> is no number"],
            ["TypeError: <a object at 0x2e> is no number"],
            True,
        ),
        (
            ["AttributeError: `np.infty` was removed"],
            ["AttributeError: no attribute 'infty'"],
            True,
        ),
        (["ImportError: cannot import name 'a'"], ["ImportError: cannot import name 'b'"], False),
        (["KeyError: 0"], ["KeyError: 0", "other[0]"], False),
        (["ValueError: not in {'a', 'b'}"], ["ValueError: not in {'b', 'a'}"], True),
        (["KeyError: 0"], ["IndexError: 0"], False),
        (
            ["TypeError: takes two", "f()", "main.py"],
            ["TypeError: needs text", "f()", "main.py"],
            False,
        ),
    ],
)
def test_two_failures_are_the_same_or_not(matrix, first, second, alike):
    assert failure(matrix, *first).is_like(failure(matrix, *second)) is alike
