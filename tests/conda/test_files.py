"""conda's and pixi's files, read and solved."""

from pathlib import Path

import pytest

import compat
import compat.predict.conda
from compat.model.errors import CompatError
from tests.conda.conftest import PYTHON, TAG
from tests.recipes.conftest import ABI, graded, versions

LINUX = {"platform": "linux-x86_64", "quick": True}


@pytest.fixture
def environment(write, channel, index):
    """Write an environment.yml with these lines for conda, and those for pip."""
    for version in ("1.26.4", "2.0.1"):
        channel.add("numpy", version)
        index.add("numpy", version)
    channel.add("pandas", "2.0.3", "numpy >=1.21,<2.0a0")
    index.add("pandas", "2.0.3", ["numpy"])

    def run(*lines, pip=()):
        text = f"channels: [{channel.url}]\ndependencies:\n" + "".join(f"  - {x}\n" for x in lines)
        text += "  - pip:\n" * bool(pip) + "".join(f"    - {line}\n" for line in pip)
        return write("environment.yml", text)

    return run


def test_condas_own_metadata_decides(environment):
    report = compat.check(environment("pandas"), **LINUX)
    assert versions(report) == {"numpy": "1.26.4", "pandas": "2.0.3", "pip": "25.0"}
    assert (str(report.target.python), report.findings) == (f"{PYTHON}.0", ())


def test_what_the_solver_refuses_is_an_error_at_its_line(environment):
    report = compat.check(environment("python", "pandas", "numpy>=2"), ignore=ABI, **LINUX)
    (finding,) = report.findings
    assert (finding.code, finding.location.line) == ("input/unsatisfiable", 4)
    assert "numpy >=1.21,<2.0a0" in finding.why


def test_what_the_channel_lacks_is_a_warning(environment):
    assert graded(compat.check(environment("absent"), **LINUX)) == ["warning input/unsatisfiable"]


def test_pip_keeps_what_conda_installed_while_it_will_do(environment, index):
    assert not compat.check(environment("numpy<2", pip=["pandas==2.0.3"]), **LINUX).findings
    index.add("app", "1.0", ["numpy>=2"])
    report = compat.check(environment("pandas", pip=["app"]), **LINUX)
    assert graded(report) == [
        f"error {ABI}",
        "error declared/conflict",
        "note files/overwrote-conda",
    ]


def test_the_wheels_of_the_pip_list_are_read_and_condas_are_not(environment, index):
    index.add("lib", "1.0")
    code = "from numpy import only_in_condas\nimport cv2\nfrom lib import gone"
    index.add("app", "1.0", ["lib", "numpy"], {"app/__init__.py": code})
    report = compat.check(environment("numpy", pip=["app"]), platform="linux-x86_64")
    assert [finding.subjects for finding in report.findings] == [("app", "lib")]


def test_without_the_solver_only_the_lines_are_judged(environment, monkeypatch):
    monkeypatch.setattr(compat.predict.conda, "has_solver", lambda: False)
    report = compat.check(environment("pandas=2.0.3"), **LINUX)
    assert (versions(report), report.outcome) == ({"pandas": "2.0.3"}, "passed")
    assert "compat[conda]" in report.not_checked[0].reason


def test_a_channel_that_fails_makes_it_incomplete(write, channel, closed_port, monkeypatch):
    name = write("environment.yml", f"channels: [{closed_port}/c]\ndependencies: [numpy]")
    assert "do not allow" in compat.check(name, **LINUX).not_checked[0].reason
    monkeypatch.delenv("CONDA_ALLOWLIST_CHANNELS")
    assert compat.check(name, **LINUX).outcome == "incomplete"


def test_the_users_settings_name_channels_and_mirrors(environment, write, channel, monkeypatch):
    name = write("env.yml", "dependencies: [numpy]")
    assert "name a channel" in compat.check(name, **LINUX).not_checked[0].reason
    settings = f"channels: [own]\nchannel_alias: {channel.folder.parent.as_uri()}"
    monkeypatch.setenv("CONDARC", write("condarc", settings))
    assert versions(compat.check(name, **LINUX))["numpy"] == "2.0.1"


@pytest.fixture
def torch(channel):
    for version, cuda in (("2.1.0", "11.8"), ("2.8.0", "12.9")):
        channel.add("cuda-version", cuda, build="0", files={})
        channel.add("pytorch", version, build=f"cpu_{TAG}_0")
        build = f"cuda{cuda.replace('.', '')}_{TAG}_200"
        channel.add("pytorch", version, "__cuda", f"cuda-version {cuda}", build=build, number=200)


def test_a_card_gets_the_cuda_build_and_its_verdict(environment, torch):
    name = environment("pytorch=2.1", "cuda-version=11.8")
    assert compat.check(name, **LINUX).target.packages["torch"].facts["accelerator"] == "cpu"
    for offline in (False, True):
        report = compat.check(name, gpu="RTX 5090", need="gpu", offline=offline, **LINUX)
        assert graded(report) == ["error gpu/architecture"]


def test_a_fix_takes_condas_names_and_builds(environment, torch, run_compat):
    name = environment("pytorch=2.1  # why", "cuda-version=11.8")
    done = run_compat("fix", name, "--gpu", "RTX 5090", "--platform", "linux-x86_64", "--write")
    assert done.returncode == 0, done.stdout + done.stderr
    assert Path(name).read_text().endswith("dependencies:\n  - pytorch=2.8.0=*cuda129*  # why\n")
    assert compat.check(name, gpu="RTX 5090", need="gpu", **LINUX).ok


def test_a_fix_pins_what_conda_brings_in(environment, channel, rules, run_compat):
    channel.add("alpha", "1.0", "beta")
    for version in ("1.1", "2.0"):
        channel.add("beta", version)
    name = environment("alpha", pip=["numpy"])
    done = run_compat("fix", name, "--matrix", rules, "--platform", "linux-x86_64", "--write")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "  - alpha\n  - beta==1.1\n  - pip:\n" in Path(name).read_text()


PIXI = """
[workspace]
channels = ["{channel}"]
platforms = ["osx-arm64", "linux-64"]
[dependencies]
numpy = "<2"
[target.linux-64.dependencies]
numpy = {{ version = "2.0.*" }}
[feature.old.pypi-dependencies]
pandas = "==2.0.3"
[environments]
old = ["old"]
"""


def test_each_environment_of_a_workspace_is_a_target(environment, write, channel):
    write("pixi.toml", PIXI.format(channel=channel.url))
    default, old = compat.check_all(".", quick=True)
    assert (default.target.source, default.findings) == ("pixi.toml[default]", ())
    assert (graded(old), old.findings[0].location.line) == ([f"error {ABI}"], 10)
    assert compat.check("pixi.toml[old]", platform="macos-arm64", offline=True).ok


def test_a_fix_is_written_into_the_workspace(environment, write, channel, run_compat):
    write("pixi.toml", PIXI.format(channel=channel.url))
    done = run_compat("fix", "pixi.toml[old]", "--keep", "pandas", "--quick", "--write")
    assert done.returncode == 0, done.stdout + done.stderr
    expected = PIXI.format(channel=channel.url).replace('{ version = "2.0.*" }', '"==1.26.4"')
    assert Path("pixi.toml").read_text() == expected


def test_pixi_lets_pip_replace_nothing(environment, write, channel, index):
    index.add("app", "1.0", ["numpy>=2"])
    project = f'[project]\nname = "p"\nrequires-python = "=={PYTHON}.*"\ndependencies = ["app"]\n'
    tables = f'[tool.pixi.workspace]\nchannels = ["{channel.url}"]\nplatforms = ["linux-64"]\n'
    write("pyproject.toml", f'{project}{tables}[tool.pixi.dependencies]\nnumpy = "<2"')
    assert graded(compat.check("pyproject.toml", quick=True)) == ["error input/unsatisfiable"]


def test_unsolved_lines_of_pixi_are_left_to_its_solver(write):
    text = '[project]\nchannels = ["c"]\n[dependencies]\npandas = "2.0.3.*"\nnumpy = "2.1.*"'
    report = compat.check(write("pixi.toml", text), offline=True)
    assert (report.findings, report.not_checked[0].subject) == ((), "conda's dependencies")


URL = "https://example.invalid/c/{}/{}-py311_0.conda"
WHEEL = "https://example.invalid/packages/pandas-2.0.3-cp311-cp311-manylinux2014_x86_64.whl"
CONDA_LOCK = f"""version: 1
package:
- {{name: numpy, version: 2.0.1, manager: conda, platform: linux-64,
   url: {URL.format("linux-64", "numpy-2.0.1")}}}
- name: numpy
  version: 1.26.4
  manager: conda
  platform: osx-arm64
- {{name: pandas, version: 2.0.3, manager: pip, platform: linux-64, url: {WHEEL}}}
"""
PIXI_LOCK = f"""version: 7
platforms:
- {{name: p1, subdir: linux-64}}
environments:
  default:
    packages:
      osx-arm64:
      - conda: {URL.format("osx-arm64", "numpy-1.26.4")}
      p1:
      - conda: {URL.format("linux-64", "numpy-2.0.1")}
      - pypi: {WHEEL}
packages:
- conda: {URL.format("linux-64", "numpy-2.0.1")}
- pypi: {WHEEL}
  name: pandas
  version: 2.0.3
"""


@pytest.mark.parametrize(("text", "line"), [(CONDA_LOCK, 9), (PIXI_LOCK, 14)])
def test_a_lock_is_read_for_one_platform(write, text, line):
    report = compat.check(write("lock", text), offline=True)
    assert (graded(report), report.findings[0].location.line) == ([f"error {ABI}"], line)
    assert "also for macos-arm64" in report.target.remarks[0]
    other = compat.check("lock", offline=True, platform="macos-arm64")
    assert versions(other) == {"numpy": "1.26.4"}
    with pytest.raises(CompatError, match="does not read version 9"):
        compat.check(write("lock", "version: 9" + text[10:]), offline=True)


def test_a_locked_build_is_not_judged_as_the_wheel_of_its_version(write):
    rows = (("numpy", "2.3.5", ""), ("tensorflow", "2.19.1", "numpy: '>=1.23,<3'"))
    text = "version: 1\npackage:\n" + "".join(
        f"- name: {name}\n  version: {version}\n  manager: conda\n  dependencies: {{{needs}}}\n"
        for name, version, needs in rows
    )
    report = compat.check(write("conda-lock.yml", text), offline=True)
    assert (len(report.target.packages), report.findings) == (2, ())


def test_an_explicit_list_has_lines_and_a_platform(write):
    torch = "https://example.invalid/pytorch/linux-64/pytorch-2.1.0-py3.10_cuda12.1_0.tar.bz2#0"
    name = write("spec.txt", f"# platform: linux-64\n@EXPLICIT\n{torch}\n")
    report = compat.check(name, gpu="RTX 5090", offline=True)
    assert (report.target.platform, report.findings[0].location.line) == ("linux-x86_64", 3)
    assert "sm_90" in report.findings[0].evidence[-1]


def test_a_fix_for_lines_that_the_solver_refuses(environment, run_compat):
    name = environment(f"python={PYTHON}", "pandas=2.0.3", "numpy>=2")
    done = run_compat("fix", name, "--platform", "linux-x86_64", "--write")
    assert done.returncode == 0, done.stdout + done.stderr
    assert Path(name).read_text().endswith("  - pandas=2.0.3\n  - numpy=1.26.4\n")


def test_no_plan_guesses_which_card_a_build_serves(write, index):
    index.add("torch", "2.8.0")
    name = write("environment.yml", "dependencies: [python=3.10, cudatoolkit=11.3, pytorch=1.11.0]")
    outcome = compat.fix(name, gpu="RTX 5090", need="gpu")
    assert outcome.kind == "undecided" and "which cards" in outcome.reasons[0]


def test_a_selector_limits_a_line_to_some_platforms(write):
    lines = (
        "a=1.0.0  # [not win]",
        "b=1.0.0 # [osx and arm64]",
        "sel(win): c=1.0.0",
        "d # [py<38]",
    )
    name = write("env.yml", "dependencies:\n" + "".join(f"- {line}\n" for line in lines))
    for platform, names in (("macos-arm64", "ab"), ("windows-x86_64", "c"), (None, "")):
        report = compat.check(name, offline=True, platform=platform)
        assert "".join(report.target.packages) == names
    assert {"a", "b", "c", "d"} <= {item.subject for item in report.not_checked}
