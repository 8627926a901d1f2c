"""Debian's servers under load give right answers under the agent, and a true profile.

Each listens only on a socket file in the test's folder, or on loopback.
"""
import contextlib
import os
import re
import signal
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest

from real_programs import ALL_MODES, assert_usable, children_cpu_ns, settings_of, share
from support import Recording, preloaded, require, run, start

pytestmark = [pytest.mark.soak, pytest.mark.parametrize("mode", ALL_MODES)]

PATIENCE_SECONDS = 60


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "the server did not get there in time"
        time.sleep(0.05)


class Server:
    """Runs a server under the agent while its `with` block lasts, then stops it by a signal."""

    def __init__(self, folder, command, mode, stop_signal):
        self.mode = mode
        self.stop_signal = stop_signal
        self.log = folder / "server.log"
        self.recording = Recording(folder / "server.xag")
        command = preloaded(command, output=self.recording.path, **settings_of(mode))
        with self.log.open("w") as log:
            self.process = start(command, cwd=folder, unprivileged=True, stdout=log,
                                 stderr=subprocess.STDOUT)

    def __enter__(self):
        return self

    def __exit__(self, *problem):
        before = children_cpu_ns()
        try:
            self.process.send_signal(self.stop_signal)
            self.process.wait(PATIENCE_SECONDS)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            print(self.log.read_text())
        self.cpu_ns = children_cpu_ns() - before

    def wait_for_log(self, text):
        wait_until(lambda: text in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None

    def assert_ended_well(self):
        assert self.process.returncode == 0
        assert_usable(self.recording, self.cpu_ns, self.mode)
        assert self.recording.info["unfinished_images"] == 0


def test_redis_under_redis_benchmark(folder, mode):
    require("redis-server", "redis-benchmark", "redis-cli")
    address = folder / "redis.socket"
    requests = 300_000

    def ask(*words):
        return run(["redis-cli", "-s", address, *words]).stdout.strip()

    command = ["redis-server", "--port", "0", "--unixsocket", address, "--save", ""]
    with Server(folder, command, mode, signal.SIGTERM) as server:
        server.wait_for_log("ready to accept connections")
        run(["redis-benchmark", "-s", address, "-q", "-c", 10, "-P", 10, "-n", requests,
             "-t", "set,get,incr,lpush,zadd"])
        assert ask("get", "counter:__rand_int__") == ask("llen", "mylist") == str(requests)
        assert ask("eval", "local n = 0 for i = 1, 3e6 do n = n + i % 7 end return n", 0) == \
            str(sum(i % 7 for i in range(1, 3_000_001)))
        ask("bgsave")
        server.wait_for_log("Background saving terminated with success")
    server.assert_ended_well()
    run(["redis-check-rdb", folder / "dump.rdb"])
    assert server.recording.info["processes"] >= 2
    assert share(server.recording, "main", "aeMain", "readQueryFromClient", "processCommand") > 0.1


NGINX_CONFIGURATION = """
daemon off;
worker_processes 2;
pid nginx.pid;
error_log stderr notice;
events {{}}
http {{
    access_log off;
    client_body_temp_path temporary;
    fastcgi_temp_path temporary;
    proxy_temp_path temporary;
    scgi_temp_path temporary;
    uwsgi_temp_path temporary;
    gzip on;
    server {{
        listen 127.0.0.1:{port};
        root .;
    }}
}}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def test_nginx_with_workers_under_wrk(folder, mode):
    require("/usr/sbin/nginx", "wrk")
    port = free_port()
    url = f"http://127.0.0.1:{port}/page.html"
    page = "".join(f"<p>{number ** 3}</p>\n" for number in range(500))
    (folder / "page.html").write_text(page)
    (folder / "nginx.conf").write_text(NGINX_CONFIGURATION.format(port=port))
    client = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def load():
        report = run(["wrk", "-t1", "-c8", "-d2s", "--timeout", "10s",
                      "-H", "Accept-Encoding: gzip", url]).stdout
        assert "Socket errors" not in report and "Non-2xx" not in report
        assert client.open(url, timeout=PATIENCE_SECONDS).read().decode() == page

    command = ["/usr/sbin/nginx", "-p", folder, "-e", "stderr", "-c", "nginx.conf"]
    with Server(folder, command, mode, signal.SIGQUIT) as server:
        server.wait_for_log("start worker process ")
        load()
        server.process.send_signal(signal.SIGHUP)
        wait_until(lambda: server.log.read_text().count("exited with code 0") == 2)
        load()
    server.assert_ended_well()
    assert not re.search(r"\[(error|crit|alert|emerg)\]", server.log.read_text())
    assert server.recording.info["processes"] == 5
    assert share(server.recording, "ngx_spawn_process", "ngx_http_output_filter", "deflate") > 0.2


def postgres_programs():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/postgres"))
    if not found:
        pytest.skip("PostgreSQL is not installed")
    return found[-1].parent


def test_postgres_under_pgbench(folder, mode):
    """Its processes wake each other with SIGURG, which they block and read from a signalfd."""
    programs = postgres_programs()
    clients, transactions = 4, 1500

    def call(program, *words):
        return run([programs / program, "-h", folder, "-U", "tester", *words, "postgres"]).stdout

    def ask(*statements):
        return call("psql", "-XAtq", *(f"--command={text}" for text in statements)).strip()

    run([programs / "initdb", "--no-sync", "--locale=C", "-A", "trust", "-U", "tester", "data"],
        cwd=folder, unprivileged=True)
    command = [programs / "postgres", "-D", "data", "-k", folder, "-h", "", "-F"]
    with Server(folder, command, mode, signal.SIGINT) as server:
        server.wait_for_log("ready to accept connections")
        call("pgbench", "--initialize", "--quiet")
        report = call("pgbench", "-c", clients, "-t", transactions)
        assert f"processed: {clients * transactions}/{clients * transactions}" in report
        assert ask("select sum(abalance) from pgbench_accounts") == \
            ask("select sum(delta) from pgbench_history")
        # Each row passes through a small queue, so one lost wake-up would stall this for good.
        assert ask("set parallel_setup_cost = 0", "set parallel_tuple_cost = 0",
                   "set min_parallel_table_scan_size = 0",
                   "set parallel_leader_participation = off",
                   "select aid, filler from pgbench_accounts").count("|") == 100_000
    server.assert_ended_well()
    assert not re.search("ERROR|PANIC|terminated by signal", server.log.read_text())
    assert share(server.recording, "PostmasterMain", "PostgresMain", "standard_ExecutorRun") > 0.05
    assert share(server.recording, "ParallelWorkerMain") > 0
