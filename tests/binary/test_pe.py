import random
import struct

import pytest

from compat.binary.bounded import MalformedBinary
from compat.binary.digests import SymbolNames, linkage, symbol_names
from compat.binary.pe import Pe

START = 0x200  # Of the one section, in the file and in memory.


def dll(imports=None, exports=()):
    """A 64-bit DLL. An import that is a number is one by ordinal."""
    body = bytearray()

    def put(data):
        body.extend(data)
        return START + len(body) - len(data)

    rows = b""
    for home, names in (imports or {}).items():
        entries = [
            2**63 | name if isinstance(name, int) else put(b"\0\0" + name.encode() + b"\0")
            for name in names
        ]
        table = put(struct.pack(f"<{len(entries) + 1}Q", *entries, 0))
        rows += struct.pack("<I8xII", table, put(home.encode() + b"\0"), table)
    imported = put(rows + bytes(20))
    addresses = [put(name.encode() + b"\0") for name in exports]
    table = put(struct.pack(f"<{len(addresses)}I", *addresses))
    exported = put(struct.pack("<24xI4xI4x", len(addresses), table))
    header = struct.pack("<2s58xI4s2xH12xH2x", b"MZ", 64, b"PE\0\0", 1, 240)
    header += struct.pack("<H110xI4xI116x", 0x20B, exported, imported)
    header += struct.pack("<12xIII16x", START, len(body), START)
    return header.ljust(START, b"\0") + body


def test_imports_and_exports():
    data = dll({"c10.dll": ["?f@c10@@YAXXZ", 7], "KERNEL32.dll": ["Sleep"]}, ["PyInit__C"])
    assert Pe(data).imports == {"c10.dll": ["?f@c10@@YAXXZ"], "KERNEL32.dll": ["Sleep"]}
    assert linkage(data, minimum=False)[1] == ("c10.dll", "KERNEL32.dll")
    assert SymbolNames(*symbol_names(data)).defines("PyInit__C")


def test_what_is_no_dll():
    with pytest.raises(MalformedBinary):
        Pe(b"MZ" + bytes(200))


def test_damage_is_reported_and_never_raised():
    chance, sound = random.Random(3), dll({"a.dll": ["f", "g"]}, ["h"])
    outcomes = set()
    for _ in range(1000):
        data = bytearray(sound)
        for _ in range(chance.randrange(12)):
            data[chance.randrange(2, len(data))] = chance.choice((0, 255, chance.randrange(256)))
        outcomes.add(type(symbol_names(bytes(data))))
    assert outcomes == {str, tuple}
