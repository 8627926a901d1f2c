"""Names without debug data: symbol tables, stubs, the unwind table and the kernel."""
import re
from pathlib import Path

import pytest

from support import require, run
from symbolizing import Answer, addresses_of, build, function, functions, symbolize


def build_assembly(folder, text):
    (folder / "code.s").write_text(text + '\n.section .note.GNU-stack,"",%progbits\n')
    return build(folder, "-shared", sources=[folder / "code.s"])


def test_clones_share_the_start_of_their_function_and_twins_do_not(folder):
    def source(file, *names):
        return f'.file "{file}"\n' + "".join(
            f".type {name}, %function\n{name}: nop\n.size {name}, . - {name}\n" for name in names)

    (folder / "a.s").write_text(source("a.c", "twin", "twin.part.0", "twin.part.0.cold"))
    (folder / "b.s").write_text(source("b.c", "lone.isra.0", "twin", "lone.constprop.1"))
    library = build(folder, "-shared", "-Wa,--noexecstack", sources=["a.s", "b.s"])
    first = function(library, "twin.part.0").start - function(library, "twin").size
    size = function(library, "twin").size
    answer = symbolize(library, [first + size * index for index in range(6)])
    assert [(frame.name, (frame.start - first) // size) for frame in answer.frames] == \
        [("twin", 0)] * 3 + [("lone", 3), ("twin", 4), ("lone", 3)]


@pytest.mark.parametrize("has_sections", [True, False])
def test_a_stripped_function_never_takes_a_neighbours_name(folder, has_sections):
    program = build(folder, "-rdynamic")
    statics = [symbol for symbol in functions(program) if symbol.name == "twin"]
    outer = function(program, "outer")
    run(["strip", program])
    if not has_sections:
        require("eu-strip")
        run(["eu-strip", "--strip-sections", program])
    answer = symbolize(program, addresses_of([*statics, outer]), "-c")
    for symbol in statics:
        assert {answer.name(a) for a in addresses_of([symbol])} == {f"program+{symbol.start:#x}"}
        assert [(start, len(code)) for start, code in answer.code[symbol.start + 1]] == \
            [(symbol.start, symbol.size)]
        assert not answer.chains[symbol.start][0].named
    assert answer.name(outer.start) == "outer"


@pytest.mark.parametrize("flags", [[], ["-fno-asynchronous-unwind-tables"]])
def test_a_symbol_without_a_size_does_not_cover_its_stripped_neighbour(folder, flags):
    program = build(folder, "-O0", *flags)
    statics = [symbol for symbol in functions(program) if symbol.name == "twin"]
    run(["strip", "-N", "twin", program])
    assert not any(frame.named for frame in symbolize(program, addresses_of(statics)).frames)


def test_assembly_without_sizes(folder):
    library = build_assembly(folder, """
        .file "code.s"
        .type helper, %function; helper: nop; .size helper, . - helper
        .globl with_table; with_table: .cfi_startproc; nop; label: nop; ret; .cfi_endproc
        .globl bare; .type bare, %function; bare: nop; nop; ret
    """)
    starts = {row.split()[2]: int(row.split()[0], 16)
              for row in run(["nm", "--defined-only", library]).stdout.splitlines()}
    answer = symbolize(library, [starts["label"], starts["bare"] + 2])
    assert [frame.name for frame in answer.frames] == ["with_table", "bare"]


def test_labels_name_the_assembly_that_nothing_else_describes(folder):
    library = build_assembly(folder, """
        .type sized, %function; sized: nop; inside: nop; .size sized, . - sized; nop
        .globl routine; alias: routine: nop; nop
        helper: nop; nop
        .type table, %object; table: nop
    """)
    start, size = function(library, "sized")[1:]
    addresses = [start + index * size // 2 for index in range(8)]
    assert [frame.named and frame.name for frame in symbolize(library, addresses).frames] == \
        ["sized", "sized", 0, "routine", "routine", "helper", "helper", 0]
    run(["strip", "--discard-all", library])
    assert not symbolize(library, addresses[5:6]).frames[0].named


def test_mini_debug_info(folder):
    require("xz")
    program = build(folder)
    addresses = addresses_of(functions(program))
    expected = symbolize(program).chains
    run(["objcopy", "--only-keep-debug", program, "mini"], cwd=folder)
    run(["xz", "mini"], cwd=folder)
    run(["objcopy", "--strip-all", "--add-section", ".gnu_debugdata=mini.xz", program], cwd=folder)
    assert symbolize(program, addresses).chains == expected

    (folder / "mini.xz").write_bytes((folder / "mini.xz").read_bytes()[:-100])
    run(["objcopy", "--update-section", ".gnu_debugdata=mini.xz", program], cwd=folder)
    assert "corrupt" in symbolize(program, addresses).warnings


@pytest.mark.parametrize("flags", [
    "-fuse-ld=bfd", "-fuse-ld=bfd -Wl,-z,now,-z,ibtplt", "-fuse-ld=gold", "-fuse-ld=lld",
    "-fuse-ld=lld -no-pie", "-fuse-ld=mold"])
def test_plt_stubs(folder, flags):
    require("ld." + flags.split()[0].split("=")[1])
    program = build(folder, "-O0", *flags.split())
    listing = run(["objdump", "-d", "--disassemble=main", program]).stdout
    calls = [int(target, 16) for target in re.findall(r"call +([0-9a-f]+) <", listing)]
    answer = symbolize(program, sorted({call + offset for call in calls for offset in (0, 9)}))
    for offset in (0, 9):
        stubs = [name for name in (answer.name(call + offset) for call in calls) if "@" in name]
        assert stubs == ["strtoul@plt", "printf@plt"]


def test_plt_stubs_of_another_architecture(folder):
    require("clang", "ld.lld", "llvm-objdump")
    (folder / "calls.c").write_text("void a(void), b(void); void f(void) { a(); b(); }")
    library = build(folder, "--target=aarch64-linux-gnu", "-shared", "-nostdlib", "-fuse-ld=lld",
                    compiler="clang", sources=[folder / "calls.c"])
    listing = run(["llvm-objdump", "-d", library]).stdout
    stubs = {int(address, 16) + 12: name
             for address, name in re.findall(r"^(\w+) <(\w+@plt)>:", listing, re.MULTILINE)}
    answer = symbolize(library, sorted(stubs))
    assert len(stubs) == 2 and {address: answer.name(address) for address in stubs} == stubs


def test_the_vdso_is_read_from_its_bytes(folder):
    mapping = re.search(r"(\w+)-(\w+) .*\[vdso\]", Path("/proc/self/maps").read_text())
    start, end = (int(number, 16) for number in mapping.groups())
    with open("/proc/self/mem", "rb", buffering=0) as memory:
        memory.seek(start)
        (folder / "vdso").write_bytes(memory.read(end - start))
    exports = run(["nm", "-D", folder / "vdso"]).stdout
    address, name = re.search(r"(\w+) T (__\w+_clock_gettime)\b", exports).groups()
    assert Answer(folder, [int(address, 16)], "-i", folder / "vdso").names == {name}


def test_kernel_names_need_the_same_boot(folder):
    boot_id = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    kallsyms = Path("/proc/kallsyms")
    found = re.search(r"(\w+) T vfs_read\n", kallsyms.read_text() if kallsyms.exists() else "")
    address = (int(found[1], 16) if found else 0) + 8
    other_boot = Answer(folder, [address], "-k", boot_id[::-1])
    assert other_boot.names == {f"[kernel]+{address:#x}"} and "another boot" in other_boot.warnings
    this_boot = Answer(folder, [address], "-k", boot_id)
    if address == 8:
        assert "hides its addresses" in this_boot.warnings
    else:
        assert this_boot.names == {"vfs_read"}


def test_symbols_are_shortened(folder):
    huge = "_Z1f1AIS_S_E" + "".join(f"S_IS{n}_S{n}_E" for n in "0123456789ABCDEFGHIJKLMNOPQRSTUVWX")
    expected = {
        "_ZNSt6vectorIiSaIiEE9push_backERKi": "std::vector::push_back",
        "_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_PKc": "std::operator<<",
        "_ZNSsC1Ev": "std::basic_string::basic_string",
        "_ZN1AIiED2Ev": "A::~A",
        "_ZNK1AIiEptEv": "A::operator->",
        "_ZNK1AcvbEv": "A::operator bool",
        "_Znwm": "operator new",
        "_Z4nameB5cxx11v": "name",
        "_ZZ4workIiEvT_ENKUliE0_clEi": "work::{lambda#2}::operator()",
        "_ZN5MyTnT3runITnmLm1EEEvv": "MyTnT::run",
        "_ZZ4packIJEJETpTnmJEEvvENKUlvE_clEv": "pack::{lambda#1}::operator()",
        "_ZThn8_N1B3runEv": "thunk to B::run",
        "_Z4stepPii.constprop.0.isra.0": "step",
        "_Z4loopv._omp_fn.0": "loop._omp_fn.0",
        "_Z4long2000" + "x" * 2000: "long",
        huge: "f",
        "_Znonsense": "_Znonsense",
        "helper.llvm.1234567": "helper",
        "main.partition": "main.partition",
        "runtime.main.func1": "runtime.main.func1",
        "_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE": "core::ptr::drop_in_place",
        "_RINvNtC3std3mem8align_ofFEjE": "std::mem::align_of",
    }
    library = build_assembly(folder, "".join(
        f'.type "{name}", %function\n"{name}": nop\n.size "{name}", . - "{name}"\n'
        for name in expected))
    symbols = [symbol for symbol in functions(library) if symbol.name in expected]
    answer = symbolize(library, addresses_of(symbols), timeout=60)
    assert {symbol.name: answer.name(symbol.start) for symbol in symbols} == expected
