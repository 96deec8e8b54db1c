import codecs
import os

import pytest

from compat.api.applying import User
from compat.api.fixing import fix_all
from compat.api.options import FixOptions, TargetOptions
from compat.api.writing import write
from compat.inputs.editing import lines
from compat.model.errors import CompatError


@pytest.fixture
def written(quarrel, rules, tmp_path):
    """A file's bytes after --write, and what was said."""

    def run(name, data, **asked):
        (path := tmp_path / name).write_bytes(data)
        options = TargetOptions(
            python_version=["3.11"], platform=["linux-x86_64"], matrix=[str(rules)]
        )
        said, asked = [], FixOptions(**asked)
        write(fix_all([str(path)], options, asked), options, asked, User(said.append, bool))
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


@pytest.mark.parametrize(
    "line", ["beta==${BETA}", "beta${RANGE}", "beta \\\n  ==2.\\\n0", "beta >=2, \\\n  <9"]
)
def test_write_replaces_variables_and_continued_lines(written, monkeypatch, line):
    monkeypatch.setenv("BETA", "2.0")
    monkeypatch.setenv("RANGE", ">=2")
    after, _ = written("requirements.txt", f"{line}  # why\nalpha==1.0\n".encode(), keep=["alpha"])
    assert after == b"beta==1.1  # why\nalpha==1.0\n"


def test_an_edit_that_reads_back_wrongly_is_not_written(written, monkeypatch, tmp_path):
    monkeypatch.setattr(lines, "repinned", lambda *arguments: "beta==1.1")  # It joins two lines.
    with pytest.raises(CompatError, match="cannot edit"):
        written("requirements.txt", b"beta==2.0\nalpha==1.0\n", keep=["alpha"])
    assert (tmp_path / "requirements.txt").read_bytes() == b"beta==2.0\nalpha==1.0\n"


@pytest.mark.symlinks(reason="the file is a link")
def test_write_keeps_the_owner_the_mode_and_both_kinds_of_link(written, tmp_path):
    (real := tmp_path / "real.txt").touch(0o640)
    (tmp_path / "requirements.txt").symlink_to(real)
    if os.name == "posix" and os.geteuid() == 0:
        os.chown(real, 1234, 5678)
    before = real.stat()
    written("requirements.txt", b"alpha==1.0\n")
    after = real.stat()
    assert (after.st_uid, after.st_gid, after.st_mode) == (
        before.st_uid,
        before.st_gid,
        before.st_mode,
    )
    os.link(real, tmp_path / "twin.txt")
    written("requirements.txt", b"alpha==2.0\n")
    assert (tmp_path / "twin.txt").read_bytes() == b"alpha==2.0\nbeta==1.1\n"


def test_like_lines_of_other_pythons_stay(written):
    text = """[tool.poetry.dependencies]
alpha = [{ version = "%s", python = ">=3.10" }, { version = "1.0", python = "<3.10" }]
beta = "2.0"
[tool.poetry.group.old.dependencies]
alpha = { version = "1.0", python = "<3.9" }
"""
    assert (
        written("pyproject.toml", (text % "1.0").encode(), keep=["beta"])[0].decode()
        == text % "3.0"
    )


def test_a_like_line_of_an_extra_that_was_not_planned_stays(quarrel, compat_fix, tmp_path):
    text = "[project.optional-dependencies]\na = ['alpha==%s']\nb = ['alpha==1.0']\n"
    (tmp_path / "pyproject.toml").write_text(text % "1.0")
    compat_fix("pyproject.toml[a]", "--keep", "beta", "--write")
    assert (tmp_path / "pyproject.toml").read_text() == text % "3.0"


def test_the_project_that_a_requirements_file_installs_is_edited_as_a_project(written, tmp_path):
    text = "[project]\nname = 'x'\ndependencies = ['alpha==%s', 'beta==2.0']\n"
    (tmp_path / "pyproject.toml").write_text(text % "1.0")
    written("requirements.txt", b"-e .\n", keep=["beta"])
    assert (tmp_path / "pyproject.toml").read_text() == text % "3.0"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("  - pip:\n    - alpha==1.0", "  - pip:\n    - alpha==1.0\n    - beta==1.1\n"),
        (
            "  - pip:\n    - 'beta>=2'\n    - alpha==1.0\n",
            "  - pip:\n    - 'beta==1.1'\n    - alpha==1.0\n",
        ),
        (
            "  - c::beta=2.0=py_0  # why\n  - alpha==1.0\n",
            "  - c::beta==1.1  # why\n  - alpha==1.0\n",
        ),
    ],
)
def test_write_edits_condas_file(written, before, after):
    head = "dependencies:\n  - python=3.11\n"
    assert (
        written("environment.yml", (head + before).encode(), keep=["alpha"])[0].decode()
        == head + after
    )


def test_the_index_of_a_build_that_is_left_gives_way(written, vendor, closed_port):
    data = f"--extra-index-url {closed_port}/cu129  # why\ngamma==1.0+cu129\n".encode()
    after, _ = written("requirements.txt", data, want=["gamma==1.0+cu126"])
    assert after.decode() == f"--extra-index-url {vendor}  # why\ngamma==1.0+cu126\n"


def test_only_the_source_of_this_platform_changes(written, vendor, other_index, rules, quarrel):
    (rules / "facts/delta").mkdir()
    (rules / "facts/delta/indexes.toml").write_text(
        (rules / "facts/gamma/indexes.toml").read_text()
    )
    quarrel.add("delta", "1.0")
    text = """[project]
dependencies = ["gamma==1.0%s", "delta==1.0%s"]
[tool.uv.sources]
gamma = [
  { index = "cpu", marker = "sys_platform == 'darwin'" },
  { index = "%s", marker = "sys_platform != 'darwin'" },
]
delta = { index = "%s" }
[[tool.uv.index]]
name = "old"
url = "https://example.invalid/whl/cu129"
explicit = true
"""
    before = text % ("+cu129", "+cu129", "old", "old")
    wants = ["gamma==1.0+cu126", "delta==1.0+cu126"]
    added = f'\n[[tool.uv.index]]\nname = "vendor-cu126"\nurl = "{vendor}"\nexplicit = true\n'
    after = written("pyproject.toml", before.encode(), want=wants)[0].decode()
    assert after.rstrip() == (text % ("", "", "vendor-cu126", "vendor-cu126") + added).rstrip()


@pytest.fixture
def shared(quarrel, tmp_path):
    (tmp_path / "requirements.txt").write_text("alpha==1.0\nbeta==2.0\n")
    return lambda text: (tmp_path / "requirements-dev.txt").write_text(
        f"-r requirements.txt\n{text}"
    )


def test_files_that_share_an_include_come_to_one_answer(
    shared, quarrel, compat_fix, run_compat, tmp_path, rules
):
    quarrel.add("delta", "1.0", ["beta>=2"])
    shared("delta==1.0\n")
    compat_fix(".", "--write")
    assert (tmp_path / "requirements.txt").read_text() == "alpha==3.0\nbeta==2.0\n"
    assert run_compat("check", ".", "--matrix", rules).returncode == 0


def test_files_that_cannot_agree_are_left_as_they_were(shared, quarrel, compat_fix, tmp_path):
    quarrel.add("delta", "1.0", ["beta>=2"])
    quarrel.add("epsilon", "1.0", ["alpha<3"])
    shared("delta==1.0\n")
    (tmp_path / "requirements-old.txt").write_text("-r requirements.txt\nepsilon==1.0\n")
    assert "nothing was changed" in compat_fix(".", "--write", status=2).stderr
    assert (tmp_path / "requirements.txt").read_text() == "alpha==1.0\nbeta==2.0\n"


@pytest.mark.parametrize("command", ["constraints", "fix"])
@pytest.mark.parametrize("source", ["requirements-dev.txt", "."])
def test_no_output_overwrites_a_file_that_was_read(shared, run_compat, tmp_path, command, source):
    shared("")
    done = run_compat(command, source, "-o", "requirements.txt")
    assert (done.returncode, "would overwrite" in done.stderr) == (2, True)
    assert (tmp_path / "requirements.txt").read_text() == "alpha==1.0\nbeta==2.0\n"
