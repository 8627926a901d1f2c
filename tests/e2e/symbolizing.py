"""Builds the programs in tests/symbols, and asks tools/symbols about their addresses."""
import re
from collections import defaultdict, namedtuple

from support import BUILD, ROOT, require, run

SOURCES = ROOT / "tests/symbols"
C_SOURCES = [SOURCES / "first.c", SOURCES / "second.c"]

Frame = namedtuple("Frame", "name full_name linkage_name file line definition_file "
                            "definition_line start inlined named")
Symbol = namedtuple("Symbol", "name start size")


def build(folder, *flags, compiler="gcc", sources=C_SOURCES, name="program"):
    require(compiler)
    run([compiler, "-O2", "-Wl,--build-id", *flags, *sources, "-o", name], cwd=folder)
    return folder / name


def build_rust(folder, *flags):
    require("rustc")
    run(["rustc", "-O", "-g", *flags, SOURCES / "names.rs", "-o", folder / "rust"])
    return folder / "rust"


def marked_line(source, mark):
    lines = (SOURCES / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"@{mark} " in line)


def build_id(path):
    found = re.search(r"Build ID: (\w+)", run(["readelf", "-n", path], status=None).stdout)
    return found and found[1]


def identity(path):
    """What the agent would record about the file, as options for the driver."""
    status = path.stat()
    digits = build_id(path)
    return ["-b", digits] if digits else ["-s", status.st_size, "-t", status.st_mtime_ns]


def functions(path):
    """The functions according to nm."""
    rows = (line.split() for line in run(["nm", "-S", "--defined-only", path]).stdout.splitlines())
    return [Symbol(row[3], int(row[0], 16), int(row[1], 16))
            for row in rows if len(row) == 4 and row[2] in "tTwWi"]


def function(path, name):
    return next(symbol for symbol in functions(path) if symbol.name == name)


def addresses_of(symbols):
    return sorted({symbol.start + offset for symbol in symbols for offset in range(symbol.size)})


def section(path, name):
    """(address, offset, size)"""
    table = run(["readelf", "-SW", path]).stdout
    found = re.search(rf"\] {re.escape(name)} +\w+ +(\w+) (\w+) (\w+)", table)
    return tuple(int(number, 16) for number in found.groups())


def address_file(folder, addresses):
    path = folder / "addresses"
    path.write_text("".join(f"{address:#x}\n" for address in addresses))
    return path.open()


class Answer:
    """`chains` maps each address to its frames, innermost first; `code` to (start, bytes) pairs."""

    def __init__(self, folder, addresses, *arguments, launcher=(), **options):
        with address_file(folder, addresses) as stdin:
            result = run([*launcher, BUILD / "tests/symbols/symbolize", *arguments], stdin=stdin,
                         **options)
        self.warnings = result.stderr
        self.chains = defaultdict(list)
        self.code = defaultdict(list)
        for line in result.stdout.split("\n")[:-1]:
            address, *fields = line.split("\t")
            if len(fields) == 2:
                self.code[int(address)].append((int(fields[0]), bytes.fromhex(fields[1])))
            else:
                self.chains[int(address)].append(Frame(*(
                    int(field) if place in (4, 6, 7, 8, 9) else field
                    for place, field in enumerate(fields))))
        assert sorted(self.chains) == list(addresses)

    @property
    def frames(self):
        return [frame for chain in self.chains.values() for frame in chain]

    @property
    def names(self):
        return {frame.name for frame in self.frames}

    def name(self, address):
        return self.chains[address][-1].name


def symbolize(path, addresses=None, *arguments, **options):
    """Resolves addresses of a file as it is now; by default, every byte of every function."""
    addresses = addresses_of(functions(path)) if addresses is None else addresses
    return Answer(path.parent, addresses, *identity(path), *arguments, path, **options)


def assert_inline_chain(answer):
    """The chain that first.c is built around, with its lines."""
    source = str(SOURCES / "first.c")
    expected = [(name, source, marked_line("first.c", name), name != "outer")
                for name in ("innermost", "middle", "outer")]
    assert expected in [[(f.name, f.file, f.line, f.inlined) for f in chain]
                        for chain in answer.chains.values()]
    assert answer.warnings == ""
