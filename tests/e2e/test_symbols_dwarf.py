"""Inline chains, lines and names from the debug data of each compiler and linker."""
import json
import os
import random
import re
import shutil
from collections import defaultdict
from pathlib import Path

import pytest

from support import require, run
from symbolizing import (SOURCES, Answer, address_file, addresses_of, assert_inline_chain, build,
                         build_id, build_rust, function, functions, identity, marked_line,
                         symbolize)

NAMES_CC = [SOURCES / "names.cc"]
LINKERS = {"gold": "ld.gold", "lld": "ld.lld", "mold": "mold"}


def twins(answer):
    return {(Path(frame.definition_file).name, frame.definition_line)
            for frame in answer.frames if frame.name == "twin"}


@pytest.mark.parametrize("command", [
    "gcc -gdwarf-4", "gcc -gdwarf-5", "gcc -g -gdwarf64", "gcc -g -no-pie", "gcc -g -O0",
    "gcc -g -flto", "gcc -g -gz", "gcc -g -gz=zlib-gnu", "gcc -gdwarf-4 -gsplit-dwarf",
    "gcc -gdwarf-5 -gsplit-dwarf", "gcc -g -fuse-ld=gold", "gcc -g -fuse-ld=lld",
    "gcc -g -fuse-ld=mold", "gcc -g -fuse-ld=lld -no-pie", "gcc -g -Wl,--build-id=none",
    "clang -gdwarf-4", "clang -gdwarf-5", "clang -g -flto -fuse-ld=lld",
    "clang -g -flto=thin -fuse-ld=lld", "clang -gdwarf-5 -gsplit-dwarf -ffunction-sections",
])
def test_inline_chains_lines_and_static_twins(folder, command):
    compiler, *flags = command.split()
    require(compiler, *(program for name, program in LINKERS.items() if name in command))
    if "split" in command:
        objects = [build(folder, "-c", *flags, compiler=compiler, sources=[SOURCES / f"{name}.c"],
                         name=f"{name}.o") for name in ("first", "second")]
        answer = symbolize(build(folder, compiler=compiler, sources=objects))
    else:
        answer = symbolize(build(folder, *flags, compiler=compiler))
    assert_inline_chain(answer)
    assert twins(answer) == {(name, marked_line(name, "twin")) for name in ("first.c", "second.c")}
    assert not [name for name in answer.names if re.search(r"\.(cold|constprop|lto|llvm)", name)]
    if "lto" in command:
        assert any(chain[0].name == "small_from_second" and chain[-1].name == "main" and
                   (chain[0].file, chain[0].line) ==
                   (str(SOURCES / "second.c"), marked_line("second.c", "small"))
                   for chain in answer.chains.values())


@pytest.mark.parametrize("flags", [["-g"], []])
def test_cold_parts_and_clones_belong_to_their_function(folder, flags):
    program = build(folder, *flags)
    outer, cold = function(program, "outer"), function(program, "outer.cold")
    clone = next(symbol for symbol in functions(program) if symbol.name.startswith("cloned."))
    answer = symbolize(program, sorted([outer.start, cold.start, clone.start]), "-c")
    hot_frame, cold_frame = (answer.chains[part.start][-1] for part in (outer, cold))
    assert cold_frame._replace(line=0) == hot_frame._replace(line=0)
    assert (cold_frame.name, cold_frame.start) == ("outer", outer.start)
    assert answer.name(clone.start) == "cloned"

    contents = program.read_bytes()  # ld gives code the same offset as address.
    code = sorted((part.start, contents[part.start:][:part.size]) for part in (outer, cold))
    assert answer.code[outer.start] == answer.code[cold.start] == code


@pytest.mark.parametrize("flags", [[], ["--dwarf-5"]])
def test_dwz_shared_file(folder, flags):
    require("dwz")
    program = build(folder, "-g")
    shutil.copy(program, folder / "sibling")
    (folder / "shared").mkdir()
    run(["dwz", *flags, "-m", "shared/common.debug", "-r", "program", "sibling"], cwd=folder)
    assert_inline_chain(symbolize(program))

    (folder / "shared").rename(folder / "moved")
    assert_inline_chain(symbolize(program, None, "-d", folder / "moved"))

    (folder / "shared").mkdir()
    os.mkfifo(folder / "shared/common.debug")
    answer = symbolize(program)
    assert "common.debug, which was not found" in answer.warnings
    assert "outer" in answer.names


@pytest.mark.parametrize("fate", ["removed", "a FIFO"])
def test_lost_dwo_files_cost_only_the_inlines(folder, fate):
    program = build(folder, "-g", "-gsplit-dwarf")
    for path in list(folder.glob("*.dwo")):
        path.unlink()
        if fate == "a FIFO":
            os.mkfifo(path)
    answer = symbolize(program)
    assert answer.warnings.count(".dwo, which is missing") == 1
    assert "middle" not in answer.names
    assert any(frame.name == "outer" and frame.line > 0 for frame in answer.frames)


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cxx_names_are_short_or_whole_and_the_same_when_inlined(folder, compiler):
    answer = symbolize(build(folder, "-g", compiler=compiler, sources=NAMES_CC))
    whole = {frame.name: frame.full_name for frame in answer.frames}
    assert whole["shapes::Box::operator<"] == \
        "shapes::Box<int>::operator<(shapes::Box<int> const&) const"
    assert whole["shapes::Box::scaled"] == "long shapes::Box<int>::scaled<long>(long) const"
    assert {"(anonymous namespace)::Hidden::only_inlined", "std::vector::push_back"} <= set(whole)
    assert any(re.fullmatch(r"main::(\{lambda.*\}|\$_0)::operator\(\)", name) for name in whole)
    assert not [name for name in whole if re.search(r"[<>]|^_Z", name) and "operator" not in name]

    both_ways = [frame for frame in answer.frames if "local_both_ways" in frame.name]
    assert {frame.inlined for frame in both_ways} == {0, 1}
    assert len({frame._replace(file="", line=0, start=0, inlined=0) for frame in both_ways}) == 1
    assert both_ways[0].full_name == "shapes::local_both_ways(int)"


@pytest.mark.parametrize("flags", [[], ["-Csymbol-mangling-version=v0"]], ids=["default", "v0"])
def test_rust_names(folder, flags):
    program = build_rust(folder, *flags)
    own = [symbol for symbol in functions(program) if re.search(r"5names|names\.\.", symbol.name)]
    answer = symbolize(program, addresses_of(own))
    assert {"names::tally", "names::mix", "<names::Square as names::Area>::area"} <= answer.names
    assert all(frame.inlined for frame in answer.frames if frame.name == "names::mix")
    assert any("Square<" in frame.full_name for frame in answer.frames)


def libc_with_debug_file():
    path = Path(run(["gcc", "-print-file-name=libc.so.6"]).stdout.strip()).resolve()
    digits = build_id(path)
    debug_file = Path(f"/usr/lib/debug/.build-id/{digits[:2]}/{digits[2:]}.debug")
    if not debug_file.exists():
        pytest.skip("libc6-dbg is not installed")
    return path, debug_file


def test_libc_functions_have_the_names_that_programs_call(folder):
    libc, debug_file = libc_with_debug_file()
    names = ["malloc", "free", "calloc", "realloc", "fwrite", "read", "write", "qsort", "raise"]
    starts = {symbol.name: symbol.start for symbol in functions(debug_file) if symbol.name in names}
    inside = addresses_of([function(debug_file, "realloc")])
    answer = Answer(folder, sorted({*starts.values(), *inside}), *identity(libc), libc)
    assert [answer.name(starts[name]) for name in names] == names
    assert not [name for name in answer.names if "__GI_" in name or "__libc_" in name]


def llvm_chains(folder, path, addresses):
    with address_file(folder, addresses) as stdin:
        output = run(["llvm-symbolizer", "--output-style=JSON", "--no-demangle", f"--obj={path}"],
                     stdin=stdin).stdout
    return [json.loads(line)["Symbol"] for line in output.splitlines()]


def without_rejoined_parts(chain):
    """A function is not its own caller where that call is on the line of its name."""
    def place(frame):
        return frame["FileName"], frame["StartLine"]

    return chain[:1] + [outer for inner, outer in zip(chain, chain[1:])
                        if place(inner) != place(outer) or outer["Line"] != outer["StartLine"]]


def plain(symbol):
    return re.sub(r"^__GI_|@.*|\.(cold|part|isra|constprop|llvm|localalias)\b.*", "", symbol)


def same_frame(ours, theirs, starts_by_name):
    """Whether both mean one function and line, though they may spell the function differently."""
    name = plain(theirs["FunctionName"])
    is_alias = starts_by_name[name] & starts_by_name[ours.linkage_name]
    # For local C++ functions gcc gives no linkage name, and llvm-symbolizer shows the bare name.
    is_bare = ours.full_name.endswith("::" + name) or (
        not name.startswith("_Z") and ours.name.split("::")[-1] == re.sub(r"\s?<.+>$", "", name))
    # The variants of a constructor or destructor are one function in the source.
    is_variant = re.sub(r"([CD])\d", r"\1", name) == re.sub(r"([CD])\d", r"\1", ours.linkage_name)
    return bool(is_variant or is_alias or is_bare) and \
        ours.line == theirs["Line"] and \
        (ours.line == 0 or Path(ours.file).name == Path(theirs["FileName"]).name)


@pytest.mark.parametrize("subject", ["libc", "g++", "g++ -flto", "clang++", "rustc", "python3-dbg"])
def test_agrees_with_llvm_symbolizer(folder, subject):
    require("llvm-symbolizer")
    compiler, *flags = subject.split()
    if subject == "libc":
        path, debug_file = libc_with_debug_file()
    elif subject == "python3-dbg":
        require(subject)
        path = debug_file = Path(shutil.which(subject)).resolve()
    elif subject == "rustc":
        path = debug_file = build_rust(folder)
    else:
        path = debug_file = build(folder, "-g", *flags, compiler=compiler, sources=NAMES_CC)
    symbols = functions(debug_file)
    starts_by_name = defaultdict(set)
    for symbol in symbols:
        starts_by_name[plain(symbol.name)].add(symbol.start)
    population = addresses_of(symbols)
    addresses = sorted(random.Random(1).sample(population, min(5000, len(population))))

    answer = Answer(folder, addresses, *identity(path), path)
    # llvm-symbolizer picks any one of the functions that share their code.
    shared = [address for address in addresses if " | " in answer.chains[address][-1].full_name]
    assert subject == "rustc" or not shared
    addresses = sorted(set(addresses) - set(shared))
    differences = [
        (hex(address), answer.chains[address], theirs)
        for address, theirs in zip(addresses, llvm_chains(folder, debug_file, addresses))
        if not any(len(chain) == len(answer.chains[address]) and all(
            same_frame(*pair, starts_by_name) for pair in zip(answer.chains[address], chain))
            for chain in (theirs, without_rejoined_parts(theirs)))]
    print(f"{subject}: {len(addresses) - len(differences)} of {len(addresses)} agree")
    assert len(differences) <= len(addresses) // 1000, differences[:5]
    assert sum(chain[0].line > 0 for chain in answer.chains.values()) > len(addresses) / 2
    assert answer.warnings == ""


def test_a_part_that_was_inlined_back_is_not_recursion(folder):
    (folder / "parts.c").write_text("""
        volatile int sink;
        void report(int);
        void split(int n) {
            if (__builtin_expect(n == 0, 1))
                return;
            report(n); report(sink); report(n + 1); report(sink + 2); report(n + 3); report(4);
        }
        void (*kept)(int) = split;
        void caller(void) { split(sink); split(sink); }
        int tree(int n) { return n < 2 ? sink : tree(n - 1) * tree(n - 2) + sink; }
    """)
    library = build(folder, "-g", "-O3", "-shared", "-fPIC", "-fno-semantic-interposition",
                    "-fdump-tree-fnsplit", sources=["parts.c"])
    assert "split.part" in next(folder.glob("*.fnsplit")).read_text()
    chains = [[frame.name for frame in chain] for chain in symbolize(library).chains.values()]
    assert ["split"] in chains and ["split", "split"] not in chains and ["tree", "tree"] in chains


def test_the_return_from_a_signal_handler_has_its_name(folder):
    path, debug_file = libc_with_debug_file()
    found = re.search(r"(\w+) t __restore_rt$", run(["nm", debug_file]).stdout, re.MULTILINE)
    if found is None:
        pytest.skip("signal handlers return through the vdso here")
    start = int(found[1], 16)
    assert Answer(folder, [start - 1, start], *identity(path), path).names == {"__restore_rt"}
