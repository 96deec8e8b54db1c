"""Imports that fail by way of a helper, a table, a lazy module or a shared namespace."""

from pathlib import Path

import pytest


@pytest.mark.parametrize(("bound", "codes"), [("1", ["error app/version-check"]), ("3", [])])
def test_a_version_guard_through_a_table_and_a_helper(install, found, bound, codes):
    install("lib", "")
    versions = """
        from importlib.metadata import version

        def require_version(name, most):
            if int(version(name).split(".")[0]) > int(most):
                raise ImportError(f"{name} is too new")
    """
    source = f"""
        from .versions import require_version

        MOST = {{"lib": "{bound}"}}
        for name in ["lib"]:
            require_version(name, MOST[name])
    """
    install("app", source, ["lib"], versions=versions)
    assert found() == codes


@pytest.mark.parametrize(("version", "codes"), [("5.1", []), ("6.0", ["error app/version-check"])])
def test_branches_on_a_parsed_version(install, found, version, codes):
    install("lib", f"__version__ = '{version}'", version=version)
    schema = """
        import lib

        major = lib.__version__[0]
        if major == "4":
            from .v4 import *
        elif major == "5":
            from .v5 import *
    """
    source = "from .schema import Record"
    install("app", source, ["lib"], schema=schema, v4="Record = 4", v5="Record = 5")
    assert found() == codes


def test_a_name_that_a_lazy_module_does_not_list(install, verdicts):
    source = """
        import importlib

        _HOMES = {"Model": "models"}

        def __getattr__(name):
            if name in _HOMES:
                return getattr(importlib.import_module(f"lib.{_HOMES[name]}"), name)
            raise AttributeError(name)
    """
    install("lib", source, models="class Model: pass")
    verdicts(fails=["from lib import Gone"], works=["from lib import Model"])


def test_a_namespace_that_distributions_share(env, verdicts):
    env.add("core", "2.0", files={"space/core/__init__.py": "def run(x): pass"})
    extra = "from space.core import run\ndef go(): run(1, old=2)"
    env.add("extra", "1.0", ["core"], {"space/extra/__init__.py": extra})
    (found,) = verdicts(fails=["from space.extra import go\ngo()"], works=["import space.extra"])
    assert found.subjects == ("extra", "core")


@pytest.mark.parametrize(
    ("module", "codes"), [("_inner", ["error space-extra/missing-module"]), ("plugin", [])]
)
def test_a_private_module_of_a_namespace_is_no_optional_one(env, found, module, codes):
    env.add("space", "2.0", ["space-extra"], {"space/core/__init__.py": ""})
    env.add("space-extra", "1.0", files={"space/extra/__init__.py": f"import space.{module}"})
    assert found() == codes


def test_a_call_that_runs_on_import(install, found):
    install("lib", "def field(default=None): pass")
    install("app", "import lib\nclass Settings:\n    name = lib.field(regex='x')", ["lib"])
    assert found() == ["error app/call-on-import"]


@pytest.mark.parametrize(
    ("use", "is_broken"),
    [("class Plot(extra.Base): pass", True), ("def plot(): return extra.Base", False)],
)
def test_an_optional_import_that_the_module_then_needs(install, found, use, is_broken):
    install("app", f"try:\n    import extra\nexcept ImportError:\n    extra = None\n{use}")
    assert bool(found()) == is_broken


@pytest.mark.parametrize(
    ("line", "codes"),
    [
        ("lib<2; extra == 'plots'", ["warning app/optional-bound"]),
        ("lib<3; extra == 'plots'", []),
        ("lib<2; extra == 'test'", []),
    ],
)
def test_a_bound_under_an_extra(install, found, line, codes):
    install("lib", "")
    install("app", "", [line])
    assert found() == codes


def test_a_table_of_minimum_versions(install, found):
    install("lib", "__version__ = '2.0'")
    source = """
        import importlib

        VERSIONS = {"lib": "3.0", "other": "1.0", "more": "1.0"}

        def optional(name):
            module = importlib.import_module(name)
            if module.__version__ < VERSIONS[name]:
                return None
            return module

        def save():
            if optional("lib") is None:
                raise OSError("nothing to save with")
    """
    install("app", source)
    assert "warning app/optional-bound" in found()
    Path("main.py").write_text("import app, lib\napp.save()\n")
    assert "error app/optional-bound" in found(code=["main.py"])
