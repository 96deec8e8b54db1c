"""Progress in a log, where there is no terminal to draw on."""

import json
import re
import time

from compat.cli.progress import shown_progress


def test_a_log_gets_plain_lines_on_stderr(env, run_compat):
    env.add("lib", "1.0", files={"lib.py": ""})
    often = {"COMPAT_PROGRESS_SECONDS": "0.001"}
    done = run_compat("check", "--python", env.python, "--output-format", "json", env=often)
    assert json.loads(done.stdout) and done.stderr
    assert all(re.fullmatch(r"compat: \[\d+ s\] [\w ,]+", x) for x in done.stderr.splitlines())


def test_a_step_that_reports_once_is_shown_again_and_stays_text(monkeypatch, capsys):
    monkeypatch.setenv("COMPAT_PROGRESS_SECONDS", "0.01")
    line, printed = "reading ## [error]\\n::error::x, 1,200 of 3,000\n", ""
    with shown_progress() as progress:
        progress("Reading ##[error]\n::error::x", 1200, 3000)
        for _ in range(3000):
            if (printed := printed + capsys.readouterr().err).count(line) > 1:
                break
            time.sleep(0.01)
    assert printed.count(line) > 1


def test_quick_work_prints_nothing(monkeypatch, capsys):
    monkeypatch.delenv("COMPAT_PROGRESS_SECONDS")
    with shown_progress() as progress:
        progress("Reading", 1, 2)
    assert not capsys.readouterr().err


def test_a_bad_interval_is_refused(env, run_compat):
    done = run_compat("check", "--python", env.python, env={"COMPAT_PROGRESS_SECONDS": "often"})
    assert done.returncode == 2 and "COMPAT_PROGRESS_SECONDS=often" in done.stderr
