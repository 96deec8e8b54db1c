import random
from pathlib import Path

import pytest

import compat
from compat.inputs.formats import requirements
from compat.inputs.formats.pyproject import add_local_project
from compat.model.versions import normalize_name
from compat.text import read_document

LINUX = {"python_version": "3.11", "platform": "linux-x86_64", "offline": True}
CLEAN = "scikit-learn==1.5.1\npandas==2.0.3\nnumpy==2.0.1\n"


def versions(target):
    listed = (release for release in target.packages.values() if release.location)
    return {r.name: str(r.version or r.allowed or "") for r in listed}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        ("# données\n" + CLEAN).encode("cp1252"),
        CLEAN.upper().replace("-", "_"),
        CLEAN.replace("==", "\t==\t").replace("\n", "\t# why\n\t"),
        CLEAN.replace("==", "\u00a0== "),
        CLEAN.replace("==", "==\\\n"),
        CLEAN.replace("\n", " \\ \n  --hash=sha256:ab\n"),
        "(venv) me@box:~/x$ pip freeze\n" + CLEAN + "(venv) me@box:~/x$ ",
        "PS C:\\Users\\me> python -m pip freeze\n" + CLEAN + "PS C:\\Users\\me>",
        "C:\\work>type requirements.txt\n" + CLEAN,
        "```\n!pip freeze\n" + CLEAN + "[notice] A new release of pip is available\n```",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(write, load, text):
    loaded = load(write("r.txt", text), **LINUX)
    assert versions(loaded.target) == {"scikit-learn": "1.5.1", "pandas": "2.0.3", "numpy": "2.0.1"}
    assert not loaded.problems


def test_a_bad_line_is_reported_with_its_place_and_the_rest_is_checked(write):
    report = compat.check(write("r.txt", "pandas==2.0.3\n  six=1.16\nnumpy==2.0.1\n"), **LINUX)
    found = {f.code: (f.location.line, f.location.column) for f in report.findings}
    assert found == {"pandas/numpy2-abi": (1, 1), "input/unreadable-line": (2, 3)}
    assert "r.txt:2" in [item.subject for item in report.not_checked]


def test_includes_are_read_from_the_including_files_folder(write, load):
    write("req/base.txt", "pandas==2.0.3\n-c ../limits.txt\n")
    write("limits.txt", "numpy==2.0.1\nscipy==1.0\n")
    target = load(write("r.txt", "-rreq/base.txt\n--requirement=req/base.txt\n"), **LINUX).target
    assert versions(target) == {"pandas": "2.0.3", "numpy": "2.0.1"}  # Nothing needs scipy.
    assert Path(target.packages["pandas"].location.file) == Path("req/base.txt")


def test_urls_paths_and_variables(write, load, monkeypatch):
    monkeypatch.setenv("SIX", "1.16.0")
    write(
        "pyproject.toml",
        '[project]\nname="me"\ndependencies=["a>1"]\noptional-dependencies.x=["b"]',
    )
    lines = [
        "six==${SIX}",
        "https://example.com/torch-2.1.0%2Bcu118-cp311-cp311-linux_x86_64.whl",
        "-e git+https://example.com/x.git@v1#egg=My_Tool",
        "other @ git+https://example.com/y.git",
        "vendor/old-0.3.tar.gz",
        "-e .[x]",
        "git+https://example.com/unnamed.git",
    ]
    target = load(write("r.txt", "\n".join(lines)), **LINUX).target
    expected = {"six": "1.16.0", "torch": "2.1.0+cu118", "my-tool": "", "other": "", "old": "0.3"}
    assert versions(target) == {**expected, "a": ">1", "b": ""}
    assert {item.subject for item in target.not_checked} == {"r.txt:7", "my-tool", "other", "old"}


def test_credentials_are_not_repeated(write, run_compat):
    write("r.txt", "six==1.0\n--bogus https://me:hunter2@example.com/simple\n")
    output = run_compat("check", "r.txt", "--offline").stdout
    assert "example.com" in output
    assert "hunter2" not in output


def test_a_marker_that_cannot_be_decided_is_not_guessed(write):
    write(
        "r.txt",
        'pandas==2.0.3\nnumpy==2.0.1; python_version>="3.11"\nnumpy==1.26.4; python_version<"3.11"',
    )
    unknown = compat.check("r.txt", offline=True)
    assert unknown.ok
    assert "numpy" in [item.subject for item in unknown.not_checked]
    options = compat.TargetOptions(
        python_version=["3.10", "3.11"], platform=["linux-x86_64", "macos-arm64"], offline=True
    )
    assert [report.ok for report in compat.check_all(["r.txt"], options)] == [
        True,
        True,
        False,
        False,
    ]


def test_a_marker_on_every_line_hides_none(write, load):
    write("r.txt", CLEAN.replace("\n", ' ; python_version >= "3.9" and python_version < "4.0"\n'))
    assert len(load("r.txt", offline=True).target.packages) == 3


@pytest.mark.parametrize("text", ["six==1.0\nSix==1.1", "six>=2\nsix<1", "six>2,<1"])
def test_lines_that_contradict(write, text):
    (finding,) = compat.check(write("r.txt", text), **LINUX).findings
    assert (finding.code, finding.severity) == ("input/contradiction", "error")
    assert finding.location.line == text.count("\n") + 1


def test_lines_that_agree_are_joined(write, load):
    loaded = load(write("r.txt", "a[x]>=1\na[y]>=2,<3\nb==1.0\nb==1.0+cpu\n"), **LINUX)
    assert [str(entry) for entry in loaded.wanted] == ["a[x,y]<3,>=2", "b==1.0+cpu"]
    assert not loaded.problems


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        ("--index-url https://mirror.example.com/whl/cu118", "2.1.0+cu118"),
        ("--extra-index-url https://mirror.example.com/whl/cpu/", "2.1.0+cpu"),
        ("--extra-index-url https://mirror.example.com/whl/cu102", "2.1.0"),  # It has no 2.1.0.
        ("--index-url https://mirror.example.com/simple", "2.1.0"),
    ],
)
def test_an_index_selects_the_build(write, load, option, expected):
    target = load(write("r.txt", f"{option}\ntorch==2.1.0\nsix==1.16.0"), **LINUX).target
    assert versions(target) == {"torch": expected, "six": "1.16.0"}


def test_a_packages_own_index_makes_its_build_unknown(write):
    machine = {"gpu": "A100", "cuda": "12.1", "need": "gpu", "offline": True, **LINUX}
    pin = "onnxruntime-gpu==1.18.1\n"
    own = "--extra-index-url https://example.com/onnxruntime-cuda-12/simple/\n"
    assert not compat.check(write("a.txt", pin), **machine).ok
    assert compat.check(write("b.txt", own + pin), **machine).ok


@pytest.mark.parametrize(
    ("text", "severities"),
    [
        ("pandas>=2.0,<2.2.2\nnumpy>=2", ["error"]),
        ("pandas>=2.0,<2.3\nnumpy==2.0.1", ["note"]),
        ("pandas==2.0.3\nnumpy>=1.20", ["warning"]),
        ("pandas==2.0.3\nnumpy>=1.20,<2", []),
        ("pandas==2.0.3\nnumpy>=1.20\nscipy==1.10.1", []),  # That scipy caps numpy.
        ("numpy>=1.20\npandas>=1.3\nscipy>=1.5\nscikit-learn>=1.0\nmatplotlib>=3.3", []),
    ],
)
def test_ranges_offline(write, text, severities):
    report = compat.check(write("r.txt", text), **LINUX)
    assert [finding.severity for finding in report.findings] == severities


def test_a_pin_with_no_wheel(write):
    report = compat.check(write("r.txt", "torch==1.9.0"), **LINUX)
    assert ("index/no-wheel", "error") in [(f.code, f.severity) for f in report.findings]


def test_a_freeze_is_complete_and_needs_no_index(write, load, index):
    pins = "pandas==2.0.3 python-dateutil==2.9.0 pytz==2024.1 six==1.16.0 a==1 b==1 c==1 d==1"
    write("freeze.txt", "\n".join([*pins.split(), "numpy==1.26.4"]))
    old, new = (load("freeze.txt", python_version=python) for python in ("3.11", "3.12"))
    assert (old.target.complete, old.resolved) == (True, False)
    assert ("setuptools" in old.target.packages, "setuptools" in new.target.packages) == (
        True,
        False,
    )
    assert load(write("trimmed.txt", "\n".join(pins.split())), python_version="3.11").resolved


def _generated(rng):
    name = rng.choice(["numpy", "Foo_Bar", "a.b-c", "x"]) + str(rng.randrange(1000))
    extras = rng.choice(["", "", "[gpu]", "[a, b]"])
    versions = rng.choice(
        ["", "==1.2.3", " == 2.0rc1", ">=1,<2", "~=1.4", "==1.*", " (>=2)", "==1.0+cpu"]
    )
    marker = rng.choice(["", "", " ; python_version < '3.10'", '; os_name == "nt"'])
    hashes = rng.choice(
        ["", "", " --hash=sha256:ab", " \\\n    --hash=sha256:ab \\\n    --hash sha256:cd"]
    )
    line = rng.choice(
        [f"{name}{extras}{versions}{marker}{hashes}"] * 8
        + [
            f"{name}{extras} @ https://example.com/{name}.zip",
            f"-e git+https://example.com/x.git@v1#egg={name}{extras.replace(' ', '')}",
            f"git+https://example.com/x.git#egg={name}&subdirectory=y",
            "https://example.com/pkg-1.0-py3-none-any.whl",
            "--index-url https://example.com/simple",
            "-f https://example.com/links --pre",
            "--no-binary=:all:",
            "# a comment \\",
            "",
        ]
    )
    return rng.choice(["", "", "  "]) + line + rng.choice(["", "", "  # why==1"])


@pytest.mark.parametrize("seed", range(20))
def test_the_reader_agrees_with_pip_requirements_parser(write, seed):
    oracle = pytest.importorskip("pip_requirements_parser")
    rng = random.Random(seed)
    write("inner.txt", "\n".join(_generated(rng) for _ in range(5)))
    lines = [*(_generated(rng) for _ in range(30)), rng.choice(["-r inner.txt", "-c inner.txt"])]
    write("r.txt", rng.choice(["\n", "\r\n"]).join(lines))
    theirs = oracle.RequirementsFile.from_file("r.txt", include_nested=True)
    ours = requirements.read_requirements(read_document("r.txt"), add_local_project)
    assert not theirs.invalid_lines
    assert not ours.unreadable
    assert [
        (e.name, e.specifier, e.extras, e.marker, e.constraint_only, e.location.line)
        for e in ours.entries
    ] == [
        (
            normalize_name(r.name),
            r.specifier or "",
            set(r.extras),
            str(r.marker or ""),
            r.is_constraint,
            r.line_number,
        )
        for r in theirs.requirements
    ]
