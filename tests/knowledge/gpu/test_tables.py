"""The GPU tables agree with each other and have no holes."""

import pytest
from packaging.version import Version

from compat.catalog.builds import known_builds
from compat.knowledge.labels import label_facts
from compat.knowledge.matrix import Matrix
from compat.knowledge.vendors import entry_for
from compat.model.requirements import active_requirements
from compat.model.target import Target

LINUX = Target("", platform="linux-x86_64")
WINDOWS = Target("", platform="windows-x86_64")


def builds(matrix, name, target, since="2018"):
    table = matrix.releases(name)
    return [
        build
        for build in known_builds(name, target, matrix)
        if not build.version.is_prerelease
        and table.get(build.version).wheels
        and table.get(build.version).date >= since
    ]


@pytest.mark.parametrize("target", [LINUX, WINDOWS], ids=lambda target: target.platform)
@pytest.mark.parametrize("name", ["torch", "tensorflow", "onnxruntime-gpu"])
def test_every_build_has_code_that_its_toolkit_can_compile(matrix, name, target):
    checked = 0
    for build in builds(matrix, name, target, since="2020-08"):
        assert "accelerator" in build.facts, build
        if build.facts["accelerator"] == "cuda" and build.version >= Version("1.7"):
            cuda = Version(build.facts["cuda"])
            entry = entry_for(cuda, matrix.cuda.toolkit)
            assert entry.oldest_card <= min(build.facts.get("sm", [999])), build
            if len(cuda.release) > 1 and "sm" in build.facts:
                assert max(build.facts["sm"]) <= entry.newest_card, build
                checked += 1
    assert checked > 10


def test_tagged_builds_agree_with_the_untagged_wheel_of_the_same_cuda(matrix):
    every = [b for b in builds(matrix, "torch", LINUX) if b.facts["accelerator"] == "cuda"]
    untagged = {(b.version.public, b.facts["cuda"]): b for b in every if not b.variant}
    pairs = [(b, untagged.get((b.version.public, b.facts["cuda"]))) for b in every if b.variant]
    pairs = [(tagged, plain) for tagged, plain in pairs if plain]
    assert len(pairs) > 20
    assert [str(t) for t, plain in pairs if t.facts["sm"] != plain.facts["sm"]] == []


@pytest.mark.parametrize("name", ["torchvision", "torchaudio"])
def test_each_tagged_companion_has_a_torch_on_the_same_index(matrix, name):
    torches = builds(matrix, "torch", LINUX)
    tagged = [build for build in builds(matrix, name, LINUX) if build.variant]
    assert len(tagged) > 80
    for build in tagged:
        wanted = [r.specifier for r in active_requirements(build, LINUX) if r.name == "torch"]
        assert any(
            torch.facts.get("index") == build.facts["index"]
            and all(torch.version in versions for versions in wanted)
            for torch in torches
        ), build


def test_every_tensorflow_rocm_names_a_known_rocm(matrix):
    for build in builds(matrix, "tensorflow-rocm", LINUX):
        assert entry_for(Version(build.facts["rocm"]), matrix.rocm.release), build
        assert "cuda" not in build.facts and "sm" not in build.facts, build


@pytest.mark.parametrize(
    ("label", "facts"),
    [
        ("cu92", {"accelerator": "cuda", "cuda": "9.2"}),
        ("cu121.with.pypi.cudnn", {"accelerator": "cuda", "cuda": "12.1"}),
        ("cuda11.cudnn805", {"accelerator": "cuda", "cuda": "11", "cudnn": "8.0"}),
        ("rocm7.14", {"accelerator": "rocm", "rocm": "7.14"}),
        ("rocm6.4.2.git76481f7c", {"accelerator": "rocm", "rocm": "6.4"}),
        ("cpu.cxx11.abi", {"accelerator": "cpu"}),
        ("pt113cpu", {"accelerator": "cpu", "torch": "1.13"}),
        (
            "cu12torch2.10cxx11abitrue",
            {"accelerator": "cuda", "cuda": "12", "torch": "2.10", "cxx11_abi": True},
        ),
        ("git1a2b3c4", {}),
        ("nv24.8", {}),
    ],
)
def test_labels(label, facts):
    assert label_facts(label) == facts


def test_a_malformed_vendor_table_names_its_fault(tmp_path):
    (tmp_path / "matrix.toml").write_text("schema = 1\n")
    (tmp_path / "cuda.toml").write_text('[[toolkit]]\nversions = "==12.*"\nlinux_driver = 525\n')
    matrix = Matrix([tmp_path])
    assert entry_for(Version("12.1"), matrix.cuda.toolkit) is None
    assert "toolkit[0].linux_driver must be a string" in matrix.skipped[0]
