"""An sdist is read for what it installs, and for what would stop its build."""

import pytest

from tests.index.fake_index import sdist

SETUP = "from setuptools import setup\n"
POINTS = "[distutils.setup_keywords]\nuse_2to3 = setuptools.dist:invalid_unless_false\n"


@pytest.fixture(autouse=True)
def newest_setuptools(project, index):
    files = {
        "setuptools/__init__.py": "def setup(**a): pass\nclass Extension: pass",
        "setuptools-99.0.dist-info/entry_points.txt": POINTS,
    }
    index.add("setuptools", "99.0", files=files)


@pytest.mark.parametrize(
    "files",
    [
        {"app/__init__.py": "from lib import old"},
        {"src/app/__init__.py": "from lib import old"},
        {"code/x.egg-info/top_level.txt": "other", "code/other.py": "from lib import old"},
    ],
)
def test_what_a_pure_sdist_installs(publish, publish_sdist, found, files):
    publish("lib", "2.0")
    publish_sdist("app", files, requires="Requires-Dist: lib\n")
    assert found("app") == ["error app/missing-name"]


def test_an_sdist_of_unknown_layout_is_not_checked(publish_sdist, check):
    publish_sdist("app", {"somewhere/thing.py": "import imp"})
    report = check("app")
    assert report.findings == () and report.coverage["app"] == ("metadata",)
    assert any("only a build would tell" in item.reason for item in report.not_checked)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"setup.py": SETUP + "setup()"}, None),
        ({"setup.py": "import pkg_resources"}, "needs pkg_resources"),
        ({"setup.py": "from setuptools import Feature"}, "needs setuptools.Feature"),
        ({"setup.py": "import imp"}, "needs imp, which Python 3.12"),
        ({"setup.py": "import numpy"}, "imports numpy"),
        ({"setup.py": "import app", "app/__init__.py": "import numpy"}, "imports numpy"),
        ({"setup.py": SETUP + "setup(use_2to3=True)"}, "use_2to3"),
        (
            {"setup.py": "import sys\ntry: import numpy\nexcept ImportError:\n  sys.exit(1)"},
            "numpy",
        ),
        ({"setup.py": SETUP + "# use_2to3=True"}, None),
        ({"setup.py": "try:\n    import numpy\nexcept ImportError:\n    pass"}, None),
        ({"setup.py": "import numpy", "pyproject.toml": "build-system.requires = ['numpy']"}, None),
        (
            {
                "setup.py": "import pkg_resources",
                "pyproject.toml": "build-system.requires = ['setuptools<70']",
            },
            None,
        ),
        ({"setup.py": "import imp", "pyproject.toml": "build-system.build-backend = 'flit'"}, None),
    ],
)
def test_a_setup_script_that_cannot_run(publish_sdist, check, files, expected):
    publish_sdist("app", {"app/__init__.py": "", **files})
    findings = [f for f in check("app").findings if f.code == "install/setup-fails"]
    assert [expected in f.message and f.severity for f in findings] == ["error"] * bool(expected)


def test_an_older_pip_may_build_it_all_the_same(publish_sdist, found):
    publish_sdist("app", {"app/__init__.py": "", "setup.py": "import pkg_resources"})
    assert found("app", python_version="3.10") == ["warning install/setup-fails"]


@pytest.mark.parametrize(
    ("optional", "expected"), [("", ["warning install/needs-compiler"]), ("optional=True", [])]
)
def test_one_that_is_compiled(publish, publish_sdist, found, optional, expected):
    setup = SETUP + f"setup(ext_modules=[dict({optional})])"
    publish_sdist("lib", {"lib/__init__.py": "", "lib/fast.c": "", "setup.py": setup})
    publish("app", "1.0", "import lib.fast\nfrom lib import fast", ["lib"])
    assert found("app") == expected


def test_a_plain_distutils_project_requires_nothing(index, check):
    members = {
        "PKG-INFO": b"Name: app\n",
        "setup.py": b"from distutils.core import setup",
        "app.py": b"",
    }
    index.add_file("app", "app-1.0.tar.gz", sdist("app-1.0", members))
    assert check("app", python_version="3.11").target.complete


@pytest.mark.parametrize(
    ("body", "expected"),
    [("raise SystemExit('use the other one')", ["error install/setup-fails"]), ("setup()", [])],
)
def test_a_placeholder(publish_sdist, found, body, expected):
    publish_sdist("app", {"setup.py": f"{SETUP}if __name__ == '__main__':\n    {body}"})
    assert found("app") == expected
