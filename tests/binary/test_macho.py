import random
import struct

from compat.binary.digests import SymbolNames, linkage, symbol_names
from compat.binary.macho import MAGIC, MachO


def dylib(imports=None, exports=(), weak=()):
    commands, table, names = [], b"", b"\0"
    symbols = [(name, 0x0F, 0) for name in exports]
    for ordinal, (home, used) in enumerate((imports or {}).items(), 1):
        commands.append(struct.pack("<III12x64s", 0xC, 88, 24, f"@rpath/{home}".encode()))
        symbols += ((name, 1, ordinal << 8 | (0x40 if name in weak else 0)) for name in used)
    for name, flags, description in symbols:
        table += struct.pack("<IBxH8x", len(names), flags, description)
        names += f"_{name}\0".encode()
    start = 32 + 88 * len(commands) + 24
    commands.append(struct.pack("<6I", 2, 24, start, len(symbols), start + len(table), len(names)))
    return struct.pack("<4s12xI12x", MAGIC, len(commands)) + b"".join(commands) + table + names


def test_imports_and_exports():
    data = dylib({"libc10.dylib": ["f", "maybe"], "libSystem.B.dylib": ["puts"]}, ["g"], ["maybe"])
    assert MachO(data).imports == {"libc10.dylib": ["f"], "libSystem.B.dylib": ["puts"]}
    assert linkage(data, minimum=False)[1] == ("libc10.dylib", "libSystem.B.dylib")
    assert SymbolNames(*symbol_names(data)).defines("g")


def test_damage_is_reported_and_never_raised():
    chance, sound = random.Random(3), dylib({"liba.dylib": ["f", "g"]}, ["h"])
    outcomes = set()
    for _ in range(1000):
        data = bytearray(sound)
        for _ in range(chance.randrange(8)):
            data[chance.randrange(4, len(data))] = chance.choice((0, 255, chance.randrange(256)))
        outcomes.add(type(symbol_names(bytes(data))))
    assert outcomes == {str, tuple}
