import io
import tarfile
import zipfile

import pytest
from packaging.version import Version

from compat.index.client import Index
from compat.index.settings import IndexSettings
from compat.knowledge.files import read_toml
from compat.knowledge.matrix import Matrix
from scripts import harvest_guards
from scripts.harvest_guards import Guard


@pytest.fixture
def guard():
    def find(package, topic):
        entries = read_toml(harvest_guards.GUARDS)["guard"]
        return next(Guard(**e) for e in entries if package in e["packages"] and e["topic"] == topic)

    return find


@pytest.mark.parametrize(
    ("package", "topic", "text", "facts"),
    [
        ("jax", "jaxlib", "_minimum_jaxlib_version = (0, 1, 22)", {"jaxlib_range": ">=0.1.22"}),
        ("jax", "jaxlib", "_minimum_jaxlib_version = tuple(parts)", {}),
        (
            "tensorflow-probability",
            "tensorflow",
            "  # required_tensorflow_version = '1.15'\n  required_tensorflow_version = '2.18'",
            {"tensorflow_range": ">=2.18"},
        ),
        (
            "onnx",
            "protobuf",
            "ValidateProtobufRuntimeVersion(\n    Domain.PUBLIC,\n    6,\n    31,\n    1,\n    '',",
            {"protobuf_range": ">=6.31.1"},
        ),
        ("torchmetrics", "setuptools", "try:\n    import pkg_resources", {}),
    ],
)
def test_a_check_is_read_as_its_package_spells_it(guard, package, topic, text, facts):
    assert guard(package, topic).read(text) == facts


def test_releases_that_agree_share_a_row_and_those_without_a_check_have_none(guard, tmp_path):
    ranges = [None, ">=2.1", ">=2.1", ">=2.2"]
    readings = [
        (Version(f"4.{minor}"), f"t-4.{minor}.whl", {"torch_range": text} if text else {})
        for minor, text in enumerate(ranges)
    ]
    path = tmp_path / "torch.toml"
    path.write_text(harvest_guards.table(guard("transformers", "torch"), readings))
    assert [(row.versions, row.facts["torch_range"]) for row in Matrix().load_rows(path)] == [
        (">=4.1,<=4.2", ">=2.1"),
        ("==4.3", ">=2.2"),
    ]


def test_wheels_and_sdists_are_both_read(guard, tmp_path):
    minimum = b'_minimum_jaxlib_version = "0.1.74"\n'
    with tarfile.open(tmp_path / "jax-0.2.28.tar.gz", "w:gz") as sdist:
        member = tarfile.TarInfo("jax-0.2.28/jax/version.py")
        member.size = len(minimum)
        sdist.addfile(member, io.BytesIO(minimum))
    with zipfile.ZipFile(tmp_path / "jax-0.3.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("jax/version.py", minimum)
        wheel.writestr("jax/_src/lib/__init__.py", "'jaxlib is newer than and incompatible'")
    index = Index(IndexSettings(no_index=True, find_links=(str(tmp_path),)))

    path = tmp_path / "jaxlib.toml"
    path.write_text(harvest_guards.harvest(index, guard("jax", "jaxlib"), "jax", since=""))

    assert [
        (row.versions, row.read, row.facts["jaxlib_range"]) for row in Matrix().load_rows(path)
    ] == [
        ("==0.2.28", "source", ">=0.1.74"),
        ("==0.3.0", "wheel", ">=0.1.74,<=0.3.0"),
    ]
