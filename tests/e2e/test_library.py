"""What libxagent.so and libxagent-hooks.so show to their host."""
import re
from collections import defaultdict, namedtuple
from pathlib import Path

import pytest

from support import BUILD, ROOT, require, run
from test_ports import AARCH64_ROOT, build_port

Symbol = namedtuple("Symbol", "name version is_default address")

NOT_WRAPPERS = {"__asan_default_options", "xagent_interface_1", "xagent_hooks_1"}
each_library = pytest.mark.parametrize("library", ["libxagent.so", "libxagent-hooks.so"])
# Waits on the old layout of condition variables carry on by themselves after a signal.
# So old a timer_create has ids of another type, and its threads are found later.
LEFT_TO_LIBC = {("timer_create", "GLIBC_2.2.5"),
                ("pthread_cond_wait", "GLIBC_2.2.5"), ("pthread_cond_timedwait", "GLIBC_2.2.5")}
# In glibc it is the same store as pthread_spin_unlock, but it releases nobody.
SAME_CODE = {"pthread_spin_init"}


def definitions(path):
    for line in run(["readelf", "-W", "--dyn-syms", path]).stdout.splitlines():
        row = line.replace("[VARIANT_PCS]", "").split()
        if (len(row) >= 8 and row[5] in ("DEFAULT", "PROTECTED") and row[4] != "LOCAL"
                and row[6] not in ("ABS", "UND")):
            name, marks, version = re.fullmatch(r"([^@]+)(@*)(.*)", row[7]).groups()
            if version != "GLIBC_PRIVATE":
                yield Symbol(name, version, marks != "@", row[1])


def by_name(symbols):
    table = defaultdict(list)
    for symbol in symbols:
        table[symbol.name].append(symbol)
    return table


def version_faults(name, ours, theirs):
    """Each version must get a wrapper of its own behaviour, and a probe must get libc's answer."""
    if not theirs and any(symbol.is_default for symbol in ours):
        yield f"{name} is offered to a probe, but libc lacks it"
    served = defaultdict(set)
    for wanted in theirs:
        bound = [symbol for symbol in ours if symbol.version in ("", wanted.version)]
        if bound:
            served[bound[0].address].add(wanted.address)
        elif (name, wanted.version) not in LEFT_TO_LIBC:
            yield f"{name}@{wanted.version} escapes"
    if any(len(addresses) > 1 for addresses in served.values()):
        yield f"one wrapper stands for different versions of {name}"


def twins(name, libc):
    """The names that headers put in its place, and its public aliases."""
    pattern = re.compile(rf"(__)?{name}(_?time64|64)?(_chk)?|{name.replace('v2', '64v2')}")
    addresses = {symbol.address for symbol in libc.get(name, [])}
    for other, symbols in libc.items():
        is_alias = not other.startswith("_") and any(s.address in addresses for s in symbols)
        # __read and its like exist so that a caller can get past wrappers.
        if is_alias or (pattern.fullmatch(other) and other not in (f"__{name}", f"__{name}64")):
            yield other


def wrapper_faults(agent, libraries):
    """C++'s operators are left out: the hooks withdraw those that the host lacks."""
    ours = by_name(symbol for symbol in definitions(agent)
                   if symbol.name not in NOT_WRAPPERS and not symbol.name.startswith("_Z"))
    tables = [by_name(definitions(library)) for library in libraries]
    assert len(ours) > 80
    faults = set()
    for name, symbols in ours.items():
        libc = next((table for table in tables if name in table), {})
        faults.update(version_faults(name, symbols, libc.get(name, [])))
        faults.update(f"{twin} escapes" for twin in twins(name, libc)
                      if twin not in ours and twin not in SAME_CODE)
    return faults


@pytest.mark.parametrize("library, lists", [("libxagent.so", ["symbols"]),
                                            ("libxagent-hooks.so", ["symbols", "hooks"])])
def test_only_the_listed_symbols_are_exported(library, lists):
    listed = {name for kind in lists
              for name in (ROOT / f"tests/e2e/exported_{kind}.txt").read_text().split()}
    assert {symbol.name for symbol in definitions(BUILD / library)} == listed


@each_library
def test_wrappers_match_the_symbol_table_of_libc(library):
    agent = BUILD / library
    assert wrapper_faults(agent, re.findall(r"=> (/\S+)", run(["ldd", agent]).stdout)) == set()


@pytest.mark.soak
@each_library
def test_wrappers_match_the_symbol_table_of_glibc_on_aarch64(library):
    require("aarch64-linux-gnu-gcc")
    agent = build_port("aarch64").with_name(library)
    assert wrapper_faults(agent, [f"{AARCH64_ROOT}/lib/libc.so.6"]) == set()


@pytest.mark.soak
@each_library
def test_wrappers_match_the_symbol_table_of_musl(library):
    require("musl-gcc")
    agent = build_port("musl").with_name(library)
    faults = wrapper_faults(agent, list(Path("/lib").glob("ld-musl-*.so.1")))
    # musl's headers never use the names that end in 64.
    assert {fault for fault in faults if not fault.endswith("64 escapes")} == set()


@pytest.mark.parametrize("wanted", ["BIND_NOW", "STATIC_TLS"])
@each_library
def test_nothing_is_bound_or_allocated_late(library, wanted):
    assert wanted in run(["readelf", "-d", BUILD / library]).stdout


@each_library
def test_it_needs_only_libc(library):
    lines = run(["readelf", "-d", BUILD / library]).stdout.splitlines()
    needed = {line.split("[")[1].split(".")[0] for line in lines if "(NEEDED)" in line}
    assert all(name.startswith("ld-") for name in needed - {"libc", "libdl", "libpthread", "librt"})


def looked_up(folder, names, *between):
    """The output of next_lookups.c, with these libraries between it and libc."""
    sources = ["tests/unit/next_lookups.c", "agent/base/next_scope.c",
               "agent/shared/string_buffer.c"]
    run(["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", "-I.", *sources, "-o", folder / "lookups.so"],
        cwd=ROOT)
    preload = ":".join(map(str, [folder / "lookups.so", *between]))
    (folder / "names").write_text("\n".join(names))
    with open(folder / "names") as lines:
        return run(["env", f"LD_PRELOAD={preload}", "true"], stdin=lines).stdout.split()


def libc_functions():
    libc = run(["cc", "-print-file-name=libc.so.6"]).stdout.strip()
    rows = re.findall(r"FUNC .* \d+ (\w+)@+(GLIBC_[\d.]+)", run(["readelf", "-Ws", libc]).stdout)
    if ("pthread_create", "GLIBC_2.34") not in rows:
        pytest.skip("before glibc 2.34, the agent asks the loader")
    return rows


def test_the_agent_finds_each_function_of_libc_where_the_loader_does(folder):
    rows = libc_functions()
    names = [*{name for name, _ in rows}, *map(" ".join, rows), "no_such_function"]
    assert len(names) > 3000 and looked_up(folder, names) == [str(len(names))]


@pytest.mark.parametrize("hash_style, said", [("gnu", "2"), ("sysv", "declined")])
def test_a_wrapper_in_another_library_is_not_passed_over(folder, hash_style, said):
    libc_functions()
    (folder / "other.c").write_text("int pause(void) { return 0; }")
    run(["cc", "-shared", "-fPIC", f"-Wl,--hash-style={hash_style}", "other.c", "-o", "other.so"],
        cwd=folder)
    assert looked_up(folder, ["pause", "poll"], folder / "other.so") == [said]
