"""The files in locks/ were written by uv, Poetry 1 and 2, pipenv, pip and pip-tools.

Each is of a project that asks for pandas==2.0.3. Only their hosts were changed.
"""

from pathlib import Path

import pytest

import compat
from compat.inputs.python_version import python_version_in
from compat.model.ranges import spanning_specifier

LOCKS = Path(__file__).parent / "locks"
PASTES = {
    "table": "$ pip list\nPackage Version\n------- -------\nnumpy   2.0.1\npandas  2.0.3\n",
    "json": '[{"name": "numpy", "version": "2.0.1"}, {"name": "pandas", "version": "2.0.3"}]',
    "one line": "Package Version --- --- numpy 2.0.1 pandas 2.0.3",
}
PROJECT = '[project]\nname = "demo"\n'
PROJECTS = {
    "project": PROJECT + 'dependencies = [\n  "pandas==2.0.3",\n]',
    "extra": PROJECT + '[project.optional-dependencies]\ndata = ["pandas==2.0.3"]',
    "group": '[dependency-groups]\ndata = ["pandas==2.0.3"]\nall = [{include-group = "data"}]',
    "poetry": '[tool.poetry.dependencies]\npython = "^3.9"\npandas = {version = "~2.0.1"}',
    "poetry group": '[tool.poetry.group.dev.dependencies]\npandas = "2.0.3"',
    "pipfile": '[packages]\npandas = "==2.0.3"',
    "conda": "name: x\ndependencies:\n  - python=3.11\n  - pip\n  - pip:\n    - pandas==2.0.3",
}
LINUX = {"python_version": "3.11", "platform": "linux-x86_64"}


def errors(report):
    return [finding.code for finding in report.findings if finding.severity == "error"]


def assert_points_at_pandas(report, path):
    assert errors(report) == ["pandas/numpy2-abi"]
    place = report.findings[0].location
    assert (
        Path(path).read_text().split("\n")[place.line - 1][place.column - 1 :].startswith("pandas")
    )


@pytest.mark.parametrize("name", sorted(p.name for p in LOCKS.iterdir() if "forked" not in p.name))
def test_each_lock_shows_the_conflict_whatever_its_name(write, index, name):
    path = write("input", (LOCKS / name).read_bytes())
    report = compat.check(path, python_version="3.11")
    assert_points_at_pandas(report, path)
    assert not any("resolved" in remark for remark in report.target.remarks)


@pytest.mark.parametrize("kind", PROJECTS)
def test_each_project_file_shows_the_conflict(write, index, kind):
    assert_points_at_pandas(compat.check(write("input", PROJECTS[kind]), **LINUX), "input")


@pytest.mark.parametrize("kind", PASTES)
def test_each_paste_shows_the_conflict(write, kind):
    assert errors(compat.check(write("input", PASTES[kind]), **LINUX)) == ["pandas/numpy2-abi"]


@pytest.mark.parametrize("name", ["uv.lock", "poetry.lock", "poetry-1.lock"])
def test_a_lock_says_what_pulls_a_package_in(load, name):
    assert load(LOCKS / name, offline=True).target.packages["numpy"].pulled_in_by == ("pandas",)


def test_a_lock_with_a_version_for_each_python(load):
    def numpy(**options):
        release = load(LOCKS / "uv-forked.lock", offline=True, **options).target.packages.get(
            "numpy"
        )
        return release and str(release.version)

    assert (numpy(python_version="3.8"), numpy(python_version="3.9"), numpy()) == (
        "1.24.4",
        "2.0.2",
        None,
    )


def test_conflicting_extras_are_checked_apart():
    lock = LOCKS / "uv-conflicts.lock"
    assert compat.check(f"{lock}[old]", offline=True).ok
    assert not compat.check(f"{lock}[new]", offline=True).ok
    with pytest.raises(compat.CompatError, match="there are: new, old"):
        compat.check(f"{lock}[gpu]", offline=True)


def test_a_lock_for_one_platform_has_no_wheel_for_another(write):
    text = (LOCKS / "pylock.pip.toml").read_text().replace("numpy", "other")
    report = compat.check(write("pylock.toml", text), platform="windows-x86_64")
    assert [(f.code, f.subjects) for f in report.findings] == [
        ("index/no-wheel", ("other", "platform"))
    ]


def test_a_cap_in_a_group_does_not_hide_the_projects_own_fault(write, index):
    write("pyproject.toml", PROJECTS["project"] + '\n[dependency-groups]\ndev = ["numpy<2"]')
    assert errors(compat.check("pyproject.toml", **LINUX)) == ["pandas/numpy2-abi"]
    assert compat.check("pyproject.toml[dev]", **LINUX).ok


def test_extras_that_are_alternatives_are_no_contradiction(write, index):
    extras = 'old = ["numpy<2", "demo[data]"]\nnew = ["numpy>=2", "demo[data]"]\n'
    extras += 'data = ["pandas==2.0.3"]'
    write("pyproject.toml", f"{PROJECT}[project.optional-dependencies]\n{extras}")
    (finding,) = compat.check("pyproject.toml", **LINUX).findings
    assert finding.message.endswith("(with [new])")


def test_uv_sources_and_overrides(write, load):
    uv = """dependencies = ["torch==2.1.0", "numpy<1"]
[tool.uv]
override-dependencies = ["numpy==1.26.4"]
sources.torch = [{index = "gpu", marker = "sys_platform == 'linux'"}]
index = [{name = "gpu", url = "https://example.com/whl/cu118", explicit = true}]"""
    write("pyproject.toml", PROJECT + uv)
    for platform, torch in (("linux-x86_64", "2.1.0+cu118"), ("windows-x86_64", "2.1.0")):
        packages = load("pyproject.toml", offline=True, platform=platform).target.packages
        assert {n: str(r.version) for n, r in packages.items()} == {
            "torch": torch,
            "numpy": "1.26.4",
        }


@pytest.mark.parametrize(
    ("poetry", "standard"),
    [
        ("^1.2.3", "<2,>=1.2.3"),
        ("^0.2.3", "<0.3,>=0.2.3"),
        ("^0.0.3", "<0.0.4,>=0.0.3"),
        ("^0.0", "<0.1,>=0.0"),
        ("~1.2.3", "<1.3,>=1.2.3"),
        ("~1", "<2,>=1"),
        ("1.2.*", "==1.2.*"),
        ("*", ""),
        (">= 1.2 < 1.5", "<1.5,>=1.2"),
        ("^2.0 || ^1.4", "<3,>=1.4"),
    ],
)
def test_poetrys_constraints(poetry, standard):
    assert str(spanning_specifier(poetry)) == standard


def test_condas_match_specs(write, load):
    specs = [
        "python=3.9",
        "conda-forge::numpy=1.23",
        "pytorch=1.12.1=py3.9_cuda11.3_0",
        "scipy >=1.7, <1.9",
        "h5py 3.1.0",
    ]
    text = "(base) $ conda env export\ndependencies:\n" + "".join(f"  - {s}\n" for s in specs)
    target = load(write("environment.yml", text)).target
    assert str(target.python) == "3.9"
    assert sorted(map(str, target.packages.values())) == [
        "h5py 3.1.0",
        "numpy==1.23.*",
        "scipy<1.9,>=1.7",
        "torch 1.12.1",
    ]


def test_a_folder_is_its_files_with_a_lock_in_place_of_its_project(write):
    write("p/pyproject.toml", PROJECTS["project"])
    write("p/uv.lock", (LOCKS / "uv.lock").read_bytes())
    for name in (
        "requirements-dev.txt",
        "requirements-dev.in",
        "requirements/gpu.txt",
        "notes.txt",
    ):
        write(f"p/{name}", "six==1.16.0")
    reports = compat.check_all(["p"], compat.TargetOptions(offline=True))
    sources = [Path(report.target.source).as_posix() for report in reports]
    assert sources == ["p/requirements-dev.txt", "p/uv.lock", "p/requirements/gpu.txt"]


def test_equal_snapshots_keep_their_own_names(write, env, run_compat):
    env.add("pandas", "2.0.3")
    env.add("numpy", "2.0.1")
    broken = run_compat("snapshot", "--python", env.python).stdout
    for name, text in (("a", broken), ("b", broken.replace('"2.0.1"', '"1.26.4"')), ("c", broken)):
        write(f"fleet/{name}.json", text)
    reports = compat.check_all(["fleet"])
    assert [(Path(r.target.source).stem, r.ok) for r in reports] == [
        ("a", False),
        ("b", True),
        ("c", False),
    ]


@pytest.mark.parametrize(
    ("poetry", "standard"),
    [("^1.0 || 1.5.0", "<2,>=1.0"), ("<3 | >=1,<2", "<3"), ("1.* | 3.*", "<4,>=1")],
)
def test_alternatives_are_spanned_whatever_their_order(poetry, standard):
    assert str(spanning_specifier(poetry)) == standard


@pytest.mark.parametrize(
    "text", ["3.12\n3.9\n", "# Ours.\n3.12", "cpython-3.12\r\n", "\ufeff 3.12"]
)
def test_the_first_version_of_a_python_version_file_counts(tmp_path, text):
    (tmp_path / ".python-version").write_text(text, encoding="utf-8")
    assert str(python_version_in(str(tmp_path / ".python-version"))) == "3.12"
