"""The unwinder without the agent: against libunwind on real programs, and on other targets."""
import re

import pytest

from portable import OWN_MAKE
from support import BUILD, ROOT, require, run
from unwind_work import REAL_PROGRAMS


@pytest.mark.parametrize("name", REAL_PROGRAMS)
def test_unwind_modes_agree_with_each_other_and_with_plain_libunwind(name, folder):
    command = REAL_PROGRAMS[name]
    require(command[0])
    preload = {"LD_PRELOAD": BUILD / "tests/unit/unwind_differential.so"}
    pattern = rf"^{name}: (\d+) stacks, (\d+) frames, 0 mismatches; (\d+) scans, (\d+) wrong$"
    totals = [0, 0, 0, 0]
    # Faster machines take more runs.
    for _ in range(20):
        report = run(command, cwd=folder, env=preload).stderr
        counts = re.search(pattern, report, re.M)
        assert counts, report
        totals = [total + int(count) for total, count in zip(totals, counts.groups())]
        if totals[0] >= 2000:
            break
    stacks, frames, scans, wrong_scans = totals
    assert stacks >= 2000 and frames >= 5 * stacks
    # Scanning code is a heuristic, whose results a walk checks further.
    assert scans >= 500 and wrong_scans <= 0.01 * scans


@pytest.mark.parametrize("name", ["walk", "step"])
def test_unwind_unit_tests_pass_with_libunwind_and_without_the_decoder(name):
    run([BUILD / f"tests/unit/unwind_{name}_test"], env={"TEST_UNWIND": "dwarf"})


def test_unwind_on_musl():
    require("musl-gcc")
    run([BUILD / "tests/musl/unwind_walk_test"])


def run_on_aarch64(program, *libraries, target="aarch64", **variables):
    require("aarch64-linux-gnu-gcc", "qemu-aarch64")
    folder = BUILD / "tests" / target
    # Otherwise qemu delivers signals only at branches. The option was renamed in version 8.1.
    stepping = {"QEMU_SINGLESTEP": 1, "QEMU_ONE_INSN_PER_TB": 1}
    run(["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", folder / program,
         *(folder / name for name in libraries)], env={**stepping, **variables})


def test_unwind_known_stacks_on_aarch64():
    run_on_aarch64("unwind_walk_test")


@pytest.mark.parametrize("vector_bytes", [16, 64])
def test_sve_frames_and_guarded_pages_on_aarch64(vector_bytes):
    run_on_aarch64("aarch64_frames", QEMU_CPU=f"max,sve-default-vector-length={vector_bytes}")


@pytest.mark.parametrize("build", ["so", "no-fp.so", "no-tables.so"])
def test_unwind_agrees_with_libgcc_on_aarch64(build):
    run_on_aarch64("unwind_sample_test", f"unwind_shapes.{build}")


@pytest.mark.soak
@pytest.mark.parametrize("files", [["unwind_walk_test"],
                                   ["unwind_sample_test", "unwind_shapes.so"],
                                   ["unwind_sample_test", "unwind_shapes.no-fp.so"]], ids=" ".join)
def test_unwind_with_libunwind_on_aarch64(files):
    require("aarch64-linux-gnu-gcc", "qemu-aarch64")
    target = "aarch64-libunwind"
    run(["flock", BUILD, "make", "-s", f"BUILD={BUILD}",
         *(BUILD / "tests" / target / name for name in files)], cwd=ROOT, env=OWN_MAKE, timeout=900)
    run_on_aarch64(*files, target=target, TEST_UNWIND="dwarf",
                   QEMU_SET_ENV=f"LD_LIBRARY_PATH={BUILD / 'libunwind-aarch64/lib'}")
