"""Right names and lines where linkers fold, drop or split code, and in other languages."""
import json
import re
from collections import defaultdict

import pytest

from support import record, require, run, xagent
from symbolizing import (SOURCES, addresses_of, build, function, functions, marked_line, symbolize)

LINKERS = {"bfd": "ld.bfd", "gold": "ld.gold", "lld": "ld.lld", "mold": "mold"}
ALL_THREE = "busy | idle | spare"


def cases(quick, wide):
    return [*quick, *(pytest.param(case, marks=pytest.mark.soak)
                      for case in wide if case not in quick)]


def link(folder, case, *flags, sources):
    """`case` is a compiler, a linker and more flags."""
    compiler, linker, *more = case.split()
    require(LINKERS[linker])
    return build(folder, f"-fuse-ld={linker}", *flags, *more, compiler=compiler, sources=sources)


def write(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


@pytest.mark.parametrize("case", cases(["gcc bfd"], ["gcc gold", "gcc bfd -gdwarf-4"]))
def test_lto_with_split_dwarf_has_the_symbols_names_and_a_warning(folder, case):
    program = link(folder, case, "-g", "-flto", "-gsplit-dwarf",
                   sources=[SOURCES / "first.c", SOURCES / "second.c"])
    answer = symbolize(program)
    for symbol in functions(program):
        assert {answer.name(address) for address in addresses_of([symbol])} <= \
            {symbol.name.split(".")[0]}
    assert "middle" in answer.names or "-flto and -gsplit-dwarf" in answer.warnings


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_debug_data_that_contradicts_the_symbols_is_not_trusted(folder, compiler):
    source = write(folder, "two.c", "int one(int x) { return x * 3; }\n"
                   "int two(int x) { return x / 7; }\nint main(void) { return 0; }\n")
    program = build(folder, "-g", compiler=compiler, sources=[source])
    run(["objcopy", "--redefine-sym=main=renamed", program])
    assert symbolize(program).warnings == ""
    run(["objcopy", "--redefine-sym=one=two", "--redefine-sym=two=one", program])
    answer = symbolize(program)
    for name in ("one", "two"):
        frame, = answer.chains[function(program, name).start]
        assert (frame.name, frame.line) == (name, 0)
    assert answer.warnings.count("contradicts its symbol table") == 1


def record_folded(folder, case, *flags):
    folding = [] if " bfd" in case else ["-ffunction-sections", "-Wl,--icf=all"]
    if folding and case.startswith("g"):
        folding.append("-fno-ipa-icf")
    language = ["-xc++"] if "++" in case else []
    program = link(folder, case, *folding, *language, *flags,
                   sources=[SOURCES / "folded.c"])
    assert len({symbol.start for symbol in functions(program)
                if re.fullmatch(r"(_ZL?\d)?(idle|busy|spare)m?", symbol.name)}) == 1
    record(folder, [program], unprivileged=False)
    return program, folder / "test.xag"


def callees(recording):
    found = defaultdict(set)
    for line in xagent("convert", "--format", "folded", recording).stdout.splitlines():
        if call := re.search(r";calls_(\w+);([^;\[]+)(;.*)? \d+$", line):
            found[call[1]].add(call[2])
    return found


@pytest.mark.parametrize("case", cases(
    ["clang lld", "gcc gold -gdwarf-4", "g++ mold", "clang++ gold -DLINKAGE=static"],
    [f"{compiler} {linker} {flags}".strip() for compiler in ("gcc", "clang", "g++", "clang++")
     for linker in ("gold", "lld", "mold") for flags in ("", "-DLINKAGE=static", "-gdwarf-4")]))
def test_the_call_site_tells_folded_functions_apart_also_when_packed(folder, case):
    program, recording = record_folded(folder, case, "-g", "-DBY_POINTER")
    expected = {"idle": {"idle"}, "busy": {"busy"}, "pointer": {ALL_THREE}}
    assert callees(recording) == expected
    xagent("pack", recording)
    program.unlink()
    packed = recording.read_bytes()
    xagent("pack", recording)
    assert recording.read_bytes() == packed
    assert callees(recording) == expected


@pytest.mark.parametrize("case", cases(["gcc bfd -DLINKAGE=static"], [
    "g++ bfd -DLINKAGE=static", "gcc bfd -DLINKAGE=static -flto"]))
def test_functions_that_gcc_folds_are_told_apart(folder, case):
    _, recording = record_folded(folder, case, "-g")
    assert callees(recording) == {"idle": {"idle"}, "busy": {"busy"}, "pointer": {"spare"}}


@pytest.mark.parametrize("command", cases(["gcc"], [
    "gcc -fcf-protection", "gcc -fPIC", "g++", "aarch64-linux-gnu-gcc",
    "aarch64-linux-gnu-gcc -mbranch-protection=bti"]))
def test_a_function_that_gcc_made_a_jump_shares_its_twins_code(folder, command):
    body = "{ " + "if (sink == n) sink = sink / 7 + n; " * 30 + "return n; }"
    source = write(folder, "jump.c", f"""volatile int sink;
        int first(int n) {body}
        int second(int n) {body}
        __attribute__((noinline)) int third(int n) {{ return sink / n; }}
        int written_jump(int n) {{ return third(n); }}
        int main(void) {{ return 0; }}""")
    compiler, *flags = command.split()
    program = build(folder, "-g", *flags, compiler=compiler, sources=[source])
    names = symbolize(program).names
    assert {"first | second", "third", "written_jump"} <= names


@pytest.mark.parametrize("case", cases(["clang lld"], [
    "gcc gold", "g++ mold", "gcc mold", "gcc bfd -DLINKAGE=static"]))
def test_folded_code_without_debug_data_names_all_its_functions(folder, case):
    _, recording = record_folded(folder, case)
    assert callees(recording) == dict.fromkeys(["idle", "busy", "pointer"], {ALL_THREE})


@pytest.mark.parametrize("case", cases(["gcc gold"], ["clang gold", "gcc lld", "clang mold"]))
def test_a_folded_function_never_has_its_twins_lines(folder, case):
    _, recording = record_folded(folder, case, "-g")
    for name in ("idle", "busy"):
        rows = json.loads(xagent("report", "--json", "--by", "line", "--focus", f"^calls_{name}$",
                                 recording).stdout)["rows"]
        lines = {int(found[1]) for row in rows
                 if row["self"] > 0 and (found := re.search(r"folded\.c:(\d+)", row["name"]))}
        assert lines or "gold" not in case
        twins = [marked_line("folded.c", other) for other in {"idle", "busy", "spare"} - {name}]
        assert not [line for line in lines for twin in twins if abs(line - twin) <= 1]
    assert "busy" in xagent("annotate", "--asm", "busy", recording).stdout


@pytest.mark.parametrize("case", cases(
    ["g++ lld -g", "clang++ gold"],
    [f"{compiler} {linker}{flags}" for compiler in ("g++", "clang++") for linker in LINKERS
     for flags in ("", " -g")]))
def test_aliases_are_one_function(folder, case):
    strong = 'int strong(int) __attribute__((alias("work")));' if "-g" in case else ""
    source = write(folder, "aliases.cc", f"""
        struct Box {{ Box(int); ~Box(); volatile int size; }};
        Box::Box(int n) : size(n * 3) {{}}
        Box::~Box() {{ size = 9; }}
        extern "C" {{
        int work(int x) {{ return x / 7; }}
        int weak(int) __attribute__((weak, alias("work")));
        int __work(int) __attribute__((alias("work")));
        {strong}
        int open_v2(int x) {{ return x / 9; }}
        }}
        __asm__(".symver work, old@V1; .symver open_v2, open@@V1");""")
    script = write(folder, "versions", "V1 { global: *; local: open_v2; };")
    library = link(folder, case, "-shared", "-fPIC", f"-Wl,--version-script={script}",
                   sources=[source])
    names = symbolize(library).names
    assert {"Box::Box", "Box::~Box"} <= names and {"work", "old"} & names
    assert not [name for name in names if "|" in name]


@pytest.mark.parametrize("case", cases(
    ["gcc bfd", "gcc gold -gdwarf-4", "clang lld", "clang mold -gz"],
    [f"{compiler} {linker} {flags}".strip() for compiler in ("gcc", "clang") for linker in LINKERS
     for flags in ("", "-gdwarf-4", "-gdwarf64", "-gsplit-dwarf")] +
    ["clang lld -Wl,-z,dead-reloc-in-nonalloc=.debug_*=0xffffffffffffffff",
     "gcc bfd -gz=zlib-gnu"]))
def test_a_dropped_function_hides_no_line(folder, case):
    statements = "sink = sink * 3 + 1;\n" * 700
    source = write(folder, "dropped.c", "volatile int sink;\nint main(void) {\n"
                   "sink = sink * 5;\nreturn sink + 7; }\n"
                   f"void dropped(void) {{\n{statements}}}\n")

    def lines_of_main(*flags):
        program = link(folder, case, "-g", "-ffunction-sections", *flags, sources=[source])
        answer = symbolize(program, addresses_of([function(program, "main")]))
        assert answer.warnings == ""
        return [(frame.name, frame.file, frame.line) for frame in answer.frames]

    expected = lines_of_main()
    assert {3, 4} <= {line for _, _, line in expected}
    assert lines_of_main("-Wl,--gc-sections") == expected


@pytest.mark.parametrize("case", cases(["clang lld", "clang bfd -g"], [
    "clang gold", "clang mold", "clang lld -g", "clang lld -funique-internal-linkage-names"]))
def test_basic_block_sections_belong_to_their_function(folder, case):
    program = link(folder, case, "-fbasic-block-sections=all",
                   sources=[SOURCES / "first.c", SOURCES / "second.c"])
    parts = [symbol for symbol in functions(program) if symbol.name.split(".")[0] == "outer"]
    assert any(".__part." in part.name for part in parts)
    answer = symbolize(program, addresses_of(parts), "-c")
    entry = function(program, "outer").start
    assert {(chain[-1].name, chain[-1].start) for chain in answer.chains.values()} == \
        {("outer", entry)}
    assert sum(len(code) for _, code in answer.code[entry]) == sum(part.size for part in parts)


def test_foreign_symbols_are_demangled_and_c_names_are_not(folder):
    expected = {
        "_D5sieve5crossFmZm": "sieve.cross",
        "_D5sieve__T4stepTiZQiFiZi": "sieve.step.step",
        "_D5sieve3Box4sizeMxFZi": "sieve.Box.size",
        "__sieve_MOD_cross": "sieve::cross",
        "_QMsievePcross": "sieve::cross",
        "camlStdlib__List__map_482": "Stdlib.List.map",
        "camlSieve.cross_271": "Sieve.cross",
        "camlSieve$cross_272": "Sieve.cross",
        "camlStdlib__$40_196": "Stdlib.@",
        "camlSieve__entry": "Sieve.entry",
        "leaf.__part.2": "leaf",
        "leaf.eh": "leaf",
        "_Z4leafv.__uniq.123.llvm.45.cold": "leaf",
    }
    plain = ["_Debug", "_D3", "_D3foo3bar", "_DYNAMIC_size", "uv__io_poll", "sieve__cross",
             "system__call", "dgemm_", "caml_alloc", "camlCase_1", "camlFoo__bar", "__BN_MOD_exp",
             "__bn_MOD_Exp", "_QMain", "_ada_boost"]
    expected |= {name: name for name in plain}
    source = write(folder, "names.s", "".join(
        f'.type "{name}", %function\n"{name}": nop\n.size "{name}", . - "{name}"\n'
        for name in expected))
    library = build(folder, "-shared", "-nostdlib", sources=[source])
    answer = symbolize(library)
    assert {symbol.name: answer.name(symbol.start) for symbol in functions(library)} == expected


def test_a_function_that_dwarf_says_is_c_keeps_its_name(folder):
    source = write(folder, "odd.c", "int __big_MOD_exp(void) { return 3; }\nint main(void) {}\n")
    assert "__big_MOD_exp" in symbolize(build(folder, "-g", sources=[source])).names


PROGRAMS = {
    "gfortran": ("sieve::cross", {"sieve.f90": """module sieve
        contains
        integer function cross(n)
        cross = n * 3
        end function
        end module
        program main
        end program"""}),
    "gdc": ("sieve.cross", {"sieve.d": "int cross(int n) { return n * 3; }\nvoid main() {}"}),
    "ocamlopt": ("Sieve.cross", {"sieve.ml": "let rec cross n = if n < 2 then n else cross 1"}),
    "gnatmake": ("sieve.cross", {
        "start.adb": "with Sieve; procedure Start is begin Sieve.Cross; end;",
        "sieve.ads": "package Sieve is N : Integer := 1; procedure Cross; end;",
        "sieve.adb": "package body Sieve is procedure Cross is begin N := N * 3; end; end;"}),
}


@pytest.mark.soak
@pytest.mark.parametrize("flags", [[], ["-g"]])
@pytest.mark.parametrize("compiler", PROGRAMS)
def test_names_from_real_compilers(folder, compiler, flags):
    require(compiler)
    name, files = PROGRAMS[compiler]
    sources = [write(folder, file, text + "\n") for file, text in files.items()]
    run([compiler, *flags, sources[0].name, "-o", "program"], cwd=folder)
    symbol = next(symbol for symbol in functions(folder / "program") if "cross" in symbol.name)
    answer = symbolize(folder / "program", addresses_of([symbol]))
    assert (answer.names, answer.warnings) == ({name}, "")
