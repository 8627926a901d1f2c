"""What libxagent.so shows to its host."""
import platform

import pytest

from support import BUILD, ROOT, run


def dynamic_symbols(path, defined):
    rows = (line.split() for line in run(["readelf", "-W", "--dyn-syms", path]).stdout.splitlines())
    return {row[7].split("@")[0] for row in rows
            if len(row) >= 8 and row[5] in ("DEFAULT", "PROTECTED") and row[4] != "LOCAL"
            and row[6] != "ABS" and (row[6] != "UND") == defined}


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
