"""xagent record --push, against the stand-in for Pyroscope."""
import contextlib
import json
import os
import re
import shutil
import signal
import socket
import time
from pathlib import Path

import pytest

from portable import require_sandbox
from pyroscope import Reply, StandIn
from support import BUILD, ROOT, require, stage, start, xagent
from test_push import DIRECT, SECRET, wait_for

BUSY_SECONDS = 0.1


@pytest.fixture
def server():
    require("go")
    with StandIn() as stand_in:
        yield stand_in


@pytest.fixture
def nobody_listens():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


def work():
    return f"{stage()}/workloads/shares {BUSY_SECONDS} >/dev/null"


@contextlib.contextmanager
def recording(folder, url, script, *options, env=None):
    """The stand-in runs pprof before it answers, which may take long on a loaded machine."""
    words = [BUILD / "sanitized/xagent", "record", "--push", url, "--push-wait=100s", *options,
             "--", "sh", "-c", script]
    env = {**DIRECT, "TMPDIR": folder, "XAGENT_LIBRARY": stage() / "libxagent.so", **(env or {})}
    with start(words, cwd=folder, env=env) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def ended(process, status=0):
    stdout, stderr = process.communicate(timeout=120)
    assert process.returncode == status, stderr
    return stdout, stderr


def record(*arguments, status=0, **options):
    with recording(*arguments, **options) as process:
        return ended(process, status)


def total_of(*paths):
    return json.loads(xagent("report", "--json", *paths).stdout)["total"]


def spooled(folder):
    return sorted(folder.glob("xagent-spool-*/*/*.xag"))


def children_of(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def find_pusher(process):
    """The command must print its pid first."""
    command = int(process.stdout.readline())
    pusher, = set(children_of(process.pid)) - {command}
    return pusher


def test_it_needs_no_other_option_and_leaves_nothing_behind(folder, server):
    stdout, stderr = record(folder, server.url, f"{work()}; env; exit 7", status=7,
                            env={"XAGENT_PUSH_TOKEN": SECRET})
    assert {upload.query["name"].split("{")[0] for upload in server.accepted} == {"sh"}
    assert server.accepted[0].headers["Authorization"] == f"Bearer {SECRET}"
    assert any(re.search(r"burn \S+shares.c:\d+", upload.text) for upload in server.accepted)
    assert "XAGENT_ROTATE_TIME=15s" in stdout and "Sent" not in stdout
    assert SECRET not in stdout + stderr and list(folder.iterdir()) == []


def test_an_idle_and_then_killed_program_arrives_whole_and_alone(folder, server):
    xagent("record", "-o", folder / "other.xag", "--no-names", stage() / "workloads/shares", "0.01",
           env={"XAGENT_LIBRARY": stage() / "libxagent.so"})
    script = f"{work()}; until [ -e go ]; do read line <gate; done; {work()}; kill -9 $$"
    os.mkfifo(folder / "gate")
    with recording(folder, server.url, script, "--rotate-time=1s", "-o", "app.xag") as process:
        wait_for(lambda: server.accepted and server.total == total_of(*folder.glob("app.*.xag")))
        (folder / "go").touch()
        (folder / "gate").write_text("\n")
        ended(process, 128 + signal.SIGKILL)
    assert server.total == total_of(*folder.glob("app.*.xag"))


def test_a_silent_server_costs_only_the_stated_time_and_the_next_run_sends_the_rest(folder, server):
    server.script = [Reply(None)]
    _, stderr = record(folder, server.url, work(), "--push-wait=1s")
    assert "could not be sent within 1s" in stderr and server.accepted == []
    server.script.clear()
    left = total_of(*spooled(folder))
    record(folder, server.url, "true", "--service=other", "--paused")
    assert server.total < left / 2 and total_of(*spooled(folder)) == left
    server.accepted.clear()
    server.script = [Reply(503), Reply(503)]
    _, stderr = record(folder, server.url, "true", "--paused")
    assert "503" in stderr and "pieces-" not in stderr
    assert server.total == left and list(folder.iterdir()) == []


@pytest.mark.soak
def test_every_event_arrives_once_through_a_minute_s_outage(folder, server):
    script = f"echo $$; while sleep 3; do {work()}; done"
    with recording(folder, server.url, script, "-e", "all", "-o", "app.xag") as process:
        pusher = find_pusher(process)
        for status in (422, 429, 503):
            server.otherwise = Reply(status, "service is unavailable")
            time.sleep(20)
        os.kill(pusher, signal.SIGKILL)
        time.sleep(1)
        server.otherwise = None
        os.killpg(process.pid, signal.SIGTERM)
        _, stderr = ended(process, 128 + signal.SIGTERM)
    assert "dropped" not in stderr and "could not be sent" not in stderr
    for name, event in [("process_cpu:cpu", "cpu"), ("wall:wall", "wall"),
                        ("memory:alloc_space", "alloc")]:
        assert server.totals[name] == total_of("--event", event, folder) > 0


def test_a_full_spool_drops_the_oldest_and_counts_them(folder, nobody_listens):
    script = "for i in $(seq 100); do /bin/true; done"
    _, stderr = record(folder, nobody_listens, script, "--rotate-size=4K", "--keep=12K",
                       "--push-wait=0")
    left = spooled(folder)
    assert sum(path.stat().st_size for path in left) < 2 * 12288
    dropped = int(left[-1].name.split(".")[1]) - len(left)
    assert dropped > 0 and re.findall(r"\(--keep\); (\d+) in all", stderr)[-1] == str(dropped)
    assert f"{sum(path.stat().st_size > 0 for path in left)} pieces could not be sent" in stderr


def test_a_killed_pusher_is_replaced_and_sent_pieces_are_deleted(folder, server):
    """The shell must use the CPU, as it holds on to the first piece until it has a sample."""
    script = f"echo $$; {work()}; while sleep 0.5; do for i in $(seq 50000); do :; done; done"
    with recording(folder, server.url, script, "--rotate-time=1s") as process:
        os.kill(find_pusher(process), signal.SIGKILL)
        wait_for(lambda: server.accepted and not spooled(folder)[0].match("*.000001.xag"))
        process.terminate()
        _, stderr = ended(process, 128 + signal.SIGTERM)
    assert "will be started again" in stderr and "dropped" not in stderr


@pytest.mark.parametrize("options, env, status, message", [
    (["--push=pyroscope:4040"], {}, 2, "must start with http://"),
    ([f"--push=http://me:{SECRET}@127.0.0.1"], {}, 2, "must hold no credentials"),
    (["--service=a{b"], {}, 2, "--service takes"),
    ([f"--push-option=token={SECRET}"], {}, 2, "takes no secret"),
    (["--push-option=colour=red"], {}, 2, "unknown option '--colour'"),
    (["--push-option=watch"], {}, 2, "cannot pass 'watch'"),
    (["--push-option=token-file=gone"], {}, 1, "cannot read the --token-file"),
    (["--push-wait=soon"], {}, 2, "--push-wait takes a time"),
    (["-o", "%p.xag"], {}, 2, "takes no %p"),
    (["--pack"], {}, 2, "unless -o names one"),
    ([], {"XAGENT_PUSH_PASSWORD": SECRET}, 1, "both a user and a password"),
    ([], {"TMPDIR": "gone"}, 1, "Set TMPDIR"),
])
def test_wrong_settings_are_refused_before_the_command_starts(folder, nobody_listens, options, env,
                                                              status, message):
    _, stderr = record(folder, nobody_listens, "touch ran", *options, env=env, status=status)
    assert message in stderr and SECRET not in stderr and list(folder.iterdir()) == []


def test_its_options_need_push(folder):
    assert "need --push" in xagent("record", "--service=a", "true", cwd=folder, status=2).stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can change its user")
def test_a_program_that_leaves_root_can_begin_pieces(folder, server):
    require("setpriv")
    script = ("exec setpriv --reuid 65534 --regid 65534 --clear-groups sh -c "
              f"'sleep 1.1; {work()}; ls ${{XAGENT_OUTPUT%/*}}/.. || echo hidden'")
    stdout, stderr = record(folder, server.url, script, "--rotate-time=1s")
    assert stdout == "hidden\n" and "cannot be created" not in stderr
    assert server.total > BUSY_SECONDS * 1e9 / 2 and re.search(r"sent \d+ pieces", stderr)


def kubernetes_container():
    yaml = pytest.importorskip("yaml")
    text, = re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/push.md").read_text())
    deployment = yaml.safe_load(text)
    template = deployment["spec"]["template"]
    assert deployment["spec"]["selector"]["matchLabels"] == template["metadata"]["labels"]
    container, = template["spec"]["containers"]
    assert [mount["name"] for mount in container["volumeMounts"]] == \
        [volume["name"] for volume in template["spec"]["volumes"]]
    assert "POD" in [variable["name"] for variable in container["env"]]
    return container


@pytest.mark.parametrize("has_volume", [True, False], ids=["volume", "only-shm"])
def test_the_kubernetes_recipe_runs_as_pid_1_of_a_read_only_root(server, has_volume):
    require_sandbox()
    container = kubernetes_container()
    program, *words = [word.replace("$(POD)", "shop-1").replace("http://pyroscope:4040", server.url)
                       for word in container["command"]]
    assert program.endswith("/bin/xagent")
    volume = ["--tmpfs", container["volumeMounts"][0]["mountPath"]] if has_volume else []
    script = (f"trap 'exit 3' TERM; trap 'echo reload' USR1; {work()}; (true & echo $!); "
              "while sleep 0.1; do :; done")
    line = [shutil.which("bwrap"), "--unshare-user", "--unshare-pid", "--as-pid-1",
            "--die-with-parent", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", *volume,
            "--ro-bind", stage(), stage(), "--unsetenv", "TMPDIR", stage() / "xagent", *words[:-1],
            "--push-wait=100s", "--", "sh", "-c", script]
    with start(line, env=DIRECT, unprivileged=True, cwd="/") as process:
        try:
            orphan = int(process.stdout.readline())
            first, = children_of(process.pid)
            wait_for(lambda: not Path(f"/proc/{first}/root/proc/{orphan}").exists())
            os.kill(first, signal.SIGUSR1)
            assert process.stdout.readline() == "reload\n"
            os.kill(first, signal.SIGTERM)
            ended(process, 3)
        finally:
            process.kill()
    assert all(re.match(r"shop\{.*pod=shop-1", upload.query["name"]) for upload in server.accepted)
    assert server.total > BUSY_SECONDS * 1e9 / 2


def test_a_stop_that_reaches_every_process_sends_nothing_twice(folder, server):
    """So systemd stops a service: the pusher gets SIGTERM from it, and again from `record`."""
    def take_slowly():
        os.kill(pusher, signal.SIGTERM)
        time.sleep(0.1)
        process.terminate()
        time.sleep(0.5)

    server.script = [take_slowly]
    script = f"echo $$; read line <gate; {work()}; while sleep 0.2; do :; done"
    os.mkfifo(folder / "gate")
    with recording(folder, server.url, script, "--rotate-time=1s", "-o", "app.xag") as process:
        pusher = find_pusher(process)
        (folder / "gate").write_text("\n")
        _, stderr = ended(process, 128 + signal.SIGTERM)
    assert len({upload.pprof for upload in server.accepted}) == len(server.accepted), stderr
    assert server.total == total_of(*folder.glob("app.*.xag"))


def test_what_can_never_pass_is_not_sent_again_at_the_end(folder, server):
    server.otherwise = Reply(400)
    _, stderr = record(folder, server.url, work(), "--rotate-time=24h")
    assert len(server.times) == len(spooled(folder)) and "could not be sent" in stderr


@pytest.mark.parametrize("closing", ["<&-", "<&- >&-", "<&- >&- 2>&-"])
def test_it_runs_without_standard_streams(folder, server, closing):
    server.script = [Reply(503)]
    line = (f"exec {BUILD}/sanitized/xagent record --push {server.url} --push-wait=100s "
            f"-- sh -c '{work()}; exit 7' {closing}")
    env = {**DIRECT, "TMPDIR": folder, "XAGENT_LIBRARY": stage() / "libxagent.so"}
    with start(["sh", "-c", line], cwd=folder, env=env) as process:
        ended(process, 7)
    assert server.total > BUSY_SECONDS * 1e9 / 2 and list(folder.iterdir()) == []


@pytest.mark.parametrize("variable, value", [
    ("XAGENT_PUSH_USER", "{}"), ("OTEL_EXPORTER_OTLP_HEADERS", "X-Scope-OrgID={},key=1")])
def test_a_run_leaves_alone_what_waits_for_another_tenant(folder, nobody_listens, variable, value):
    """A hosted Pyroscope takes the user for the tenant."""
    env = {**DIRECT, "TMPDIR": folder, "XAGENT_LIBRARY": stage() / "libxagent.so",
           "XAGENT_PUSH_USER": "me", "XAGENT_PUSH_PASSWORD": SECRET}
    for tenant in "aba":
        xagent("record", "--push-otlp", nobody_listens, "--push-wait=0", "true",
               env={**env, variable: value.format(tenant)})
    assert len(list(folder.glob("xagent-spool-*"))) == 2


def test_a_sleep_that_a_signal_ends_arrives_though_its_piece_was_sent_before(folder, server):
    with recording(folder, server.url, "exec sleep 100", "-e", "cpu,wall", "--rotate-time=1s",
                   "-o", "app.xag") as process:
        wait_for(lambda: any(path.stat().st_size for path in folder.glob(".xagent-push")))
        process.terminate()
        ended(process, 128 + signal.SIGTERM)
    assert server.totals["wall:wall"] == total_of("--event", "wall", folder) > 0
