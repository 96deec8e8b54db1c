import io
import random
import shutil
import struct
import subprocess

import pytest
from elftools.elf.elffile import ELFFile

from compat.binary.bounded import MalformedBinary, mapped
from compat.binary.elf import Elf
from compat.binary.numpy_abi import numpy_use
from tests.binary.elf_builder import C_API_1, damaged, library

EVERYTHING = {
    "defines": ["one", "two", "_ZN3c105ErrorC1Ev"],
    "uses": ["PyImport_ImportModule", "elsewhere"],
    "weak": ["optional"],
    "needed": ["libm.so.6", "libc.so.6"],
    "runpath": "$ORIGIN/../lib::/opt/lib",
    "needs_versions": {"libc.so.6": ["GLIBC_2.2.5", "GLIBC_2.17"], "libm.so.6": ["GLIBC_2.29"]},
    "offers_versions": ["libx.so", "X_1.0"],
    "constants": C_API_1 + b"module compiled against API version \0",
    "code": b"\xba\x0d\0\0\0\x48\x8d\x35\0\0\0\0",
}


def read_all(data):
    elf = Elf(data)
    return {
        "needed": list(elf.needed),
        "folders": elf.search_path,
        "uses": elf.undefined_symbols(),
        "defines": [name for name in ("one", "two", "three", "elsewhere") if elf.defines(name)],
        "needs": elf.version_needs(),
        "offers": elf.version_definitions(),
        "numpy": numpy_use(data),
    }


def assert_agrees_with_pyelftools(data):
    ours, theirs = Elf(data), ELFFile(io.BytesIO(data))
    tags = theirs.get_section_by_name(".dynamic").iter_tags("DT_NEEDED")
    assert list(ours.needed) == [tag.needed for tag in tags]
    symbols = list(theirs.get_section_by_name(".dynsym").iter_symbols())[1:]
    undefined = [s for s in symbols if s["st_shndx"] == "SHN_UNDEF"]
    strong = [s.name for s in undefined if s["st_info"]["bind"] == "STB_GLOBAL"]
    assert strong and ours.undefined_symbols() == strong
    assert [s.name for s in symbols if not ours.defines(s.name)] == [s.name for s in undefined]


@pytest.mark.parametrize("hashed", [True, False])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("bits", [32, 64])
def test_every_layout_is_read(bits, order, hashed):
    data = library(**EVERYTHING, bits=bits, order=order, hashed=hashed)
    found = read_all(data)
    assert found["folders"] == ("$ORIGIN/../lib", "/opt/lib")
    assert found["defines"] == ["one", "two"]
    assert found["needs"] == EVERYTHING["needs_versions"]
    assert found["offers"] == EVERYTHING["offers_versions"]
    assert_agrees_with_pyelftools(data)


@pytest.mark.linux(reason="the linker has to write ELF")
@pytest.mark.skipif(not shutil.which("cc"), reason="needs a linker")
@pytest.mark.parametrize("style", ["gnu", "sysv"])
def test_a_real_linker_s_output_is_read(tmp_path, style):
    functions = "".join(f"int f{n}(void) {{ return {n}; }}\n" for n in range(60))
    (tmp_path / "x.c").write_text(f'#include <stdio.h>\n{functions}int g() {{ return puts("a"); }}')
    flags = ["-shared", "-fPIC", f"-Wl,--hash-style={style},-rpath,$ORIGIN"]
    subprocess.run(["cc", *flags, "x.c", "-o", "x.so"], cwd=tmp_path, check=True)
    with mapped(tmp_path / "x.so") as data:
        assert_agrees_with_pyelftools(data[:])
        assert Elf(data).search_path == ("$ORIGIN",)
        assert not Elf(data).defines("f60")


@pytest.mark.parametrize("seed", range(4))
def test_damage_is_an_answer_or_a_named_error(seed):
    rng = random.Random(seed)
    whole = library(**EVERYTHING, bits=[32, 64][seed % 2], order="<>"[seed // 2])
    refused = 0
    for _ in range(500):
        try:
            read_all(damaged(whole, rng))
        except MalformedBinary:
            refused += 1
    assert 50 < refused < 450


@pytest.mark.parametrize("data", [b"", b"\x7fELF", b"MZ" + bytes(90), b"\x7fELF\x03\x01" * 20])
def test_other_files_are_refused(data):
    with pytest.raises(MalformedBinary):
        Elf(data)


def test_version_tables_that_share_their_records_are_not_multiplied_out():
    data = bytearray(library(needs_versions={"a": [f"V{n}" for n in range(4000)]}))
    table = Elf(bytes(data)).section(".gnu.version_r")
    for at in range(table.offset, table.offset + table.size - 32, 16):
        struct.pack_into("<4xIII", data, at, 1, 16, 16)
    with pytest.raises(MalformedBinary, match="does not end"):
        Elf(bytes(data)).version_needs()


def test_one_section_header_is_not_read_thousands_of_times():
    data = bytearray(library(**EVERYTHING))
    struct.pack_into("<HH", data, 58, 0, 65535)
    with pytest.raises(MalformedBinary, match="overlap"):
        Elf(bytes(data)).section(".dynsym")
