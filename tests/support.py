"""Runs programs under the agent, and reads the results back through the xagent command."""
import functools
import json
import os
import resource
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("XAGENT_BUILD", ROOT / "build"))
NOBODY = 65534
_stages = []


def require(*programs):
    """Skips the test unless all these programs are installed."""
    for name in programs:
        if shutil.which(name) is None:
            pytest.skip(f"{name} is not installed")


@functools.cache
def stage():
    """A copy of the agent and the sample programs where an unprivileged user can reach them."""
    path = Path(tempfile.mkdtemp(prefix="xagent-stage-"))
    path.chmod(0o755)
    _stages.append(path)
    for name in ("libxagent.so", "libxagent-hooks.so", "xagent"):
        shutil.copy(BUILD / name, path)
    for kind in ("workloads", "hosts", "programs"):
        if (BUILD / "tests" / kind).exists():
            shutil.copytree(BUILD / "tests" / kind, path / kind)
    for name in ("query.sql", "templates.cc"):
        shutil.copy(ROOT / "tests/workloads" / name, path / "workloads")
    return path


def remove_stage():
    for path in _stages:
        shutil.rmtree(path, ignore_errors=True)


def start(command, *, cwd=None, env=None, unprivileged=False, **options):
    """Starts a command in a session of its own, with none of the caller's xagent settings."""
    base = {k: v for k, v in os.environ.items()
            if not k.startswith(("XAGENT_", "DEBUGINFOD_", "OTEL_"))}
    if unprivileged and os.geteuid() == 0:
        options.update(user=NOBODY, group=NOBODY, extra_groups=[])
        base["PATH"] = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
    options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("stdout", subprocess.PIPE)
    options.setdefault("stderr", subprocess.PIPE)
    return subprocess.Popen(
        [str(word) for word in command], cwd=cwd, start_new_session=True, errors="replace",
        env={**base, **{k: str(v) for k, v in (env or {}).items()}}, **options)


def run(command, *, status=0, timeout=120, **options):
    """Runs a command to its end. `status=None` accepts any exit status."""
    with start(command, **options) as process:
        try:
            stdout, stderr = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            pytest.fail(f"{command} did not end within {timeout} s")
    assert status in (None, process.returncode), \
        f"{command} ended with status {process.returncode}\n{stdout}\n{stderr}"
    return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)


def xagent(*arguments, **options):
    """Runs the xagent command, in the build that has ASan and UBSan."""
    return run([BUILD / "sanitized/xagent", *arguments], **options)


@functools.cache
def perf_is_allowed():
    floor = {"LD_PRELOAD": stage() / "workloads/floor.so"}
    return run(["/bin/true"], env=floor, unprivileged=True, status=None).returncode == 0


def library_for(events):
    """The library that a list of events needs."""
    needs_hooks = {"alloc", "lock", "all"} & set(events.lower().split(","))
    return stage() / ("libxagent-hooks.so" if needs_hooks else "libxagent.so")


def preloaded(command, *, deny=None, **settings):
    """The command line that runs `command` under the agent.

    `deny` is None, "eperm", "enosys" or "kill": what a seccomp filter does to perf_event_open.
    Other keywords are settings: hz=4000 sets XAGENT_HZ.
    """
    variables = [f"XAGENT_{name.upper()}={value}" for name, value in settings.items()]
    prefix = [stage() / "workloads/noperf", deny] if deny else []
    library = library_for(settings.get("event", "cpu"))
    return [*prefix, "env", f"LD_PRELOAD={library}", *variables, *command]


def children_cpu_ns():
    """The kernel's own account, which owes nothing to the agent."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1e9


def record(folder, command, *, deny=None, settings=None, unprivileged=True, **options):
    """Runs a command in `folder` under the agent, and returns its Recording."""
    settings = {"output": folder / "test.xag", **(settings or {})}
    line = preloaded(command, deny=deny, **settings)
    before_ns = children_cpu_ns()
    result = run(line, cwd=folder, unprivileged=unprivileged, **options)
    recording = Recording(Path(settings["output"]), result)
    recording.charged_ns = children_cpu_ns() - before_ns
    return recording


class Recording:
    def __init__(self, path, result=None, flags=()):
        self.path = path
        self.result = result
        self.flags = flags

    def of(self, event, *flags):
        """The same recording, read for one of its events."""
        return Recording(self.path, self.result, ("--event", event, *flags))

    @functools.cached_property
    def info(self):
        return json.loads(xagent("info", "--json", *self.flags, self.path).stdout)

    @functools.cached_property
    def stacks(self):
        """(frames, weight) pairs. The frames start with the name of the process."""
        folded = xagent("convert", "--format", "folded", *self.flags, self.path).stdout
        pairs = (line.rsplit(" ", 1) for line in folded.splitlines())
        return [(stack.split(";"), int(weight)) for stack, weight in pairs]

    def off_cpu(self, *names):
        """The blocked and ready time of the stacks that hold all these frames."""
        return self.weight(*names, "[off-cpu]") + self.weight(*names, "[ready]")

    def weight(self, *names):
        """The summed weight of the stacks that hold all these frames; with none, the total."""
        return sum(weight for frames, weight in self.stacks if all(n in frames for n in names))
