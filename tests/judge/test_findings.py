from dataclasses import replace

import pytest
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compat.judge.evaluate import judge
from compat.knowledge.givens import version_given
from compat.model.constraint import Truth
from compat.model.release import Release
from compat.model.target import Target
from compat.report.remedies import worded


def target_of(**versions):
    target = Target("t", Version("3.9"), "linux-x86_64")
    return target.with_releases(*(Release(n, Version(v)) for n, v in versions.items()))


def test_files_that_show_a_known_fault_become_its_evidence(matrix):
    target = target_of(pandas="2.0.3", numpy="2.0.1")
    (known,) = judge(target, matrix).findings
    seen = replace(known.constraint, origin="binary", evidence=("pandas/_libs/lib.so",))
    (merged,) = judge(target, matrix, [seen]).findings
    assert (merged.origin, merged.evidence) == ("rule", ("pandas/_libs/lib.so",))


def test_a_cap_excludes_an_installed_release_that_was_yanked(matrix):
    findings = worded(judge(target_of(tensorboardx="2.4", protobuf="4.21.0"), matrix)).findings
    assert "protobuf<4.21" in findings[0].ways_out


@pytest.mark.parametrize(
    ("python", "truth"),
    [("3.11", Truth.PARTLY), ("3.11.7", Truth.FALSE), ("3.11.9", Truth.TRUE), ("3.12", Truth.TRUE)],
)
def test_a_fault_of_later_patch_releases_is_only_possible_on_a_bare_python(python, truth):
    given = version_given("python", SpecifierSet(">=3.11.9"), Target("t", Version(python)))
    assert given.holds is truth


def test_no_upgrade_is_called_futile_that_would_bring_the_cure_and_no_downgrade_a_cure(matrix):
    target = replace(
        target_of(tensorflow="1.14.0", gast="0.5.4", h5py="3.8.0"), python=Version("3.7")
    )
    findings = {finding.code: finding for finding in judge(target, matrix).findings}
    assert not findings["tensorflow/gast-0-3"].no_fix  # 1.15 pins a gast that works.
    assert not any(way.startswith("tensorflow<") for way in findings["tensorflow/h5py-3"].ways_out)
