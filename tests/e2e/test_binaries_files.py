"""Names and lines from files that are compressed, split, stripped of their sections, or gone."""
import os
import re
import shutil
import struct
import tempfile
from pathlib import Path

import pytest

from support import BUILD, record, require, run, xagent
from symbolizing import (C_SOURCES, SOURCES, addresses_of, assert_inline_chain, build, function,
                         functions, section, symbolize)

LINKER_PROGRAMS = {"bfd": "ld.bfd", "gold": "ld.gold", "lld": "ld.lld"}


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.soak)


TOOLCHAINS = [("gcc", "bfd"), ("clang", "lld"), ("gcc", "gold"), slow("gcc", "lld"),
              slow("clang", "bfd"), slow("clang", "gold")]


def linked_by(linker):
    require(LINKER_PROGRAMS[linker])
    return f"-fuse-ld={linker}"


@pytest.fixture(params=["system", slow("newer")])
def elfutils(request):
    """The environment that picks the libdw and libelf which do the reading."""
    if request.param == "system":
        return {}
    libraries = os.environ.get("XAGENT_TEST_ELFUTILS")
    if libraries is None:
        pytest.skip("XAGENT_TEST_ELFUTILS does not name the lib folder of elfutils 0.191 or later")
    settings = {"LD_LIBRARY_PATH": libraries}
    assert f"{libraries}/libdw" in run(["ldd", BUILD / "xagent"], env=settings).stdout
    return settings


def compress_with_zstd(path):
    if run(["objcopy", "--compress-debug-sections=zstd", path], status=None).returncode:
        pytest.skip("objcopy cannot write zstd")
    assert "ZSTD" in run(["readelf", "-tW", path], status=None).stdout


def build_split(folder, compiler, *flags, linker="bfd", sources=C_SOURCES):
    require(compiler)
    run([compiler, "-O2", "-g", "-gsplit-dwarf", *flags, "-c", *sources], cwd=folder)
    objects = [f"{source.stem}.o" for source in sources]
    return build(folder, linked_by(linker), compiler=compiler, sources=objects)


def pack_dwo_files(folder, packer, package):
    require(packer)
    parts = sorted(folder.glob("*.dwo"))
    run([packer, *parts, "-o", package])
    for part in parts:
        part.unlink()


@pytest.mark.parametrize("compiler, linker", TOOLCHAINS)
def test_zstd_sections_say_the_same_as_plain_ones(folder, compiler, linker, elfutils):
    program = build(folder, "-g", linked_by(linker), compiler=compiler)
    plain = symbolize(program)
    compress_with_zstd(program)
    answer = symbolize(program, env=elfutils)
    assert_inline_chain(answer)
    assert answer.chains == plain.chains


def test_dwo_files_may_be_compressed_with_zstd(folder, elfutils):
    program = build_split(folder, "gcc")
    for path in folder.glob("*.dwo"):
        compress_with_zstd(path)
    assert_inline_chain(symbolize(program, env=elfutils))


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


@pytest.mark.parametrize("place, data", [(8, struct.pack("<Q", 1 << 60)), (24, b"junk")])
def test_a_corrupt_zstd_section_leaves_the_symbols(folder, place, data):
    program = build(folder, "-g")
    compress_with_zstd(program)
    overwrite(program, section(program, ".debug_info")[1] + place, data)
    answer = symbolize(program)
    assert "outer" in answer.names and ".debug_info cannot be decompressed" in answer.warnings


def compress_symbols(program):
    require("eu-elfcompress")
    run(["eu-elfcompress", "-q", "--force", "--permissive", "-t", "zlib", "-n", ".symtab",
         "-n", ".strtab", program])


@pytest.mark.parametrize("compiler, linker", TOOLCHAINS)
def test_a_compressed_symbol_table_says_the_same_as_a_plain_one(folder, compiler, linker, elfutils):
    program = build(folder, linked_by(linker), compiler=compiler)
    plain = symbolize(program)
    compress_symbols(program)
    answer = symbolize(program, sorted(plain.chains), env=elfutils)
    assert "twin" in answer.names and answer.chains == plain.chains and answer.warnings == ""


def test_a_corrupt_compressed_symbol_table_is_told_of(folder):
    program = build(folder)
    addresses = [function(program, "outer").start]
    compress_symbols(program)
    overwrite(program, section(program, ".symtab")[1] + 24, b"junk")
    assert "a symbol table in" in symbolize(program, addresses).warnings


@pytest.mark.parametrize("version, linker", [(5, "lld"), (4, "bfd"), slow(5, "bfd"),
                                             slow(5, "gold"), slow(4, "lld"), slow(4, "gold")])
def test_split_dwarf_in_object_files(folder, version, linker, elfutils):
    whole = symbolize(build(folder, f"-gdwarf-{version}", linked_by(linker), compiler="clang"))
    program = build_split(folder, "clang", f"-gdwarf-{version}", "-gsplit-dwarf=single",
                          linker=linker)
    assert not list(folder.glob("*.dwo"))
    answer = symbolize(program, env=elfutils)
    assert_inline_chain(answer)
    assert answer.chains == whole.chains


@pytest.mark.parametrize("version, flags", [(4, []), slow(4, ["-ffunction-sections"]), slow(5, [])])
def test_skeletons_that_hold_inlined_functions(folder, version, flags, elfutils):
    def places(answer):
        return [(f.name.split("::")[-1] if f.inlined else f.name, f.file, f.line)
                for f in answer.frames]

    other = folder / "other.cc"
    other.write_text("""volatile int total;
        namespace shapes { static int twice(int n) { return total * n; }
                           int area(int n) { return twice(n) + total; } }""")
    sources, flags = [*C_SOURCES, other], [f"-gdwarf-{version}", *flags]
    whole = symbolize(build(folder, *flags, compiler="clang", sources=sources))
    program = build_split(folder, "clang", *flags, "-fsplit-dwarf-inlining", sources=sources)
    answer = symbolize(program, env=elfutils)
    assert_inline_chain(answer)
    assert answer.chains == whole.chains
    pack_dwo_files(folder, "llvm-dwp", folder / "program.dwp")
    assert symbolize(program, env=elfutils).chains == whole.chains
    (folder / "program.dwp").unlink()
    answer = symbolize(program, env=elfutils)
    assert "shapes::area" in answer.names and places(answer) == places(whole)
    assert "missing or from another build" in answer.warnings and "corrupt" not in answer.warnings


# binutils' dwp knows only DWARF 4.
PACKAGES = [("gcc", 4, "dwp"), ("clang", 5, "llvm-dwp"), slow("gcc", 4, "llvm-dwp"),
            slow("clang", 4, "dwp"), slow("clang", 4, "llvm-dwp")]


@pytest.mark.parametrize("compiler, version, packer", PACKAGES)
@pytest.mark.parametrize("flags", [[], slow(["-ffunction-sections"])])
def test_a_package_says_the_same_as_its_dwo_files(folder, compiler, version, packer, flags,
                                                  elfutils):
    program = build_split(folder, compiler, f"-gdwarf-{version}", *flags)
    loose = symbolize(program)
    pack_dwo_files(folder, packer, folder / "program.dwp")
    answer = symbolize(program, env=elfutils)
    assert_inline_chain(answer)
    assert answer.chains == loose.chains


@pytest.mark.soak
@pytest.mark.parametrize("compiler, version, packer", PACKAGES)
@pytest.mark.parametrize("flags", [[], ["-fdebug-types-section"]])
def test_a_package_of_cxx(folder, compiler, version, packer, flags, elfutils):
    compiler = {"gcc": "g++", "clang": "clang++"}[compiler]
    sources = [SOURCES / "names.cc"]
    whole = symbolize(build(folder, f"-gdwarf-{version}", compiler=compiler, sources=sources))
    program = build_split(folder, compiler, f"-gdwarf-{version}", *flags, sources=sources)
    pack_dwo_files(folder, packer, folder / "program.dwp")
    answer = symbolize(program, env=elfutils)
    assert "std::vector::push_back" in answer.names and answer.warnings == ""
    assert [(f.name, f.file, f.line) for f in answer.frames] == \
        [(f.name, f.file, f.line) for f in whole.frames]


def test_a_package_is_found_by_its_contents_and_a_stale_one_is_not_used(folder, elfutils):
    build_split(folder, "gcc", "-gdwarf-4", "-O1")
    pack_dwo_files(folder, "dwp", folder / "program.dwp")
    program = build_split(folder, "gcc", "-gdwarf-4")
    (folder / "store/deep").mkdir(parents=True)
    pack_dwo_files(folder, "dwp", folder / "store/deep/any-name")
    answer = symbolize(program, env=elfutils)
    assert "middle" not in answer.names and answer.warnings.count("from another build") == 1
    assert_inline_chain(symbolize(program, None, "-d", folder / "store", env=elfutils))


def test_a_fifo_in_place_of_a_package_does_not_hang(folder, elfutils):
    program = build_split(folder, "gcc")
    os.mkfifo(folder / "program.dwp")
    assert_inline_chain(symbolize(program, env=elfutils))


@pytest.mark.parametrize("option, place", [("-r", "root{}/build"), ("-d", "root")])
def test_dwo_files_that_have_moved(folder, option, place):
    (folder / "build").mkdir()
    program = build_split(folder / "build", "gcc").rename(folder / "program")
    moved = folder / place.format(folder)
    moved.parent.mkdir(parents=True, exist_ok=True)
    (folder / "build").rename(moved)
    assert_inline_chain(symbolize(program, None, option, folder / "root"))


def many_functions(folder, count):
    source = folder / "many.s"
    source.write_text('.section .note.GNU-stack, ""\n.text\n' + "".join(
        f".globl f{n}\n.type f{n}, %function\nf{n}: nop\n.size f{n}, . - f{n}\n"
        for n in range(count)))
    return source


@pytest.mark.parametrize("style", ["gnu", "sysv"])
@pytest.mark.parametrize("compiler, linker", TOOLCHAINS)
def test_every_export_is_named_without_section_headers(folder, compiler, linker, style):
    require("llvm-objcopy")
    library = build(folder, "-shared", linked_by(linker), f"-Wl,--hash-style={style}",
                    compiler=compiler, sources=[many_functions(folder, 1500)])
    exported = [symbol for symbol in functions(library) if re.fullmatch(r"f\d+", symbol.name)]
    run(["llvm-objcopy", "--strip-sections", library])
    answer = symbolize(library, addresses_of(exported))
    assert len(exported) == 1500 and answer.warnings == ""
    assert all(answer.name(symbol.start) == symbol.name for symbol in exported)


@pytest.fixture
def lasting_folder():
    """Outside the temporary folders, where the agent saves names without waiting for a reason."""
    if str(BUILD).startswith(("/tmp/", "/var/tmp/")):
        parent = Path.home()
    else:
        parent = BUILD
    with tempfile.TemporaryDirectory(dir=parent) as path:
        yield Path(path)


def build_library(folder, *flags, entry="entry", compiler="gcc"):
    return build(folder, "-g", "-shared", "-fPIC", f"-DENTRY={entry}", *flags, compiler=compiler,
                 sources=[SOURCES / "vanishing_library.c"], name=f"{entry}.so")


def record_host(folder, *arguments, **options):
    host = build(folder, sources=[SOURCES / "vanishing_host.c"], name="host")
    return record(folder, [host, *arguments], unprivileged=False, **options)


def folded(recording, *options):
    return xagent("convert", "-f", "folded", *options, recording.path)


def assert_exported_names(recording, entry="entry"):
    result = folded(recording)
    assert re.search(rf";main;{entry};[^;]+\+0x\w+;exported_leaf", result.stdout)
    assert "The recording has the names that it exports" in result.stderr


@pytest.mark.parametrize("fate, flags", [
    ("deleted", []), ("replaced", []), ("deleted late", []), ("/proc/self/fd", []),
    ("deleted", ["-Wl,--build-id=none"]), slow("/dev/fd", []),
    slow("replaced", ["-Wl,--build-id=none"]), slow("deleted late", ["-Wl,--build-id=none"])])
def test_a_library_that_is_gone_keeps_its_exported_names(folder, lasting_folder, fate, flags):
    library = build_library(lasting_folder, *flags)
    if fate == "replaced":
        shutil.move(build_library(folder, *flags, entry="other"), lasting_folder / "other.so")
    assert_exported_names(record_host(lasting_folder, fate, library, "entry"))


@pytest.mark.parametrize("compiler, linker, style", [
    ("clang", "lld", "gnu"), ("gcc", "gold", "sysv"), slow("clang", "lld", "sysv"),
    slow("gcc", "gold", "gnu"), slow("gcc", "bfd", "sysv"), slow("clang", "bfd", "gnu")])
def test_exports_that_fill_several_chunks(lasting_folder, compiler, linker, style):
    library = build_library(lasting_folder, linked_by(linker), f"-Wl,--hash-style={style}",
                            many_functions(lasting_folder, 10_000), compiler=compiler)
    recording = record_host(lasting_folder, "deleted", library, "entry")
    assert_exported_names(recording)
    xagent("pack", recording.path)
    assert_exported_names(recording)


def test_memfds_of_one_name_without_build_ids_keep_their_own_names(folder):
    first, second = (build_library(folder, "-Wl,--build-id=none", entry=entry)
                     for entry in ("one", "two"))
    recording = record_host(folder, "/proc/self/fd", first, "one", second, "two")
    assert_exported_names(recording, "one")
    assert_exported_names(recording, "two")


def test_only_a_temporary_library_is_saved_while_it_exists(lasting_folder):
    library = build_library(lasting_folder)
    with tempfile.TemporaryDirectory(dir="/tmp") as temporary:
        recording = record_host(lasting_folder, "kept", shutil.copy(library, temporary), "entry")
    assert_exported_names(recording)
    recording.path.unlink()
    recording = record_host(lasting_folder, "kept", library, "entry")
    library.unlink()
    assert "exported_leaf" not in folded(recording).stdout


def test_a_debug_dir_finds_a_copy_under_any_name(folder):
    library = build_library(folder)
    store = folder / "store/deep"
    store.mkdir(parents=True)
    shutil.copy(library, store / "renamed")
    build_library(folder, entry="other").rename(store / "entry.so")
    os.mkfifo(store / "fifo")
    (store / "loop").symlink_to(folder)
    result = folded(record_host(folder, "deleted", library, "entry"), "--debug-dir", store.parent)
    assert ";main;entry;private_step;exported_leaf" in result.stdout
    assert "entry.so" not in result.stderr


def test_a_copy_without_a_build_id_is_known_by_its_exports(folder):
    library = build_library(folder, "-Wl,--build-id=none")
    for name in ("same", "other"):
        (folder / name).mkdir()
    shutil.copy(library, folder / "same")
    build_library(folder / "other", "-Wl,--build-id=none", "-O0")
    recording = record_host(folder, "deleted", library, "entry")
    result = folded(recording, "--debug-dir", folder / "same")
    assert ";main;entry;private_step;exported_leaf" in result.stdout
    assert "Only their exported symbols could be compared" in result.stderr
    result = folded(recording, "--debug-dir", folder / "other")
    assert "private_step" not in result.stdout and "its exported symbols differ" in result.stderr
