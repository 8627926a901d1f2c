"""A service that rotates its recording for ten minutes has flat memory and loses no sample."""
import json
import os
import re
import time
from pathlib import Path

import pytest

from real_programs import assert_usable, children_cpu_ns, settings_of, share
from support import Recording, preloaded, require, run, start, xagent
from test_servers import PATIENCE_SECONDS, free_port, wait_until

pytestmark = pytest.mark.soak

RUN_SECONDS = 600
WARM_UP_SECONDS = 120
PIECE_SECONDS = 10
ALLOWED_GROWTH_KIB = 512


def footprint(pid):
    """Private resident memory in KiB, and the number of mappings."""
    process = Path(f"/proc/{pid}")
    resident = re.search(r"RssAnon:\s*(\d+)", (process / "status").read_text())
    return int(resident[1]), len((process / "maps").read_text().splitlines())


def load_for_ten_minutes(address, pid):
    """A burst a second over a fixed set of keys, so that Redis itself stops growing."""
    began = time.monotonic()
    footprints = []
    while (elapsed := time.monotonic() - began) < RUN_SECONDS:
        run(["redis-benchmark", *address, "-q", "-c", 4, "-P", 20, "-n", 4000, "-r", 500,
             "-t", "set,get,incr,sadd,hset"])
        run(["redis-cli", *address, "eval", "for i = 1, 2e4 do tostring(i) end", 0])
        if elapsed > WARM_UP_SECONDS:
            footprints.append(footprint(pid))
        time.sleep(1 - (time.monotonic() - began) % 1)
    return footprints


def test_redis_rotates_for_ten_minutes(folder):
    require("redis-server", "redis-benchmark", "redis-cli")
    port = free_port()
    address = ["-h", "127.0.0.1", "-p", port]
    command = preloaded(["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""],
                        output="redis.xag", rotate_time=f"{PIECE_SECONDS}s", **settings_of("perf"))
    with start(command, cwd=folder, unprivileged=True) as server:
        try:
            wait_until(lambda: run(["redis-cli", *address, "ping"], status=None).returncode == 0)
            footprints = load_for_ten_minutes(address, server.pid)
            descriptors = [os.readlink(path) for path in Path(f"/proc/{server.pid}/fd").glob("*")
                           if path.is_symlink() and path.is_file()]
        finally:
            before = children_cpu_ns()
            server.terminate()
            server.communicate(timeout=PATIENCE_SECONDS)
    cpu_ns = children_cpu_ns() - before

    pieces = sorted(folder.glob("redis.*.xag"))
    whole = Recording(folder / "whole.xag")
    whole.path.write_bytes(b"".join(path.read_bytes() for path in pieces))
    resident, mappings = zip(*footprints)
    quarter = len(footprints) // 4
    print(f"{len(pieces)} pieces, {whole.path.stat().st_size} bytes; resident KiB "
          f"{resident[::quarter]}; {whole.info['samples']} samples, {whole.info['lost_samples']} "
          f"lost; {whole.info['total'] / 1e9:.2f} of {cpu_ns / 1e9:.2f} CPU seconds")
    assert server.returncode == 0
    assert len(pieces) >= 0.9 * RUN_SECONDS / PIECE_SECONDS
    assert max(resident[-quarter:]) - max(resident[:quarter]) <= ALLOWED_GROWTH_KIB
    assert max(mappings[-quarter:]) <= max(mappings[:quarter])
    assert sum(path.endswith(".xag") for path in descriptors) == 1
    assert_usable(whole, cpu_ns, "perf", tolerance=0.02)
    assert share(whole, "main", "aeMain", "processCommand") > 0.1
    totals = [Recording(path).info["total"] for path in pieces]
    assert sum(totals) == json.loads(xagent("report", "--json", *pieces).stdout)["total"]
    assert sum(totals) == whole.info["total"]
