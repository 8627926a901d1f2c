"""What libxagent.so shows to its host, and what its signal handler may call."""
import platform

import pytest

from support import BUILD, ROOT, require, run

# Pure functions; errno's address; and the compressor, which works in memory that it is given.
HANDLER_MAY_CALL = {"__errno_location", "__stack_chk_fail", "LZ4_compress_fast_extState"}


def dynamic_symbols(path, defined):
    rows = (line.split() for line in run(["readelf", "-W", "--dyn-syms", path]).stdout.splitlines())
    return {row[7].split("@")[0] for row in rows
            if len(row) >= 8 and row[5] in ("DEFAULT", "PROTECTED") and row[4] != "LOCAL"
            and row[6] != "ABS" and (row[6] != "UND") == defined}


def reachable_imports(folder, root):
    """Links the agent with `root` as its only entry, so that the linker drops all else."""
    require("ld", "objcopy")
    objects = sorted((BUILD / "objects/agent").rglob("*.o"))
    objects = [path for path in objects
               if (ROOT / path.relative_to(BUILD / "objects/agent")).with_suffix(".c").exists()]
    run(["ld", "-r", "--unique", *objects, "-o", "all.o"], cwd=folder)
    run(["objcopy", "-R", ".init_array*", "all.o"], cwd=folder)
    (folder / "hide.map").write_text("{ local: *; };")
    run(["ld", "-shared", "--gc-sections", "--version-script=hide.map", "-u", root, "all.o",
         "-o", "reached.so"], cwd=folder)
    return dynamic_symbols(folder / "reached.so", defined=False)


def test_the_handler_reaches_only_the_allow_list(folder):
    imports = reachable_imports(folder, "handler_on_signal")
    assert "LZ4_compress_fast_extState" in imports, "the check lost sight of the writer"
    assert imports <= HANDLER_MAY_CALL


def test_the_same_check_sees_what_start_up_calls(folder):
    assert {"dlopen", "dl_iterate_phdr"} <= reachable_imports(folder, "agent_start")


def test_only_the_listed_symbols_are_exported():
    listed = set((ROOT / "tests/e2e/exported_symbols.txt").read_text().split())
    assert dynamic_symbols(BUILD / "libxagent.so", defined=True) == listed


@pytest.mark.parametrize("wanted", ["BIND_NOW", "STATIC_TLS"])
def test_nothing_is_bound_or_allocated_late(wanted):
    assert wanted in run(["readelf", "-d", BUILD / "libxagent.so"]).stdout


def test_programs_with_the_old_condition_variables_do_not_get_the_wrappers():
    if platform.machine() != "x86_64":
        pytest.skip("only x86-64 has two kinds")
    symbols = run(["readelf", "-W", "--dyn-syms", BUILD / "libxagent.so"]).stdout
    assert "pthread_cond_wait@@GLIBC_2.3.2" in symbols


def test_it_needs_only_libc():
    lines = run(["readelf", "-d", BUILD / "libxagent.so"]).stdout.splitlines()
    needed = {line.split("[")[1].split(".")[0] for line in lines if "(NEEDED)" in line}
    assert all(name.startswith("ld-") for name in needed - {"libc", "libdl", "libpthread"})
