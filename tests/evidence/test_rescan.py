"""After an edit, scanning a few files again has to give what scanning all of them gives."""

import os
import random
from pathlib import Path

import pytest

from compat.evidence import full_scan

LIBRARY = """
    def train(data, epochs=1):
        return Model()

    def forward(**options):
        return train(None, **options)

    class Model:
        def fit(self, data):
            return self
"""
PIECES = [
    "import lib\nlib.train(1)\n",
    "import lib\nlib.gone\n",
    "import lib\nlib.train(1, steps=2)\n",
    "import lib\nlib.forward(steps=2)\n",
    "import lib\nlib.forward(epochs=2)\n",
    "import lib\nlib.gone = 1\n",
    "import lib\nlib.Model.score = len\n",
    "import lib\nlib.Model().score()\n",
    "import lib\ndef make():\n    return lib.Model()\n",
    "import lib\ndef make():\n    return lib.train(1, steps=2)\n",
    "import a\na.make().fit(1, 2)\n",
    "import lib, b\nif lib.__version__ < '1':\n    b.make()\n",
    "import c\n",
    "import extra\n",
    "try:\n    import c\nexcept ImportError:\n    pass\n",
    "import app\napp.start()\n",
    "import app\napp.start(slowly=True)\n",
    "import lib\nlib.sub.name\n",
    "import lib.sub\n",
    "def broken(:\n",
]


@pytest.fixture(autouse=True)
def packages(install, check):
    install("lib", LIBRARY, sub="name = 1")
    source = "import lib\ndef start(slowly=False):\n    if slowly:\n        lib.train(1, pace=1)"
    install("app", source, ["lib"])


@pytest.fixture
def full_scans(monkeypatch):
    """A list that grows by one with each scan of everything."""
    made, observe = [], full_scan.observe
    monkeypatch.setattr(full_scan, "observe", lambda inputs: made.append(1) or observe(inputs))
    return made


def write(**files):
    for name, text in files.items():
        Path(f"{name}.py").write_text(text)


def errors(report):
    return sorted(
        (f.code, f.location and f.location.file) for f in report.findings if f.severity == "error"
    )


def test_a_fault_that_an_edit_adds_or_ends_takes_no_full_scan(check, full_scans):
    write(a="import lib\nlib.train(1)\n", b="import lib\nlib.gone\n")
    assert errors(check(code=".")) == [("code/missing-name", "b.py")]
    write(a="import lib\nlib.forward(steps=2)\n")
    assert errors(check(code=".")) == [
        ("code/call-arguments", "a.py"),
        ("code/missing-name", "b.py"),
    ]
    os.remove("b.py")
    write(a="import lib\n", c="import extra\n")
    assert errors(check(code=".")) == [("code/missing-module", "c.py")]
    write(extra="")
    assert errors(check(code=".")) == []
    assert len(full_scans) == 1


def test_an_edit_reaches_the_files_that_import_it(check, full_scans):
    write(a="def make():\n    pass\n", b="import a\na.make().fit(1, 2)\n")
    assert errors(check(code="b.py")) == errors(check(code=".")) == []
    write(a="import lib\ndef make():\n    return lib.Model()\n")
    assert (
        errors(check(code="b.py")) == errors(check(code=".")) == [("code/call-arguments", "b.py")]
    )
    assert len(full_scans) == 2


def test_a_patch_that_is_removed_no_longer_excuses_another_file(check):
    write(a="import lib\nlib.gone = 1\n", b="import lib\nlib.gone\n")
    assert errors(check(code=".")) == []
    write(a="import lib\n")
    assert errors(check(code=".")) == [("code/missing-name", "b.py")]


def test_other_files_in_the_project_change_nothing(check, full_scans):
    write(a="import lib\n")
    check(code=".")
    Path("train.log").write_text("")
    Path("outputs").mkdir()
    assert not errors(check(code=".")) and len(full_scans) == 1


def test_a_change_of_a_package_takes_a_full_scan(check, env):
    write(a="import lib\nlib.train(1)\n")
    check(code=".")
    (env.site / "lib/__init__.py").write_text("")
    assert ("code/missing-name", "a.py") in errors(check(code="."))


def test_a_clean_edit_of_a_project_on_the_path_takes_no_full_scan(check, env, full_scans):
    (env.site / "own.pth").write_text(f"{Path.cwd()}\n")
    write(a="import lib\n")
    check(code=".")
    write(a="import lib\nlib.train(1)\n")
    assert not errors(check(code=".")) and len(full_scans) == 1


@pytest.mark.parametrize("seed", range(int(os.environ.get("COMPAT_TEST_EDITS", 3))))
def test_random_edits_give_the_findings_of_a_full_scan(check, seed, tmp_path, monkeypatch):
    chance, kept = random.Random(seed), os.environ["COMPAT_CACHE_DIR"]
    write(**{name: chance.choice(PIECES) for name in "abcd"})
    for step in range(8):
        monkeypatch.setenv("COMPAT_CACHE_DIR", kept)
        rescanned = check(code=".")
        monkeypatch.setenv("COMPAT_CACHE_DIR", str(tmp_path / f"empty{step}"))
        fresh = check(code=".")
        files = {path.name: path.read_text() for path in Path().glob("*.py")}
        assert (rescanned.findings, rescanned.not_checked) == (fresh.findings, fresh.not_checked), (
            files
        )
        path = Path(f"{chance.choice(['a', 'b', 'c', 'd', 'extra'])}.py")
        if chance.random() < 0.15:
            path.unlink(missing_ok=True)
        else:
            path.write_text("".join(chance.sample(PIECES, chance.randint(1, 2))))
