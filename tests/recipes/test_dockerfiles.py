"""A Dockerfile's image, stages and files, and what its commands leave installed."""

from pathlib import Path

import pytest

import compat
from compat.knowledge.images import find_image
from compat.knowledge.matrix import Matrix
from compat.model.errors import CompatError
from tests.recipes.conftest import ABI, SLIM, graded, versions


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("python:3.9.5-slim", "3.9.5 2.28 None None"),
        ("docker.io/library/python:3.11-bullseye@sha256:0", "3.11 2.31 None None"),
        ("ubuntu:22.04", "3.10 2.35 None None"),
        ("nvidia/cuda:11.8.0-cudnn8-runtime-ubuntu20.04", "3.8 2.31 11.8 8"),
        ("nvcr.io/nvidia/cuda:12.4.1-cudnn-devel-ubuntu22.04", "3.10 2.35 12.4 9"),
        ("pytorch/pytorch:2.1.0-cuda11.8-cudnn8-runtime", "3.10 2.31 None None"),
        ("pytorch/pytorch:2.5.1-cuda12.4-cudnn9-devel", "3.11 2.35 12.4 None"),
        ("tensorflow/tensorflow:2.10.0-gpu", "3.8 2.31 11.2 8.1"),
        ("rocm/pytorch:rocm6.2_ubuntu22.04_py3.10_pytorch_release_2.3.0", "3.10 2.35 None None"),
        ("ubuntu", "None None None None"),
    ],
)
def test_what_a_tag_tells(matrix, name, expected):
    image = find_image(name, matrix)
    machine = image.machine
    assert f"{image.python} {machine.glibc} {machine.cuda} {machine.cudnn}" == expected


def test_a_team_adds_its_own_images(tmp_path):
    row = "[[image]]\nnames = ['own/base']\ntag = '{}'\nsystem = 'jammy'\nsource = ['ours']\n"
    (tmp_path / "images.toml").write_text(row.format("(") + row.format("py(?P<python>.+)"))
    matrix = Matrix([tmp_path])
    own, known = find_image("own/base:py3.9", matrix), find_image("python:3.12", matrix)
    assert f"{own.python} {own.machine.glibc} {known.python}" == "3.9 2.35 3.12"
    assert "not a regular expression" in matrix.skipped[0]


@pytest.mark.parametrize("name", ["example/python:3.11", "python:3.11-alpine", "python@sha256:0"])
def test_an_unknown_image_is_unknown(check, name):
    report = check(f"FROM {name}\nRUN pip install pandas==2.0.3")
    assert (report.target.python, versions(report)) == (None, {"pandas": "2.0.3"})
    assert report.not_checked[0].subject == "the base image"
    assert not report.findings


def test_what_an_unknown_image_may_hold_makes_a_predicted_error_a_warning(check):
    text = "FROM example/base\nRUN pip install pandas==2.0.3"
    assert graded(check(text, python_version="3.11")) == [f"warning {ABI}"]
    assert graded(check(f"{text} numpy==2.0.1")) == [f"error {ABI}"]


def test_the_images_python_outranks_the_option(check):
    target = check(SLIM + "RUN pip install numpy", python_version=["3.9", "3.12"]).target
    assert (str(target.python), target.platform) == ("3.11", "linux-x86_64")


@pytest.mark.parametrize("offline", [False, True])
def test_a_later_install_replaces_an_earlier_one(check, offline):
    good, bad = "RUN pip install numpy==1.26.4\n", "RUN pip install numpy==2.0.1\n"
    pandas = "RUN pip install pandas==2.0.3\n"
    (finding,) = check(SLIM + good + pandas + bad, offline=offline).findings
    assert (finding.code, finding.severity, finding.location.line) == (ABI, "error", 3)
    assert not check(SLIM + bad + pandas + good, offline=offline).findings


def test_what_is_installed_stays_unless_it_is_upgraded_or_in_the_way(check, index):
    index.wheel("app", "1.0", "numpy>=2")
    start = SLIM + "RUN pip install numpy==1.26.4 && pip install pandas==2.0.3 numpy\n"
    assert versions(check(start))["numpy"] == "1.26.4"
    for command in ("-U numpy", "--force-reinstall pandas==2.0.3", "app"):
        assert graded(check(f"{start}RUN pip install {command}")) == [f"error {ABI}"], command
    assert not check(f"{start}RUN pip install -U pandas==2.0.3").findings
    assert not check(f"{start}RUN pip install --no-deps app").findings


def test_a_requirement_that_a_later_command_breaks_is_a_warning(check, index):
    index.wheel("app", "1.0", "numpy>=2")
    report = check(SLIM + "RUN pip install app\nRUN pip install numpy==1.26.4")
    assert graded(report) == ["warning declared/conflict"]
    assert not check(SLIM + "RUN pip install app && pip uninstall -y numpy").findings


def test_an_old_systems_pip_installs_lines_that_quarrel(check, index):
    index.wheel("app", "1.0", "numpy>=2")
    text = "FROM ubuntu:{}\nRUN pip3 install app==1.0 numpy==1.26.4"
    assert graded(check(text.format("20.04"))) == ["warning declared/conflict"]
    assert graded(check(text.format("22.04"))) == ["error declared/conflict"]


def test_a_command_that_is_not_read_may_have_mended_it(check):
    report = check(SLIM + "RUN pip install pandas==2.0.3 numpy==2.0.1\nRUN pip install -r x.txt")
    assert graded(report) == [f"warning {ABI}"]


def test_an_unquoted_range(check):
    report = check(SLIM + "RUN pip install numpy>=3 pandas")
    assert graded(report) == ["warning input/unquoted-range"]
    assert versions(report) == {"numpy": "2.0.1", "pandas": "2.2.2"}


def test_the_images_packages_are_those_of_its_day(check, index):
    index.wheel("numpy", "1.24.0", day="2023-01-01")
    index.wheel("app", "1.0", "numpy>=2")
    for name in ("torch", "torchvision", "torchaudio"):
        index.wheel(name, "2.1.0" if name != "torchvision" else "0.16.0", day="2023-10-04")
    start = (
        "FROM pytorch/pytorch:2.1.0-cuda11.8-cudnn8-runtime\nRUN pip install pandas==2.0.3 torch"
    )
    report = check(start, gpu="H100", need="gpu")
    assert (versions(report)["numpy"], versions(report)["torch"]) == ("1.24.0", "2.1.0+cu118")
    assert not report.findings
    assert "error gpu/architecture" in graded(check(start, gpu="RTX 5090", need="gpu"))
    assert "error torch/numpy2-abi" in graded(check(f"{start} app"))


def test_the_images_cuda_is_the_machines(check):
    text = "FROM nvidia/cuda:{}-cudnn8-runtime-ubuntu20.04\nRUN pip install tensorflow==2.10.0"
    options = {"offline": True, "gpu": "A100", "need": "gpu"}
    assert "error gpu/toolkit" in graded(check(text.format("12.1.0"), **options))
    assert not check(text.format("11.2.2"), **options).findings


@pytest.mark.parametrize(
    "copy",
    [
        "COPY deps/r.txt .\nRUN pip install -r r.txt",
        "COPY deps/*.txt /tmp/\nRUN pip install -r /tmp/r.txt",
        "COPY deps/r.txt /x.txt\nRUN pip install -r ../x.txt",
        "COPY . .\nRUN cd deps && pip install -r r.txt",
        "RUN --mount=type=bind,source=deps,target=/d pip install -r /d/r.txt",
    ],
)
def test_a_copied_file_is_read_from_the_repository(write, check, copy):
    write("deps/r.txt", "# pins\npandas==2.0.3\n")
    (finding,) = check(f"{SLIM}WORKDIR /app\n{copy}", "docker/app.Dockerfile").findings
    assert (finding.code, str(finding.location)) == (ABI, str(Path("deps/r.txt:2")))


def test_a_copied_project_is_installed(write, check):
    write(
        "setup.py", "from setuptools import setup\nsetup(extras_require={'a': ['pandas==2.0.3']})"
    )
    assert graded(check(SLIM + "COPY . /src\nRUN pip install -e '/src[a]'")) == [f"error {ABI}"]
    write("setup.py", "from setuptools import setup\nsetup(install_requires=['pandas==2.0.3'])")
    for commands in ("python setup.py install", "python -m build && pip install dist/*.whl"):
        assert graded(check(f"{SLIM}COPY . .\nRUN {commands}")) == [f"error {ABI}"]


@pytest.mark.parametrize(
    ("build", "take"),
    [
        ("python -m venv /v && /v/bin/pip install", "COPY --from=b /v /v"),
        ("pip install --user", "COPY --from=b /root/.local /root/.local"),
        ("pip install --prefix /i", "COPY --from=0 /i /usr/local"),
        ("pip wheel -w /w", "COPY --from=b /w /w\nRUN pip install /w/*"),
    ],
)
def test_the_last_stage_takes_what_a_builder_installed(check, build, take):
    builder = f"FROM python:3.11 AS b\nRUN {build} pandas==2.0.3\n"
    report = check(f"{builder}FROM python:3.11-bookworm\n{take}")
    assert (graded(report), str(report.target.machine.glibc)) == ([f"error {ABI}"], "2.36")


def test_each_stage_that_nothing_builds_on_is_a_target(write, index):
    base = "FROM python:3.11 AS base\nRUN pip install numpy==2.0.1\n"
    write(
        "Dockerfile", f"{base}FROM base AS old\nRUN pip install pandas==2.0.3\nFROM base AS new\n"
    )
    found = {r.target.source: graded(r) for r in compat.check_all("Dockerfile", quick=True)}
    assert found == {"Dockerfile[new]": [], "Dockerfile[old]": [f"error {ABI}"]}
    assert not compat.check("Dockerfile[old]", quick=True).ok
    with pytest.raises(CompatError, match="there are: new, old"):
        compat.check("Dockerfile[base]")


@pytest.mark.parametrize(
    ("commands", "python"),
    [
        ("apt-get install -y python3-pip && pip install a", "3.10"),
        ("apt-get install -y python3.11 && python3.11 -m pip install a", "3.11"),
        ("ln -sf /usr/bin/python3.9 /usr/bin/python3 && pip install a", "3.9"),
        (
            "update-alternatives --install /usr/bin/python python python3.9 1; "
            "python -m pip install a",
            "3.9",
        ),
        ("curl https://example.invalid/get-pip.py | python3.8 && pip install a", "3.8"),
        ("micromamba create -p /e && pip install a", "None"),
        ("uv venv --python 3.12 && uv pip install a", "3.12"),
        ("uv venv --python 3.8 /.venv && mkdir /app && cd /app && uv pip install a", "3.8"),
        ("curl https://example.invalid/Python-3.9.1.tgz && pip install a", "None"),
    ],
)
def test_which_python_gets_the_packages(read, commands, python):
    manifest = read(f"FROM ubuntu:22.04\nRUN {commands}")
    assert (str(manifest.python), [e.name for e in manifest.entries]) == (python, ["a"])


def test_a_venv_is_apart_from_the_tools_that_made_it(read, write):
    write(
        "pyproject.toml", '[project]\nname="p"\ndependencies=["a"]\n[dependency-groups]\ndev=["b"]'
    )
    manifest = read(SLIM + "RUN pip install uv\nCOPY . /app\nRUN cd /app && uv sync --no-dev")
    assert ([e.name for e in manifest.entries], manifest.other_parts) == (["a"], [])


def test_conda_in_an_image(read, write):
    write("environment.yml", "name: ml\ndependencies: [python=3.9, numpy]")
    manifest = read("""
        FROM ubuntu:22.04
        RUN wget https://example.invalid/Miniforge3-Linux-x86_64.sh -O m.sh && sh m.sh -b -p /c
        COPY environment.yml .
        RUN /c/bin/conda env create -f environment.yml
        SHELL ["conda", "run", "-n", "ml", "/bin/bash", "-c"]
        RUN mamba install -c own scipy=1.11 && pip install a
    """)
    first, second, third = (step.manifest for step in manifest.recipe.steps)
    assert [p.name for p in (*first.conda, *second.conda)] == ["python", "numpy", "scipy"]
    assert (second.channels.names, third.entries[0].name) == (["own", "conda-forge"], "a")


def test_a_fix_is_written_into_the_commands(write, index, run_compat):
    write(
        "Dockerfile", (SLIM + "RUN pip install \\\n  'pandas==2.0.3' && ls\n").replace("\n", "\r\n")
    )
    assert run_compat("fix", "Dockerfile", "--quick", "--write").returncode == 0
    assert Path("Dockerfile").read_bytes().endswith(b"'pandas==2.0.3' numpy==1.26.4 && ls\r\n")
    write("Dockerfile", SLIM + "ARG N=2.0.1\nRUN pip install pandas==2.0.3 numpy==$N six\n")
    index.wheel("six", "1.0")
    assert run_compat("fix", "Dockerfile", "--quick", "--write", "--keep", "pandas").returncode == 0
    assert Path("Dockerfile").read_text().endswith("pandas==2.0.3 numpy==1.26.4 six\n")


def test_a_plan_keeps_what_the_images_packages_require(write, index):
    for torch, vision, day in (
        ("2.1.0", "0.16.0", "2023-10-04"),
        ("2.7.0", "0.22.0", "2025-04-23"),
    ):
        index.wheel("torch", torch, day=day)
        index.wheel("torchvision", vision, f"torch=={torch}", day=day)
        index.wheel("torchaudio", torch, day=day)
    index.wheel("numpy", "1.24.0", day="2023-01-01")
    write("Dockerfile", "FROM pytorch/pytorch:2.1.0-cuda11.8-cudnn8-runtime\nRUN pip install numpy")
    (edit,) = compat.fix("Dockerfile", gpu="RTX 5090", need="gpu", quick=True).plans[0].edits
    assert "torch==2.7.0+cu128" in edit.new[0] and edit.new[0].endswith("/whl/cu128")


def test_what_an_image_may_hold_is_a_guess_until_it_is_pinned(check, index):
    index.wheel("torch", "2.0.1", day="2023-05-08")
    index.wheel("torchvision", "0.15.2", day="2023-05-08")
    index.wheel("numpy", "1.24.0", day="2023-01-01")
    index.wheel("torchaudio", "2.11.0")
    start = "FROM pytorch/pytorch:2.0.1-cuda11.7-cudnn8-runtime\nRUN pip install torchaudio"
    assert "warning torchaudio/older-torch" in graded(check(start))
    assert "error torchaudio/older-torch" in graded(check(f"{start}==2.11.0"))


@pytest.mark.parametrize(
    ("command", "settings", "names"),
    [
        ("uv sync", "", "a dev"),
        ("uv sync --all-extras", "", "a dev extra"),
        ("uv sync --all-groups", "", "a dev docs"),
        ("uv sync --all-groups --no-dev", "", "a docs"),
        ("UV_NO_DEV=0 uv sync", "", "a dev"),
        ("UV_NO_DEV=1 uv sync", "", "a"),
        ("uv sync", "[tool.uv]\ndefault-groups = ['docs']", "a docs"),
        ("poetry install", "", "a dev docs"),
        ("poetry install", "[tool.poetry.group.docs]\noptional = true", "a dev"),
    ],
)
def test_a_projects_tool_installs_its_own_choice_of_groups(read, write, command, settings, names):
    write(
        "pyproject.toml",
        "[project]\nname = 'p'\ndependencies = ['a']\noptional-dependencies.x = ['extra']\n"
        f"[dependency-groups]\ndev = ['dev']\ndocs = ['docs']\n{settings}",
    )
    entries = read(f"{SLIM}COPY . .\nRUN {command}").recipe.steps[-1].manifest.entries
    assert sorted(entry.name for entry in entries) == names.split()


def test_what_a_file_lists_is_uninstalled(read, write):
    write("old.txt", "pandas==2.0.3\n")
    assert read(f"{SLIM}COPY . .\nRUN pip uninstall -y -r old.txt").recipe.steps[-1].removed == (
        "pandas",
    )
