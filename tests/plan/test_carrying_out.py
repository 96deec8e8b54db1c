import codecs
import signal
from dataclasses import replace

import pytest

from compat.api.fixing import FixOptions, fix_all
from compat.api.options import TargetOptions
from compat.apply import environment as apply
from compat.apply.write import write_plan
from compat.index.settings import IndexSettings
from compat.model.errors import CompatError


def tree(env):
    files = (path for folder in (env.site, env.path / "bin") for path in folder.rglob("*"))
    return {path: path.is_file() and not path.is_symlink() and path.read_bytes() for path in files}


@pytest.fixture
def broken(env, quarrel):
    env.add("alpha", "1.0", ["beta"], {"alpha/__init__.py": ""})
    env.add("beta", "2.0", files={"beta/__init__.py": "", "beta/new.py": ""})
    return env


def carry_out(plan, say=lambda text: None):
    return apply.apply_plan(plan, IndexSettings.discover(), offline=False, say=say)


def test_apply_asks_first_and_tells_how_to_undo(run_compat, broken, rules, fix):
    command = ("fix", "--python", broken.python, "--matrix", rules, "--apply")
    assert "add --yes" in run_compat(*command, stdin="y\n").stderr
    done = run_compat(*command, "--yes")
    assert done.returncode == 0
    assert done.stderr.endswith("--no-deps beta==2.0\n")
    assert (broken.path / "compat-before.txt").read_text() == "alpha==1.0\nbeta==2.0\n"
    assert fix().kind == "nothing-to-do"
    assert not (broken.path / ".compat-saved").exists()


def test_a_failed_install_puts_back_what_was_removed(fix, env, index):
    env.add("top", "1.0", ["engine"])
    env.add("engine", "1.0", ["absent"], {"engine/__init__.py": "x = 1"})
    filename = index.add("top", "2.0")
    plan, before = fix().plans[0], tree(env)
    assert [change.name for change in plan.changes if change.new is None] == ["engine"]
    del index.blobs[filename]
    with pytest.raises(CompatError, match="the install failed, and was undone"):
        carry_out(plan)
    assert tree(env) == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_install_is_undone(fix, broken, number):
    def stop_once_installed(text):
        if "+ beta" in text:
            signal.raise_signal(number)

    plan, before = fix().plans[0], tree(broken)
    with pytest.raises(KeyboardInterrupt):
        carry_out(plan, stop_once_installed)
    assert tree(broken) == before


def test_the_next_run_undoes_one_that_was_killed(fix, broken):
    interpreter, before = fix().target.interpreter, tree(broken)
    assert not apply.restore_unfinished(interpreter)
    apply._saved(interpreter).save()
    (broken.site / "beta/new.py").unlink()
    broken.add("beta", "1.1")
    assert apply.restore_unfinished(interpreter)
    assert tree(broken) == before


def test_conda_and_the_system_keep_their_packages(fix, broken, tmp_path):
    plan = fix().plans[0]
    (tmp_path / "EXTERNALLY-MANAGED").touch()
    managed = replace(plan.before.interpreter, kind="system", stdlib=str(tmp_path))
    with pytest.raises(CompatError, match="managed by the system"):
        carry_out(replace(plan, before=replace(plan.before, interpreter=managed)))
    (broken.site / "beta-2.0.dist-info/INSTALLER").write_text("conda")
    with pytest.raises(CompatError, match="installed by conda"):
        carry_out(fix().plans[0])


def test_verify_plans_again_when_an_import_fails(fix, broken, index):
    index.add("beta", "1.2", files={"beta/__init__.py": "raise RuntimeError('bad build')"})
    before = tree(broken)
    assert str(fix(keep="alpha").plans[0].changes[0].new) == "beta 1.2"
    plan = fix(keep="alpha", verify=True).plans[0]
    assert (str(plan.changes[0].new), plan.verified) == ("beta 1.1", True)
    assert tree(broken) == before


@pytest.fixture
def written(quarrel, rules, tmp_path):
    """A file's bytes after --write, and what was said."""

    def run(name, data, **asked):
        (path := tmp_path / name).write_bytes(data)
        options = TargetOptions(
            python_version=["3.11"], platform=["linux-x86_64"], matrix=[str(rules)]
        )
        [planned] = fix_all([str(path)], options, FixOptions(**asked))
        said = write_plan(planned.outcome.plans[0], planned.loaded)
        if path.read_bytes() != data:
            assert fix_all([str(path)], options, FixOptions())[0].outcome.kind == "nothing-to-do"
        return path.read_bytes(), "\n".join(said)

    return run


@pytest.mark.parametrize(
    ("mark", "encoding", "end"),
    [(b"", "utf-8", "\n"), (codecs.BOM_UTF16_LE, "utf-16-le", "\r\n"), (b"", "cp1252", "\r")],
)
def test_write_changes_the_version_and_nothing_else(written, mark, encoding, end):
    def saved(pin):
        lines = [
            "# caf\u00e9",
            "alpha==1.0",
            "beta==2.0 ; os_name == 'nt'",
            f"  Beta{pin} ; os_name != 'nt'  # why",
        ]
        return mark + end.join(lines).encode(encoding)

    assert written("requirements.txt", saved(" >= 2, <9"), keep=["alpha"])[0] == saved("==1.1")


def test_write_keeps_bytes_that_decoding_would_respell(written):
    """cp932 has two codes for this character, and the comment's last byte is a backslash."""
    saved = b"alpha==1.0  # \xfb\xfc\x8b\xb4\x82\xcc\x95\x5c\r\nbeta==%s  # \x95\x5c\r\n\x1a"
    assert written("requirements.txt", saved % b"2.0", keep=["alpha"])[0] == saved % b"1.1"


def test_write_pins_what_the_file_only_pulled_in(written):
    assert written("requirements.txt", b"alpha==1.0")[0] == b"alpha==1.0\nbeta==1.1\n"


def test_write_edits_an_included_file(written, tmp_path):
    (tmp_path / "pins.txt").write_text("beta==2.0\n")
    data = b"-c pins.txt\nalpha==1.0\n"
    assert written("requirements.txt", data, keep=["alpha"])[0] == data
    assert (tmp_path / "pins.txt").read_text() == "beta==1.1\n"


def test_write_edits_a_project(written):
    text = "[project]\nname = 'x'\ndependencies = [\n    'alpha==%s',  # why\n%s]\n"
    before = (text % ("1.0", "")).encode()
    assert written("pyproject.toml", before)[0].decode() == text % ("1.0", '    "beta==1.1",\n')
    assert written("pyproject.toml", before, keep=["beta"])[0].decode() == text % ("3.0", "")


def test_write_edits_poetrys_tables(written):
    text = (
        '[tool.poetry]\nname = "x"\n[tool.poetry.dependencies]\nalpha = { version = "%s" }  # why\n'
    )
    after, _ = written("pyproject.toml", (text % "^1.0").encode(), keep=["beta"])
    assert after.decode() == text % "3.0"


def test_a_hashed_file_is_left_to_its_tool(written):
    data = b"".join(
        b"%s --hash=sha256:%s\n" % (pin, b"0" * 64) for pin in (b"alpha==1.0", b"beta==2.0")
    )
    after, said = written("requirements.txt", data)
    assert after == data
    assert "beta==1.1" in said
    assert "compile" in said
