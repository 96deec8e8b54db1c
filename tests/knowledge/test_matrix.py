from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compat.catalog.builds import borrowed_requirements
from compat.judge.evaluate import judge
from compat.knowledge.matrix import Matrix
from compat.knowledge.validate import validate
from compat.model.errors import CompatError
from compat.model.release import Release
from compat.model.target import Target
from compat.report.remedies import worded

RULE = """
title = "{app} breaks with {lib}"
severity = "error"
why = "A name went."
sources = ["https://example.org/changes"]
[when.packages]
app = "<2"
lib = ">=3"
"""


def team_matrix(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text if isinstance(text, bytes) else text.encode())
    return Matrix([folder])


def target(*releases, **fields):
    fields = {"python": Version("3.11"), "platform": "linux-x86_64", **fields}
    return Target("t", **fields).with_releases(*releases)


def pin(name, version, **fields):
    return Release(name, Version(version), **fields)


def severities(matrix, *releases, **fields):
    return [finding.severity for finding in judge(target(*releases, **fields), matrix).findings]


def test_the_bundled_matrix_is_valid(matrix):
    assert validate(matrix) == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_teams_rule_is_added(tmp_path, encoding):
    saved = RULE.replace("\n", "\r\n").encode(encoding)
    matrix = team_matrix(tmp_path, {"rules/app/lib3.toml": saved})
    (finding,) = worded(judge(target(pin("app", "1.9"), pin("lib", "3.0")), matrix)).findings
    assert (finding.code, finding.basis) == ("app/lib3", "documented")
    assert finding.message == "app 1.9 breaks with lib 3.0"
    assert finding.ways_out == ("lib<3", "app>=2")


@pytest.mark.parametrize(
    ("lib", "expected"),
    [
        (pin("lib", "2.9"), []),
        (pin("lib", "3.0rc1"), ["error"]),
        (Release("lib", None, SpecifierSet(">=3.1")), ["error"]),
        (Release("lib", None, SpecifierSet(">=2")), ["warning"]),
        (Release("lib", None, SpecifierSet("<3")), []),
    ],
)
def test_versions_and_ranges(tmp_path, lib, expected):
    matrix = team_matrix(tmp_path, {"rules/app/lib3.toml": RULE})
    assert severities(matrix, pin("app", "1"), lib) == expected


def test_an_unlisted_package_is_unknown_unless_the_list_is_complete(tmp_path):
    matrix = team_matrix(tmp_path, {"rules/app/lib3.toml": RULE})
    for complete in (True, False):
        report = judge(target(pin("app", "1"), complete=complete), matrix)
        assert report.findings == ()
        assert ("lib" in {item.subject for item in report.not_checked}) != complete


def test_a_fact_holds_only_for_the_builds_that_its_row_selects(tmp_path):
    row = '[[build]]\nplatforms = ["linux-x86_64"]\nread = "wheel"\nsource = "s"\nbits = 32\n'
    rule = RULE.replace('app = "<2"', "app = { bits = 32 }")
    matrix = team_matrix(tmp_path, {"rules/app/bits.toml": rule, "facts/app/bits.toml": row})
    lib = pin("lib", "3")
    assert severities(matrix, pin("app", "1"), lib) == ["error"]
    assert severities(matrix, pin("app", "1"), lib, platform="macos-arm64") == []
    assert severities(matrix, pin("app", "1", custom_build=True), lib) == []
    assert severities(matrix, pin("app", "1", facts={"bits": 64}), lib) == []


def test_a_release_past_the_table_is_named(tmp_path):
    matrix = team_matrix(tmp_path, {"releases/app.toml": '"1.0" = { date = "2020-01-01" }'})
    reasons = [item.reason for item in judge(target(pin("app", "2.0")), matrix).not_checked]
    assert "2.0 is newer than anything verified (1.0)" in reasons


def test_a_newer_schema_is_refused(tmp_path):
    with pytest.raises(CompatError, match="schema 99 is newer"):
        team_matrix(tmp_path, {"matrix.toml": "schema = 99"})


def test_the_validator_lists_every_problem_with_its_file(tmp_path):
    files = {
        "rules/app/a.toml": RULE.replace('"error"', '"fatal"').replace("why", "wy"),
        "rules/app/b.toml": RULE.replace("{lib}", "{other}"),
        "rules/lib/c.toml": RULE.replace('">=3"', '"3 or so"'),
        "rules/lib/e.toml": RULE,
        "facts/app/d.toml": "[[build",
    }
    problems = validate(team_matrix(tmp_path, files))
    ours = [problem.split(": ") for problem in problems if problem.startswith(str(tmp_path))]
    assert [[Path(path).relative_to(tmp_path).as_posix(), said] for path, said, *_ in ours] == [
        ["rules/app/a.toml", "severity must be one of error, warning, note"],
        ["rules/app/a.toml", "why is missing"],
        ["rules/app/a.toml", "wy is not a known key; did you mean why?"],
        ["rules/lib/c.toml", "when.packages.lib.versions must be a version range, as a string"],
        ["rules/lib/e.toml", "when.packages must start with lib, the rule's folder"],
        ["facts/app/d.toml", "not valid TOML"],
        ["rules/app/b.toml", "the title's {other} is not in [when]"],
    ]


def test_a_misspelt_selector_is_skipped_and_named(tmp_path):
    row = '[[build]]\nversion = "<1"\nread = "run"\nsource = "s"\nnumpy_abi = "1"\n'
    matrix = team_matrix(tmp_path, {"facts/app/abi.toml": row})
    assert severities(matrix, pin("app", "5.0"), pin("numpy", "2.0.1")) == []
    (problem,) = validate(matrix)
    assert "abi.toml: build[0].version is not a known key; did you mean versions?" in problem


def test_a_bad_row_of_a_table_is_skipped_and_the_others_load(tmp_path):
    families = '[families]\napp = 3\nlib = ["lib", "lib2"]'
    matrix = team_matrix(tmp_path, {"matrix.toml": "schema = 1", "families.toml": families})
    assert (matrix.family("lib2"), matrix.family("tensorflow-cpu")) == ("lib", "tensorflow")
    assert "families.toml: families.app must be a string" in matrix.skipped[0]


@pytest.mark.parametrize(
    ("label", "kept"), [("cu128", {"triton"}), ("cpu", set()), ("rocm6.3", set())]
)
def test_a_vendors_build_shares_only_some_platform_requirements(matrix, label, kept):
    lines = ["filelock", 'setuptools; python_version >= "3.12"']
    lines += [
        f'{name}==3.3.0; platform_system == "Linux"' for name in ("triton", "nvidia-nccl-cu12")
    ]
    names = {Requirement(line).name for line in borrowed_requirements(lines, label, matrix)}
    assert names == {"filelock", "setuptools", *kept}


@pytest.mark.parametrize(("first", "problems"), [("fails", 0), ("passes", 1)])
def test_one_of_a_rules_witnesses_has_to_fail(tmp_path, first, problems):
    rule = (
        'title = "t"\nseverity = "error"\nwhy = "w"\nsymptom = "s"\n[when.packages]\napp = "<2"\n'
    )
    witness = '[[witness]]\npython = "3.11"\nrun = "import app"\n{} = [["app=={}"]]\n'
    text = rule + witness.format(first, 1) + witness.format("passes", 2)
    assert len(list(validate(team_matrix(tmp_path, {"rules/app/a.toml": text})))) == problems
