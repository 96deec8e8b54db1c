import json
import os
import random
from dataclasses import replace

import pytest
from packaging.version import Version

from compat.cache import cache_dir
from compat.index import client
from compat.index.client import Index
from compat.index.errors import IndexUnavailable
from compat.index.listing import parse_page
from compat.index.settings import IndexSettings
from compat.model.errors import CompatError
from compat.model.target import Target
from tests.index.fake_index import metadata, sdist

LINUX = Target("", Version("3.11"), "linux-x86_64")


def only_file(view, name="alpha"):
    [[file]] = view.listing(name).releases.values()
    return file


def test_a_listing_has_dates_and_the_file_that_an_installer_would_take(index):
    index.add("alpha", "1.0", tag="cp311-cp311-musllinux_1_1_x86_64", day="2020-02-02")
    index.add("alpha", "1.0", tag="cp310-cp310-manylinux2014_x86_64", day="2020-02-01")
    fitting = index.add("alpha", "1.0", tag="cp38-abi3-manylinux2014_x86_64", day="2020-02-03")
    index.add("alpha", "2.0", python=">=3.12")
    index.add("alpha", "0.9", yanked="broken")
    listing = Index().listing("Alpha")
    assert [*map(str, listing.releases)] == ["0.9", "1.0", "2.0"]
    assert listing.released(Version("1.0")) == "2020-02-01T12:00:00"
    assert listing.best_file(Version("1.0"), LINUX).filename == fitting
    assert listing.best_file(Version("2.0"), LINUX) is None
    assert listing.best_file(Version("0.9"), LINUX).yanked


def test_exclude_newer_includes_the_whole_day(index):
    index.add("alpha", "1.0", day="2024-06-30")
    index.add("alpha", "2.0", day="2024-07-01")
    assert [*Index(exclude_newer="2024-06-30").listing("alpha").releases] == [Version("1.0")]
    with pytest.raises(CompatError, match="expected a date"):
        Index(exclude_newer="yesterday")


def test_404_means_no_such_project(index):
    assert Index().listing("alpha").releases == {}


@pytest.mark.parametrize("fault", [429, 500, "cut"])
def test_a_passing_fault_is_retried(index, fault):
    index.add("alpha", "1.0")
    index.faults["/simple/"] = [fault]
    assert only_file(Index()).version_text == "1.0"
    assert len(index.asked) == 2


@pytest.mark.parametrize("fault", [403, 429, 500, "cut"])
def test_a_lasting_fault_is_never_an_empty_listing_and_is_not_cached(index, monkeypatch, fault):
    monkeypatch.setenv("PIP_RETRIES", "1")
    index.add("alpha", "1.0")
    index.faults["/simple/"] = [fault] * 9
    with pytest.raises(IndexUnavailable):
        Index().listing("alpha")
    assert len(index.asked) <= 2
    index.faults.clear()
    assert Index().listing("alpha").releases


def test_an_oversized_listing_is_refused(index, monkeypatch):
    monkeypatch.setattr(client, "LARGEST_LISTING", 50)
    index.add("alpha", "1.0")
    with pytest.raises(IndexUnavailable, match="limit of 50 bytes"):
        Index().listing("alpha")


@pytest.mark.parametrize("ranges", [True, False])
def test_without_a_metadata_file_the_wheel_is_read(index, ranges):
    bulk = random.Random(0).randbytes(2**20)
    filename = index.add("alpha", "1.0", ["beta<2"], {"alpha/data": bulk}, python=">=3.8")
    del index.blobs[f"{filename}.metadata"]
    index.ranges = ranges
    view = Index()
    assert view.metadata(only_file(view)) == (("beta<2",), ">=3.8")
    assert (index.sent < len(bulk) / 4) == ranges
    with view.open_wheel(only_file(view)) as wheel:
        assert wheel.read("alpha/data") == bulk


def test_a_damaged_wheel_is_unavailable(index):
    index.add_file("alpha", "alpha-1.0-py3-none-any.whl", b"<html>not here</html>")
    view = Index()
    with pytest.raises(IndexUnavailable, match=r"cannot read alpha-1\.0"):
        view.metadata(only_file(view))


@pytest.mark.parametrize(
    ("members", "requires"),
    [
        ({"a.egg-info/requires.txt": b"beta\n[x]\ngamma"}, ("beta", 'gamma ; extra == "x"')),
        ({"src/a.egg-info/PKG-INFO": b""}, ()),
        ({"pyproject.toml": b"[project]\ndependencies = ['beta']"}, ("beta",)),
        ({"pyproject.toml": b"[project]\ndynamic = ['dependencies']"}, None),
        ({"setup.py": b"raise SystemExit"}, None),
    ],
)
def test_an_sdist_is_read_and_not_built(index, members, requires):
    data = sdist("alpha-1.0", {"PKG-INFO": metadata("alpha", "1.0"), **members})
    index.add_file("alpha", "alpha-1.0.tar.gz", data)
    view = Index()
    assert view.metadata(only_file(view)).requires == requires


def test_offline_answers_from_the_cache_alone(index):
    index.add("alpha", "1.0", ["beta"])
    online = Index()
    online.metadata(only_file(online))
    index.asked.clear()
    offline = Index(offline=True, listing_seconds=0)
    assert offline.metadata(only_file(offline)).requires == ("beta",)
    with pytest.raises(IndexUnavailable, match="not in the cache"):
        offline.listing("beta")
    assert index.asked == []


def test_credentials_are_sent_and_never_shown_or_stored(index, monkeypatch):
    index.add("alpha", "1.0", ["beta"])
    index.login = "ann:sesame"
    monkeypatch.setenv("PIP_INDEX_URL", index.url.replace("//", "//ann:sesame@"))
    view = Index()
    assert view.metadata(only_file(view)).requires == ("beta",)
    assert not any(b"sesame" in p.read_bytes() for p in cache_dir().rglob("*") if p.is_file())
    index.login = "ann:changed"
    with pytest.raises(IndexUnavailable, match="401") as caught:
        view.listing("beta")
    assert "sesame" not in str(caught.value)


def test_local_folders_are_pooled_and_may_be_missing(index, tmp_path):
    filename = index.add("alpha", "1.0", day="2021-01-01")
    for name in (filename, "alpha-2.0-py3-none-any.whl", "alpha_beta-3.0-py3-none-any.whl"):
        (tmp_path / name).write_bytes(index.blobs[filename])
    settings = IndexSettings.discover().with_options(
        find_links=[str(tmp_path), "missing"], extra_index_urls=[(tmp_path / "none").as_uri()]
    )
    listing = Index(settings).listing("alpha")
    assert {str(v): listing.released(v) for v in listing.releases} == {
        "1.0": "2021-01-01T12:00:00",
        "2.0": None,
    }


def test_an_index_may_be_passed_over(index):
    index.add("alpha", "1.0")
    index.faults["/vendor/"] = [500] * 9
    vendor = index.url.replace("simple", "vendor")
    settings = replace(IndexSettings.discover(), extra_index_urls=(vendor,), retries=0)
    assert Index(settings, passed_over=lambda url, _: url == vendor).listing("alpha").releases
    with pytest.raises(IndexUnavailable):
        Index(settings).listing("alpha")


def test_pips_and_uvs_settings_in_their_order(index, monkeypatch, tmp_path):
    (tmp_path / "pip.conf").write_text(
        "[global]\nindex-url = https://a.invalid\ntimeout = 7\n"
        "[install]\nextra_index_url =\n  https://b.invalid\n  https://c.invalid\n"
    )
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    settings = IndexSettings.discover()
    assert (settings.index_url, settings.timeout) == (os.environ["PIP_INDEX_URL"], 7)
    assert settings.extra_index_urls == ("https://b.invalid", "https://c.invalid")

    (tmp_path / "pyproject.toml").write_text(
        '[[tool.uv.index]]\nname = "our-own"\nurl = "https://d.invalid"\n'
        '[[tool.uv.index]]\nurl = "https://e.invalid"\nexplicit = true\n'
        '[[tool.uv.index]]\nurl = "https://f.invalid"\ndefault = true\n'
    )
    monkeypatch.delenv("UV_NO_CONFIG")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("UV_INDEX_OUR_OWN_PASSWORD", "p@ss")
    settings = IndexSettings.discover(project=str(tmp_path / "below"))
    assert settings.index_url == "https://f.invalid"
    assert settings.first_index_urls[0] == "https://:p%40ss@d.invalid"
    assert "https://e.invalid" not in settings.first_index_urls


HTML = (
    '<base href="/f/"><a href="alpha-1.0.tar.gz#sha256=ab" data-yanked '
    'data-requires-python="&gt;=3.8">x</a><a href="file:///alpha-2.0.zip">x</a>'
)


def test_an_html_listing():
    [file] = parse_page("alpha", "https://a.invalid/simple/alpha/", HTML.encode())
    assert file.url == "https://a.invalid/f/alpha-1.0.tar.gz"
    assert (file.sha256, file.yanked, file.requires_python) == ("ab", True, ">=3.8")


def test_a_mangled_listing_gives_files_or_a_value_error():
    entry = {"url": "alpha-1.0-py3-none-any.whl", "upload-time": "2020-01-01T00:00:00Z", "size": 1}
    pages = [HTML, json.dumps({"files": [{**entry, "hashes": {"sha256": "ab"}}]})]
    pieces = ['"', "[", "{", "<![", "-", "//[", "\0", "null", "9" * 5000, "\u00b2", "+", "%"]
    chance, parsed = random.Random(1), 0
    for _ in range(int(os.environ.get("COMPAT_FUZZ", 400))):
        text = chance.choice(pages)
        for _ in range(chance.randint(1, 3)):
            place = chance.randrange(len(text))
            text = text[:place] + chance.choice(pieces) + text[place + chance.randint(0, 4) :]
        try:
            parsed += len(parse_page("alpha", "https://a.invalid/", text.encode()))
        except ValueError:
            continue
    assert parsed
