"""What is asked of tests/programs/portable.c wherever it runs, and roots to run it in."""
import functools
import re
import shutil
from pathlib import Path

import pytest

from support import Recording, require, run, stage, xagent

PART_NS = 100e6
PARTS = {
    ("in_thread", "outer", "inner", "spin_marker"): 2 * PART_NS,
    ("in_callback", "outer", "inner", "spin_marker"): PART_NS,
    ("main", "use_plugin", "in_plugin", "spin_marker"): PART_NS,
}
COMMAND = ["/app/portable", "/app/portable.plugin.so"]
OWN_MAKE = {"MAKEFLAGS": "", "MAKELEVEL": ""}  # not a part of the make that runs the tests


class ForeignRecording(Recording):
    """A recording whose files lie under another root."""

    def __init__(self, path, root):
        super().__init__(path)
        self.root = root

    @functools.cached_property
    def stacks(self):
        text = xagent("convert", "--format", "folded", "--sysroot", self.root, self.path).stdout
        pairs = (line.rsplit(" ", 1) for line in text.splitlines())
        return [(stack.split(";"), int(weight)) for stack, weight in pairs]


def assert_true_profile(recording, runs=1):
    for chain, expected_ns in PARTS.items():
        weight = sum(weight for frames, weight in recording.stacks
                     if f";{';'.join(chain)};" in ";".join([*frames, ""]))
        assert weight == pytest.approx(runs * expected_ns, rel=0.3), recording.stacks
    assert recording.weight("main", "in_callback") == recording.weight("in_callback")
    assert recording.weight("[truncated]", "spin_marker") <= 0.03 * recording.weight("spin_marker")
    assert recording.info["lost_samples"] == recording.info["damaged_bytes"] == 0


def add_libc(root):
    """Makes `root` a bare root: the loader, libc, and the program in /app."""
    shutil.copytree(stage() / "programs", root / "app",
                    ignore=lambda _, names: [n for n in names if not n.startswith("portable")])
    for path in re.findall(r"(/\S+) \(0x", run(["ldd", root / "app/portable"]).stdout):
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path[1:])
    for name in ("proc", "out"):
        (root / name).mkdir()
    return root


@functools.cache
def sandbox_problem():
    trial = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"]
    result = run(trial, unprivileged=True, status=None)
    return result.stderr.strip() if result.returncode != 0 else None


def require_sandbox():
    require("bwrap")
    if sandbox_problem() is not None:
        pytest.skip(f"bubblewrap cannot run here: {sandbox_problem()}")


def run_contained(root, out, command, *, proc=True, deny="eperm", agent="/agent/libxagent.so",
                  status=0, **settings):
    """Runs a command as a container would: as pid 1 of a read-only root, with no privileges, no
    network and no perf. Only `out`, seen as /out, can be written."""
    require_sandbox()
    variables = {"LD_PRELOAD": agent, "XAGENT_OUTPUT": "/out/test.xag",
                 **{f"XAGENT_{name.upper()}": value for name, value in settings.items()}}
    return run([*([stage() / "workloads/noperf", deny] if deny else []),
                Path(shutil.which("bwrap")), "--unshare-all", "--as-pid-1", "--die-with-parent",
                "--cap-drop", "ALL", "--ro-bind", root, "/", "--bind", out, "/out", "--chdir", "/",
                *(["--proc", "/proc"] if proc else []), "--clearenv",
                *(word for pair in variables.items() for word in ("--setenv", *pair)), *command],
               unprivileged=True, status=status)
