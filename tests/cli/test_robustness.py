import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def test_a_healthy_environment_gets_three_lines(env, run_compat):
    env.add("lib", "1.0", files={"lib.py": ""})
    done = run_compat("check", "--python", env.path)
    assert (done.returncode, done.stderr) == (0, "")
    heading, verdict, depth = done.stdout.splitlines()
    assert "1 package" in heading
    assert verdict.startswith("No problems found.")
    assert depth == "Packages judged: all by metadata, files and calls."


@pytest.mark.parametrize(
    ("options", "status"),
    [([], 1), (["--fail-on=never"], 0), (["--ignore=declared/missing"], 0)],
)
def test_exit_status(env, run_compat, options, status):
    env.add("app", "1.0", ["gone"])
    assert run_compat("check", "--quick", "--python", env.path, *options).returncode == status


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--python", "nowhere"], "no such interpreter"),
        (["nothing.txt"], "nothing.txt"),
        (["--matrix", "nowhere"], "no such folder"),
        (["-", "--python-version", "eleven"], "such as 3.11"),
        (["-", "--need", "speed"], "gpu, large-tensor"),
        (["--quick", "--python", sys.executable, "-o", "no/such/folder"], "cannot write"),
    ],
)
def test_bad_input_gets_one_line(run_compat, arguments, said):
    done = run_compat("check", *arguments, stdin="")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert said in done.stderr


def test_a_plain_check_loads_no_solver_network_or_yaml_module(env, run_compat):
    done = run_compat("check", "--python", env.path, env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {
        line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()
    }
    assert "typer" in loaded
    heavy = {"clingo", "httpx2", "unearth", "ssl", "http", "yaml", "rich", "pip_api", "tomlkit"}
    assert not heavy & loaded


def test_accents_under_an_ascii_locale_and_a_cache_that_cannot_be_written(
    env, run_compat, tmp_path
):
    env.add("lib", "1.0", files={"lib.py": "import os"})
    env.path.rename(tmp_path / "caf\u00e9 env")
    (tmp_path / "file").touch()
    hostile = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    hostile["COMPAT_CACHE_DIR"] = str(tmp_path / "file" / "cache")
    done = run_compat("check", "--python", "caf\u00e9 env", env=hostile)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_closed_pipe_changes_no_exit_status(env):
    env.add("app", "1.0", ["gone"])
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "compat", "check", "--quick", "--python", env.python]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


def test_the_version_names_the_matrix(run_compat, matrix):
    assert f"(matrix {matrix.version})" in run_compat("--version").stdout


def test_the_hook_passes_over_files_about_something_else(tmp_path, run_compat):
    (tmp_path / "pyproject.toml").write_text("[tool.ruff]\nline-length = 100\n")
    (tmp_path / "environment.yml").write_text("replicas: 3\n")
    (tmp_path / "requirements.txt").write_text("pandas==2.0.3\nnumpy==2.0.1\n")
    entry = re.search(r"entry: compat (.*)", (ROOT / ".pre-commit-hooks.yaml").read_text())[1]
    hook = [*entry.split(), "--offline", "pyproject.toml", "environment.yml"]
    assert run_compat(*hook).returncode == 0
    assert run_compat(*hook, "requirements.txt").returncode == 1
    assert run_compat("check", "pyproject.toml").returncode == 2
