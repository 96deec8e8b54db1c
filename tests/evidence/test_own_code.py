import json
from pathlib import Path

import pytest

from compat.model.errors import CompatError


@pytest.fixture(autouse=True)
def lib(env):
    env.add("lib", "2.0", files={"lib/__init__.py": "here = 1"})


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")


def notebook(*cells, language="python"):
    code = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    prose = {"cell_type": "markdown", "source": ["lib.prose"]}
    metadata = {"kernelspec": {"language": language}}
    return json.dumps({"cells": [prose, *code], "metadata": metadata}, indent=1)


def test_the_user_s_line_is_named(check):
    write("train.py", "import lib as l\n\ndef main():\n    return l.float(1)\n")
    (finding,) = check(code=["train.py"]).findings
    assert finding.message == "train.py uses lib.float, which lib 2.0 does not have"
    assert (finding.code, finding.subjects) == ("code/missing-name", ("lib",))
    assert (finding.location.file, finding.location.line) == ("train.py", 4)


def test_severity_by_how_surely_a_line_runs(check):
    expected = {
        "import lib\nclass A:\n    def f(self):\n        lib.gone": "error",
        "if __name__ == '__main__':\n    import lib.lost": "error",
        "import absent": "error",
        "print 'old'": "error",
        "def f():\n    import wanted": "warning",
        "import lib\ndef f(x):\n    if x:\n        lib.left": "warning",
        "import lib\ndef f(lib):\n    lib.gone": None,
        "import lib\ndef f():\n    if hasattr(lib, 'gone'):\n        lib.gone": None,
        "import lib\ndef f(OLD_VERSION):\n    if OLD_VERSION:\n        lib.gone": None,
        "def f():\n    try:\n        import absent\n    except ImportError:\n        pass": None,
        "import s0\nfrom helpers import anything": None,
        "def f():\n    raise ValueError": None,
    }
    write("deep/helpers.py", "")
    for number, source in enumerate(expected):
        write(f"s{number}.py", source)
    told = {f.location.file: f.severity for f in check(code=["."]).findings}
    assert {source: told.get(f"s{n}.py") for n, source in enumerate(expected)} == expected


def test_an_import_makes_a_corner_matter(env, check):
    env.add("app", "1.0", ["lib"], {"app/__init__.py": "", "app/_corner.py": "import lib.gone"})
    write("run.py", "\nimport app._corner")
    assert check().findings == ()
    (finding,) = check(code=["run.py"]).findings
    assert (finding.subjects, finding.location.line) == (("app", "lib"), 2)


def test_a_notebook_s_cells_share_their_names(check):
    cells = ["%matplotlib inline\nimport lib\nfiles = !ls\nlib?", "%%bash\nlib.shell", "a = ("]
    write("n.ipynb", text := notebook(*cells, "%%time\nx = 1\nlib.gone"))
    report = check(code=["n.ipynb"])
    (finding,) = report.findings
    assert finding.constraint.missing == ("lib.gone",)
    assert text.splitlines()[finding.location.line - 1].strip() == '"lib.gone"'
    assert any(item.reason.startswith("code cell 3") for item in report.not_checked)


def test_a_notebook_that_installs_packages_draws_only_warnings(found):
    write("n.ipynb", notebook("!pip install absent", "import absent"))
    write("r.ipynb", notebook("import absent", language="R"))
    assert found(code=["."]) == ["warning code/missing-module"]


@pytest.mark.parametrize("text", ["", "[]", '{"cells": [1]}', '{"worksheets": []}', "[" * 9999])
def test_a_damaged_notebook_is_not_checked(check, text):
    write("n.ipynb", text)
    report = check(code=["n.ipynb"])
    assert report.findings == ()
    assert "n.ipynb" in [item.subject for item in report.not_checked]


def test_environments_and_hidden_folders_are_not_the_user_s_code(found):
    for name in ("env/x.py", ".tox/x.py", "build/x.py"):
        write(name, "import absent")
    write("env/pyvenv.cfg", "")
    assert found(code=["."]) == []
    write("new.py", "import absent")
    assert found(code=["."]) == ["error code/missing-module"]


def test_a_wrong_path_is_named(check):
    with pytest.raises(CompatError, match=r"--code nowhere\.py: no such file"):
        check(code=["nowhere.py"])


@pytest.mark.parametrize("name", ["conversion", "is_train", "sha256"])
def test_a_parameter_is_no_test_of_what_is_installed(install, found, name):
    install("steady", "")
    Path("run.py").write_text(
        f"import steady\ndef main({name}):\n    if {name}:\n        steady.gone\n"
    )
    assert found(code="run.py") == ["warning code/missing-name"]


def test_odd_keywords_and_minimums_are_survived(install, found):
    install("steady", "def call(a=1): pass")
    install("picky", "_MIN_VERSIONS = {'steady': '1.0+cpu'}", ["steady"])
    Path("run.py").write_text("import picky, steady\nsteady.call(**{'a(b': 1})\n")
    assert found(code="run.py") == ["error code/call-arguments"]
