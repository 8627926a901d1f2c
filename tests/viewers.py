"""Loads exported files in the programs that they are meant for, and reads the figures back."""
import contextlib
import json
import os
import re
import signal
import time
from collections import Counter, namedtuple

import pytest

from browser import NODE_MODULES, run_script
from support import ROOT, require, run, start

# `own` and `inclusive` are by function name.
Figures = namedtuple("Figures", "total own inclusive")
FIREFOX_CLI = NODE_MODULES / "@firefox-devtools/profiler-cli/dist/profiler-cli.js"


def run_pprof(*arguments):
    require("go")
    return run(["go", "tool", "pprof", *arguments])


def pprof(*paths, unit="ns"):
    result = run_pprof("-top", f"-unit={unit}", "-nodefraction=0", "-nodecount=0", *paths)
    figures = Figures(int(re.search(r" of (\d+)\S* total", result.stdout)[1]), Counter(), Counter())
    for own, inclusive, name in re.findall(r"(?m)^ *(\d+)\S* +\S+% +\S+% +(\d+)\S* +\S+%  (.*)$",
                                           result.stdout):
        name = re.sub(r" \((partial-)?inline\)$", "", name)
        figures.own[name] += int(own)
        figures.inclusive[name] += int(inclusive)
    return figures


def callgrind(path, *options):
    require("callgrind_annotate")
    columns = []
    for inclusive in ("no", "yes"):
        result = run(["callgrind_annotate", "--auto=no", "--threshold=100", "--show-percs=no",
                      f"--inclusive={inclusive}", *options, path],
                     cwd=path.parent)
        assert result.stderr == ""
        columns.append(Counter())
        for cost, name in re.findall(r"(?m)^ *([\d,]+) +[^:\n]*:(.*) \[.*\]$", result.stdout):
            columns[-1][name] += int(cost.replace(",", ""))
    total = int(re.search(r"([\d,]+) +PROGRAM TOTALS", result.stdout)[1].replace(",", ""))
    assert columns[1].pop("[all]") == total
    return Figures(total, *columns)


def speedscope(*paths):
    """For each file: its profiles as speedscope saves them again, and the text of its table."""
    return json.loads(run_script(ROOT / "tests/web/speedscope.mjs", *paths).stdout)


@contextlib.contextmanager
def firefox_profiler(path):
    """Gives a function that puts a query to the Firefox Profiler's own command-line tool."""
    require("node")
    if not FIREFOX_CLI.exists():
        pytest.skip("the Firefox Profiler's tool is not installed: run `make deps test`")
    sessions = path.parent / "sessions"
    sessions.mkdir(mode=0o700)
    env = {"PROFILER_CLI_SESSION_DIR": sessions, "PROFILER_CLI_NO_SYMBOLICATE": 1}

    def query(*words):
        deadline = time.monotonic() + 60
        while True:
            result = run(["node", FIREFOX_CLI, *words, "--json", "--session", "test"], env=env,
                         status=None)
            if result.returncode == 0:
                return json.loads(result.stdout)
            assert "still loading" in result.stderr and time.monotonic() < deadline, result.stderr

    with start(["node", FIREFOX_CLI, "--daemon", path, "--session", "test"], env=env) as daemon:
        try:
            for _ in range(600):
                if (sessions / "test.json").exists() or daemon.poll() is not None:
                    break
                time.sleep(0.1)
            yield query
        finally:
            os.killpg(daemon.pid, signal.SIGKILL)


def firefox(path, *options):
    """The threads, and the figures of all of them, in samples."""
    with firefox_profiler(path) as query:
        threads = query("thread", "list")["threads"]
        handles = ",".join(thread["threadHandle"] for thread in threads)
        listing = query("thread", "functions", "--limit=0", "--include-idle", "--thread", handles,
                        *options)
    own, inclusive = Counter(), Counter()
    for function in listing["functions"]:
        own[function["name"].lstrip()] += function["selfSamples"]
        inclusive[function["name"].lstrip()] += function["totalSamples"]
    return threads, Figures(sum(own.values()), own, inclusive)
