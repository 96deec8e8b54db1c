"""Find what would stop an sdist from being built, by reading its setup.py as the linker does."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import tomli
from packaging.specifiers import SpecifierSet

from compat.evidence.imports.failures import ImportFailure
from compat.evidence.imports.linker import Linker
from compat.evidence.limits import deep_and_uncollected
from compat.index.sdists import Sdist
from compat.index.wheels import Wheel, pack
from compat.knowledge.matrix import Matrix
from compat.model.constraint import Constraint, PackageTerm, Severity
from compat.model.release import SEED, Release
from compat.model.target import Target
from compat.model.versions import ANY_VERSION, normalize_name, parse_requirement
from compat.symbols.described import described_contents
from compat.symbols.lookup import Symbols

NEEDS_COMPILER, SETUP_FAILS = "install/needs-compiler", "install/setup-fails"
_FALLS_BACK = re.compile(rb"CCompilerError|CompileError|optional *= *True|BuildFailed")
_CONVERTING, _FIRST_WITHOUT_CONVERTING = "use_2to3", 58
_CONVERTS = re.compile(rb"""(?m)^[^#\n]*\buse_2to3["'\]]* *[=:] *True""")
_REFUSES_CONVERTING = re.compile(rb"use_2to3 *= *[\w.]+:invalid_unless_false")
# pip isolates a plain setup.py since 23.1, and the first Python to come with that is this one.
_ALWAYS_ISOLATED = (3, 11)
_EXITS = re.compile(rb"(?m)^([ \t]*)(?:sys\.)?exit\(")
_GIVES_UP = re.compile(rb"(?m)^[ \t]*(?:raise \w|(?:sys\.)?exit\()")
_FETCHES = re.compile(rb"subprocess|urlopen|urlretrieve|os\.system|fetch_build_eggs")
_INSTALLS = re.compile(rb"""fetch_build_eggs|['"]install['"] *,|system\([^)]*pip.? install""")
_SETUP_TOOLS = ("distutils", "pkg_resources", "setuptools")

# The newest setuptools in a range, as an installer would fetch it for the build.
Builder = Callable[[SpecifierSet], tuple[Release, Wheel] | None]


def build_constraints(
    release: Release, sdist: Sdist, target: Target, builder: Builder, matrix: Matrix
) -> Iterator[Constraint]:
    """What stands in the way of building a release that has no wheel."""
    setup, needs = sdist.read("setup.py"), _build_requirements(sdist)
    if sdist.is_compiled and not _FALLS_BACK.search(setup):
        why = "It has no wheel. The install fails without a compiler and the headers that it needs."
        yield _constraint(
            release, NEEDS_COMPILER, "warning", "is compiled when it is installed", why
        )
    is_empty = [path for path in sdist.sources if path.endswith(".py")] == ["setup.py"]
    if (
        is_empty
        and _GIVES_UP.search(setup)
        and not (sdist.has_native_sources or release.requires or _FETCHES.search(setup))
    ):
        why = "It holds no code and requires nothing. Its makers hold the name for another package."
        claim = "is a placeholder whose setup.py refuses to be installed"
        found_here = _constraint(release, SETUP_FAILS, "error", claim, why)
        yield replace(found_here, advice=("the package that its page on the index names",))
        return
    if not (setup and SEED in needs and (found := builder(needs[SEED]))):
        return
    tool, wheel = found
    why = f"It has no wheel, and pip and uv build it in an environment of its own, with {tool}."
    severity: Severity = "error"
    if (
        target.python
        and target.python.release < _ALWAYS_ISOLATED
        and not sdist.read("pyproject.toml")
    ):
        severity = "warning"
        why += " The older pip that comes with this Python uses what is installed, and may succeed."
    points = wheel.read(f"{wheel.metadata_folder}/entry_points.txt") or b""
    if _CONVERTS.search(setup) and _REFUSES_CONVERTING.search(points):
        claim = f"cannot be built: its setup.py asks for use_2to3, which {tool} refuses"
        yield replace(
            _constraint(release, SETUP_FAILS, severity, claim, why), missing=(_CONVERTING,)
        )
        return
    alone = needs.keys() <= {SEED, "wheel"}
    for failure in _setup_failures(release, sdist, target, found, matrix):
        is_ours = failure.provider in (SEED, "python") or failure.what.startswith(_SETUP_TOOLS)
        if failure.kind in ("name", "module") and is_ours:
            lacker = tool if failure.provider != "python" else f"Python {target.python}"
            lack = f"needs {failure.what}, which {lacker} does not have"
        elif failure.kind == "absent" and alone and not failure.what.startswith("wheel"):
            lack = f"imports {failure.what}, which it does not ask to be built with"
        elif failure.kind == "syntax":
            lack = f"has code that Python {target.python} rejects: {failure.what}"
        else:
            continue
        path = failure.path.rpartition("site-packages")[2][1:].replace("\\", "/")
        place = f"{path}:{failure.line}"
        claim = f"cannot be built: its setup.py {lack}"
        lacking = () if failure.provider == "python" else (failure.what,)
        found_here = _constraint(release, SETUP_FAILS, severity, claim, why)
        yield replace(found_here, evidence=(place,), missing=lacking)
        return


def builds_in(target: Target, constraint: Constraint, matrix: Matrix) -> bool:
    """Whether a setup.py that fails on its own finds what it lacks among a target's packages."""
    tool = target.packages.get(SEED)
    if not (constraint.code == SETUP_FAILS and constraint.missing and tool and tool.version):
        return False
    if constraint.missing[0] == _CONVERTING:
        return tool.version.major < _FIRST_WITHOUT_CONVERTING
    if constraint.missing[0].startswith(_SETUP_TOOLS):
        return tool.version in matrix.venv.setuptools.values()
    return matrix.provider_of(constraint.missing[0]) in target.packages


def _setup_failures(
    release: Release, sdist: Sdist, target: Target, tool: tuple[Release, Wheel], matrix: Matrix
) -> list[ImportFailure]:
    if _INSTALLS.search(sdist.read("setup.py")):
        return []  # It may fetch what it lacks.
    packages = {release.name: replace(release, requires=()), SEED: tool[0]}
    building = replace(target, packages=packages, complete=True)
    # The linker knows `raise` as the end of a script, and no call.
    script = pack(_EXITS.sub(rb"\1raise SystemExit(", sdist.read("setup.py")))
    unpacked = Wheel(sdist.index, sdist.file, {**sdist.sources, "setup.py": script})
    wheels = {release.name: unpacked, SEED: tool[1]}
    symbols = Symbols(building, described_contents(building, wheels, matrix))
    with contextlib.closing(symbols), deep_and_uncollected():
        return list(Linker(building, matrix, symbols).link("setup"))


def _build_requirements(sdist: Sdist) -> dict[str, SpecifierSet]:
    """By name. There are none where the backend is not one that runs setup.py."""
    try:
        table = tomli.loads(sdist.read("pyproject.toml").decode("utf-8-sig")).get(
            "build-system", {}
        )
        if not table.get("build-backend", SEED).startswith(SEED):
            return {}
        parsed = filter(None, map(parse_requirement, table.get("requires", ())))
        return {SEED: ANY_VERSION} | {normalize_name(r.name): r.specifier for r in parsed}
    except (ValueError, AttributeError, TypeError):
        return {}


def _constraint(
    release: Release, code: str, severity: Severity, claim: str, why: str
) -> Constraint:
    return Constraint(
        terms=(PackageTerm.exactly(release),),
        code=code,
        severity=severity,
        origin="imports",
        basis="inspected",
        message=f"{{{release.name}}} {claim}",
        why=why,
        advice=(f"a release of {release.name} that has a wheel",),
    )
