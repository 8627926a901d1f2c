"""Whole stacks from the unwind tables that no .eh_frame_hdr leads to."""
import os
import re
from pathlib import Path

import pytest

from support import ROOT, Recording, record, require, run, xagent
from test_ports import build_port

SOURCES = ROOT / "tests/programs/tables"
FAST = {"hz": 4000}
NO_HEADER = ["-Wl,--no-eh-frame-hdr"]
DEBUG_FRAME = ["-g", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]
KINDS = {"no_header": NO_HEADER, "debug_frame": DEBUG_FRAME, "both": NO_HEADER + DEBUG_FRAME}
LLVM_LIBUNWIND = next(Path("/usr/lib").glob("llvm-*/lib/libunwind.so.1"), None)
x86_64_only = pytest.mark.skipif(os.uname().machine != "x86_64", reason="the JIT emits x86-64")


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.soak)


def build(folder, name, sources, *flags, compiler="gcc"):
    require(compiler)
    run([compiler, "-O2", *(SOURCES / source for source in sources), *flags, "-o", folder / name])
    return folder / name


def build_app(folder, *flags, compiler="gcc"):
    return build(folder, "app", ["plain_host.c", "work.c"], *flags, compiler=compiler)


def assert_whole(recording):
    stacks = {tuple(frames) for frames, _ in recording.stacks if frames[-1] == "burn"}
    assert stacks, recording.stacks
    for frames in stacks:
        assert frames[-4:] == ("main", "work", "dispatch", "burn") and "[truncated]" not in frames


def record_app(folder, *command, **settings):
    return record(folder, command, settings={**FAST, **settings})


def section_offset(path, name):
    listing = run(["readelf", "-SW", path]).stdout
    return int(re.search(rf" {re.escape(name)} +\S+ +\w+ (\w+)", listing)[1], 16)


def overwrite(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


QUICK = {("no_header", "gcc", "bfd"), ("no_header", "clang", "lld"), ("debug_frame", "gcc", "gold"),
         ("debug_frame", "clang", "lld"), ("both", "gcc", "bfd")}


@pytest.mark.parametrize("kind, compiler, linker", [
    case if case in QUICK else slow(*case)
    for case in ((kind, compiler, linker) for kind in KINDS for compiler in ("gcc", "clang")
                 for linker in ("bfd", "gold", "lld"))])
def test_tables_without_an_index_give_whole_stacks(kind, compiler, linker, folder):
    require(f"ld.{linker}")
    app = build_app(folder, *KINDS[kind], f"-fuse-ld={linker}", compiler=compiler)
    assert_whole(record_app(folder, app))


def test_without_any_table_the_same_stacks_are_cut(folder):
    app = build_app(folder, *DEBUG_FRAME)
    run(["objcopy", "--remove-section=.debug_frame", app])
    recording = record_app(folder, app)
    assert recording.weight("[truncated]", "burn") > 0.5 * recording.weight("burn")
    report = xagent("report", recording.path)
    assert "in the file itself" in " ".join((report.stdout + report.stderr).split())


@pytest.mark.parametrize("flags", [["-no-pie"], slow(["-Wl,--build-id=none"])])
def test_dwarf_mode_uses_them_too(flags, folder):
    assert_whole(record_app(folder, build_app(folder, *KINDS["both"], *flags), unwind="dwarf"))


def test_a_header_without_a_search_table(folder):
    """As ld writes it when it cannot parse one object's table."""
    app = build_app(folder)
    omitted = 0xff
    overwrite(app, section_offset(app, ".eh_frame_hdr") + 2, bytes([omitted, omitted]))
    assert_whole(record_app(folder, app))


@pytest.mark.parametrize("compiler, flags, version, is_64_bit", [
    ("gcc", ["-Wa,--gdwarf-cie-version=1"], 1, False),
    ("gcc", ["-Wa,--gdwarf-cie-version=3"], 3, False),
    slow("gcc", ["-Wa,--gdwarf-cie-version=4"], 4, False),
    slow("gcc", ["-gdwarf64", "-fno-dwarf2-cfi-asm"], 3, True),
    ("clang", ["-gdwarf-5", "-gdwarf64"], 4, True),
])
def test_each_form_of_debug_frame(compiler, flags, version, is_64_bit, folder):
    app = build_app(folder, *DEBUG_FRAME, *flags, compiler=compiler)
    cie = app.read_bytes()[section_offset(app, ".debug_frame"):]
    assert (cie[:4] == b"\xff" * 4, cie[20 if is_64_bit else 8]) == (is_64_bit, version)
    assert_whole(record_app(folder, app))


@pytest.mark.parametrize("linker", ["gold", slow("bfd"), slow("lld")])
def test_entries_of_discarded_code_hide_nothing(linker, folder):
    require(f"ld.{linker}")
    (folder / "unused.c").write_text("".join(
        f'void unused{i}(void) {{ __asm__(".fill 8, 4, 0"); }}\n' for i in range(200)))
    app = build_app(folder, *DEBUG_FRAME, folder / "unused.c", f"-fuse-ld={linker}",
                    "-Wl,--gc-sections")
    assert_whole(record_app(folder, app))


def test_a_compressed_debug_frame_gets_advice_that_works(folder):
    (folder / "more.c").write_text("".join(f"void more{i}(void) {{}}\n" for i in range(50)))
    app = build_app(folder, *DEBUG_FRAME, folder / "more.c", "-gz")
    assert "objcopy --decompress-debug-sections" in record_app(folder, app).result.stderr
    run(["objcopy", "--decompress-debug-sections", app])
    assert_whole(record_app(folder, app))


@pytest.mark.parametrize("mischief", ["deleted", "seccomp", "descriptors"])
def test_the_program_s_debug_frame_is_read_in_spite_of(mischief, folder):
    app = build(folder, "app", ["host.c", "work.c"], *DEBUG_FRAME, "-ldl")
    content = app.read_bytes()
    recording = record_app(folder, app, mischief)
    app.write_bytes(content)
    assert_whole(recording)


@pytest.mark.parametrize("mischief, flags", [
    ("deleted", "-fuse-ld=bfd"), ("replaced", "-fuse-ld=lld"), ("seccomp", "-fuse-ld=gold")])
def test_a_library_s_eh_frame_is_found_in_memory(mischief, flags, folder):
    require(flags.replace("-fuse-ld=", "ld."))
    host = build(folder, "host", ["host.c", "work.c"], "-ldl")
    library = build(folder, "work.so", ["work.c"], "-shared", "-fPIC", flags, *NO_HEADER)
    build(folder, "other", ["work.c"], "-shared", "-fPIC", "-O0", flags, *NO_HEADER)
    content = library.read_bytes()
    recording = record_app(folder, host, mischief, library)
    library.write_bytes(content)
    assert_whole(recording)


@pytest.mark.soak
@pytest.mark.parametrize("flags", [[], DEBUG_FRAME])
def test_musl_gcc_as_it_comes(flags, folder):
    app = build_app(folder, *flags, compiler="musl-gcc")
    run([app], env={"LD_PRELOAD": build_port("musl"), "XAGENT_OUTPUT": folder / "test.xag"})
    assert_whole(Recording(folder / "test.xag"))


def assert_registered_tables_are_followed(recording):
    for caller in ("call_first", "call_second"):
        assert recording.weight("main", caller, "burn") > 0.2 * recording.weight("burn")
    assert recording.weight("[truncated]", "burn") > 0.2 * recording.weight("burn")
    assert recording.weight("call_forgotten", "burn") == 0


def build_jit(folder, *host_flags):
    return (build(folder, "host", ["jit_host.c"], "-ldl", *host_flags),
            build(folder, "jit.so", ["jit.c"], "-shared", "-fPIC", "-shared-libgcc"))


@x86_64_only
@pytest.mark.parametrize("way, scope", [
    ("section", "local"), ("info", "global"), ("table", "local"), ("dlsym", "global"),
    slow("dlsym", "local"), slow("fde", "global")])
def test_a_jit_s_tables_count_until_it_takes_them_back(way, scope, folder):
    flags = ["-Wl,--no-as-needed", "-lgcc_s"] if scope == "global" else []
    assert_registered_tables_are_followed(record_app(folder, *build_jit(folder, *flags), way))


@x86_64_only
@pytest.mark.skipif(LLVM_LIBUNWIND is None, reason="LLVM's libunwind is not installed")
def test_llvm_s_libunwind_in_libgcc_s_place_gets_its_single_fde(folder):
    command = build_jit(folder, "-Wl,--no-as-needed", LLVM_LIBUNWIND,
                        f"-Wl,-rpath,{LLVM_LIBUNWIND.parent}")
    assert_registered_tables_are_followed(record_app(folder, *command, "fde"))


def test_a_probe_finds_no_unwinder_where_there_is_none(folder):
    assert record_app(folder, build(folder, "host", ["jit_host.c"], "-ldl")).result.returncode == 0


@pytest.mark.soak
@pytest.mark.parametrize("kind", ["mcjit", "orc"])
def test_llvm_s_own_jit(kind, folder):
    require("clang", "lli")
    for name in ("plain_host", "work"):
        build(folder, f"{name}.ll", [f"{name}.c"], "-S", "-emit-llvm", compiler="clang")
    command = ["lli", f"--jit-kind={kind}", "--extra-module=work.ll", "plain_host.ll"]
    recording = record(folder, command, settings=FAST, env={"JITDUMPDIR": folder})
    generated = [frames for frames, _ in recording.stacks if re.search("jit]|burn", frames[-1])]
    assert generated and all("main" in frames and "[truncated]" not in frames
                             for frames in generated)
