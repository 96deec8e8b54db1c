"""How much of a wheel is fetched, and what is kept."""

import io
import os
import random
import zipfile

import pytest

from compat import cache
from compat.index.client import Index
from compat.index.errors import IndexUnavailable
from compat.index.wheels import read_wheel
from compat.model.errors import CompatError
from compat.symbols.source.newer import without_type_parameters

NOISE = random.Random(1).randbytes(3 * 2**20)


def read(name="alpha"):
    view = Index()
    ((file,),) = view.listing(name).releases.values()
    return read_wheel(view, file)


@pytest.mark.parametrize("ranges", [True, False])
def test_sources_come_by_range_and_native_files_on_demand(index, ranges):
    files = {"a/x.py": "x = 1", "a/data.bin": NOISE, "a/y.py": "y = 2", "a/_c.so": NOISE[::-1]}
    index.add("alpha", "1.0", files=files)
    index.ranges = ranges
    wheel = read()
    assert (wheel.read("a/x.py"), wheel.read("a/y.py")) == (b"x = 1", b"y = 2")
    assert index.sent < (2**18 if ranges else 7 * 2**20)
    assert wheel.native("a/_c.so") == NOISE[::-1]
    index.asked.clear()
    assert read().native("a/_c.so") == NOISE[::-1]
    assert index.asked == []


def test_a_deflated_wheel_with_a_large_native_file(index, monkeypatch):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a/x.py", "x = 1\n" * 999)
        archive.writestr("a/_c.so", NOISE * 2 + b"end")
    index.add_file("alpha", "alpha-1.0-py3-none-any.whl", data.getvalue())
    monkeypatch.setattr("compat.index.wheels._IN_MEMORY", 1000)
    wheel = read()
    assert wheel.read("a/x.py") == b"x = 1\n" * 999
    assert wheel.digests("end", ["a/_c.so"], lambda whole: whole[-3:]) == {"a/_c.so": b"end"}


def test_members_stay_inside_site_packages(index):
    escaping = dict.fromkeys(
        ["../out.py", "/root.py", "c:/d.py", "alpha-1.0.data/scripts/s.py"], ""
    )
    index.add("alpha", "1.0", files={"a.py": "", "alpha-1.0.data/purelib/b.py": "", **escaping})
    assert {name for name in read().sources if name.endswith(".py")} == {"a.py", "b.py"}


def test_a_member_that_fails_its_checksum_is_unreadable(index):
    name = index.add("alpha", "1.0", files={"a.py": "x = 11111", "_c.so": "native 22222"})
    index.blobs[name] = index.blobs[name].replace(b"11111", b"00000").replace(b"22222", b"00000")
    assert read().read("a.py") is None
    with pytest.raises(IndexUnavailable, match="damaged"):
        read().native("_c.so")


def test_a_damaged_entry_is_fetched_again(index):
    index.add("alpha", "1.0", files={"a.py": "x = 1"})
    read()
    (entry,) = (cache.cache_dir() / "wheels-4").iterdir()
    entry.write_bytes(entry.read_bytes().replace(b"x = 1", b"x = 2"))
    assert read().read("a.py") == b"x = 1"


def test_a_changed_pin_costs_one_wheel(index, dropped, found):
    assert found("app==1.0", "lib==1.0") == []
    index.asked.clear()
    assert found("app==1.0", "lib==2.0") == ["error app/missing-name"]
    assert {path for path in index.asked if path.endswith(".whl")} == {
        "/files/lib-2.0-py3-none-any.whl"
    }


@pytest.mark.parametrize("option", ["quick", "offline"])
def test_quick_and_offline_fetch_no_wheel(index, dropped, found, option):
    assert found("app==1.0", "lib==2.0", **{option: True}) == []
    assert not any(path.endswith(".whl") for path in index.asked)


def test_the_cache_keeps_to_its_limit_and_to_its_own_files(run_compat):
    folder = cache.cache_dir()
    for age, key in enumerate("abc"):
        cache.store("wheels-4", key * 32, NOISE[:600_000])
        os.utime(folder / "wheels-4" / (key * 32), (1000 - age, 1000 - age))
    others = [folder / "notes.txt", folder / "wheels-4/mine.whl", folder / f"wheelsets/{'a' * 32}"]
    for path in others:
        path.parent.mkdir(exist_ok=True)
        path.write_text("")
    cache.load("wheels-4", "c" * 32, touch=True)
    cache.trim(folder, 1_500_000)
    assert sorted(entry.path.name[0] for entry in cache.entries(folder)) == ["a", "c"]
    assert "1.2 MB  sources of wheels" in run_compat("cache").stdout
    assert run_compat("cache", "dir").stdout == f"{folder}\n"
    assert run_compat("cache", "clear").stdout.startswith("Removed 1.2 MB")
    assert not list(cache.entries(folder)) and all(path.exists() for path in others)


def test_a_run_ends_within_the_limit(dropped, run_compat):
    arguments = "check", "-", "--python-version=3.12"
    assert run_compat(*arguments, stdin="app", env={"COMPAT_CACHE_MB": "0"}).returncode == 1
    assert not list(cache.entries(cache.cache_dir()))


def test_a_bad_limit_is_named(monkeypatch):
    monkeypatch.setenv("COMPAT_CACHE_MB", "2GB")
    with pytest.raises(CompatError, match="COMPAT_CACHE_MB=2GB"):
        cache.size_limit()


def test_type_parameters_are_respelled_on_their_own_lines():
    source = b"""
type Pair[T: (int, list[str])] = tuple[T, Later]
class Box[
    T,  # a [note
](dict):
    def get[U](self, a: int = [1][0]): return a
last = 1 / 0
"""
    names = {}
    with pytest.raises(ZeroDivisionError) as raised:
        exec(without_type_parameters(source), names)
    assert raised.traceback[-1].lineno == 6
    assert names["Box"]().get() == 1 and "Pair" in names
