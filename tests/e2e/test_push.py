"""xagent push, against a stand-in for the server."""
import base64
import contextlib
import fcntl
import itertools
import json
import os
import random
import re
import socket
import subprocess
import time
from pathlib import Path

import pytest

from pyroscope import TOO_MANY_SERIES, UNAVAILABLE, Reply, StandIn
from support import BUILD, record, require, run, stage, start, xagent
from xag import (EXEC, HOLDER, OFF_CPU, PERIOD, RESTATED, ROTATED, WAITER, Epoch, heap, locks, save,
                 started)

SECRET = "s3cret-Zq81xW"
SECOND = 10**9
SECOND_US = 10**6
DIRECT = {"no_proxy": "*"}


@pytest.fixture
def server():
    require("go")
    with StandIn() as stand_in:
        yield stand_in


def arguments(server, *more):
    """An upload that timed out would come twice."""
    return ["push", "--url", server.url, "--service", "shop", "--timeout", "100s", *more]


def push(server, *more, env=None, **options):
    return xagent(*arguments(server, *more), env={**DIRECT, **(env or {})}, **options)


@contextlib.contextmanager
def watching(server, folder, *more):
    with start([BUILD / "sanitized/xagent", *arguments(server, "--watch", *more, folder)],
               env=DIRECT) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def fresh(image=1):
    return started(image, start_ns=time.time_ns())


def piece(folder, number=1, samples=1):
    return save(folder, fresh(number).sample(1, times=samples).chunk(), name=f"a.{number:06}.xag")


def test_push_sends_a_real_rotating_recording_once(folder, server):
    with watching(server, folder) as process:
        work = f"{stage()}/workloads/shares 0.2"
        record(folder, ["sh", "-c", f"{work}; sleep 1; {work}"], settings={"rotate_time": "1s"})
        wait_for(lambda: server.accepted)
        process.terminate()
        assert process.wait(60) == 0, process.stderr.read()
    total = json.loads(xagent("report", "--json", folder).stdout)["total"]
    assert server.total == total and len(server.accepted) > 1
    assert any(re.search(r"burn \S+shares.c:\d+", upload.text) for upload in server.accepted)
    assert "not sent before" in push(server, folder).stdout and server.total == total


def test_push_names_the_series_and_tidies_labels(folder, server):
    epoch = fresh().labels(1, **{"http.route": "/a", "http-route": "/b", "9": "c"}).sample(1)
    path = save(folder, epoch.chunk())
    push(server, "--service=shop & co", "--label=region=eu west", "--label=pod=1", "--tenant=t",
         path)
    push(server, "--thread-names", f"--url={server.url}/ingest/", path)
    first, second = server.accepted
    assert first.labels == {"service_name": "shop & co", "region": "eu west", "pod": "1"}
    assert second.query["name"] == "shop"
    assert first.headers["X-Scope-OrgID"] == "t" and "Authorization" not in first.headers
    assert "http_route:[/b] http_route_:[/a] label_9:[c] process:[app]\n" in first.text
    assert "thread:[main]" in second.text and "tid:" not in second.text


def test_push_sends_arguments_only_on_request(folder, server):
    path = record(folder, [stage() / "programs/titles", "hunter2"]).path
    push(server, path)
    push(server, "--arguments", "--service=other", path)
    plain, asked = server.accepted
    assert "hunter2" not in plain.text and "reading" not in plain.text
    assert "titles hunter2]" in asked.text and "command:[titles: reading]" in asked.text


def test_push_splits_and_goes_on_after_a_restart(folder, server):
    epoch = fresh()
    for index in range(20_000):
        epoch.sample(index // 100, index % 100)
    path = save(folder, epoch.chunk())
    server.script = [None, Reply(503)]
    assert "is kept" in push(server, "--retries=0", path, status=1).stderr
    assert [upload.count for upload in server.accepted] == [16_000]
    with path.open("ab") as file:
        file.write(epoch.thread(time_us=30_000_000).sample(0, 0, times=7).chunk())
    push(server, path)
    assert [upload.total // PERIOD for upload in server.accepted] == [16_000, 4_000, 7]
    assert len({re.search("Time: .*", upload.text)[0] for upload in server.accepted}) == 3


def test_push_fits_long_names_and_deep_stacks(folder, server):
    epoch = Epoch(start_ns=time.time_ns()).module(path="/gone/" + "m" * 1000).thread()
    epoch.sample(*range(1500)).sample(*range(2000, 3000))
    for address in range(3000, 4000):
        epoch.sample(address)
    result = push(server, save(folder, epoch.chunk()))
    assert server.total == 1002 * PERIOD and len(server.accepted) > 2
    assert [upload.depth for upload in server.accepted if "[truncated]" in upload.text] == [1000]
    assert "the outer frames of 1 stack were" in result.stderr


def test_push_shortens_a_stack_that_no_upload_could_hold(folder, server):
    epoch = Epoch(start_ns=time.time_ns()).module(path="/gone/" + "m" * 30_000).thread()
    epoch.module(3, "/gone/short").sample(*range(1, 101), times=3)
    epoch.sample(*((3, address, True) for address in range(200)))
    result = push(server, "--retries=0", save(folder, epoch.chunk()))
    large, small = server.accepted
    assert (large.total, small.total, small.depth) == (3 * PERIOD, PERIOD, 200)
    assert 25 < large.depth < 35 and "[truncated]" in large.text
    assert "m" * 30_000 + "+0x64 " in large.text
    assert "the outer frames of 1 stack were" in result.stderr and "were cut" not in result.stderr


def test_push_cuts_texts_that_no_upload_could_hold(folder, server):
    epoch = fresh().sample(1).sample(2)
    for number in range(20):
        epoch.note(f"{number}" + "\x01" * 60_000)
    epoch.labels(1, **{f"k{number}": f"{number}é" + "\x01" * 60_000 for number in range(16)})
    result = push(server, "--retries=0", save(folder, epoch.sample(3, 4, 5).chunk()))
    assert sum(upload.count for upload in server.accepted) == 3 and server.total == 3 * PERIOD
    assert server.accepted[-1].depth == 3 and server.accepted[-1].text.count("…]") == 16
    assert "labels of 1 stack were cut at 512 bytes" in result.stderr


def test_push_backs_off_and_retries(folder, server):
    server.script = [Reply(408), None, Reply(429, headers={"Retry-After": 1}), None, Reply(500)]
    for number in (1, 2, 3):
        piece(folder, number)
    result = push(server, folder)
    assert server.total == 3 * PERIOD and len(server.times) == 6
    assert server.times[3] - server.times[2] >= 1 and server.times[5] - server.times[4] >= 0.5
    assert result.stderr.count("Trying again") == 3


def test_push_retries_when_no_answer_comes(folder, server):
    server.script = [Reply(None)] * 2
    said = push(server, "--timeout=200ms", "--retries=1", piece(folder), status=1).stderr
    assert said.count("Trying again") == 1 and re.search("accepted: .*time.*is kept", said, re.I)


@pytest.mark.parametrize("status", [302, 400, 401, 413, 422])
def test_push_keeps_a_refused_piece_and_does_not_retry(folder, server, status):
    server.script = [Reply(status, "invalid_argument\x1b[2J",
                           {"Location": server.url + "/ingest"})]
    refused = piece(folder, 1, samples=1)
    piece(folder, 2, samples=2)
    result = push(server, folder, status=1)
    assert f"{refused} was not accepted: HTTP status {status}" in result.stderr
    assert "\x1b" not in result.stderr and (len(server.times), server.total) == (2, 2 * PERIOD)
    push(server, folder)
    assert server.total == 3 * PERIOD


def test_push_waits_until_a_piece_is_finished(folder, server):
    epoch = fresh()
    path = save(folder, epoch.sample(1).chunk(), name="a.000001.xag")
    with path.open("ab", buffering=0) as writer:
        fcntl.flock(writer, fcntl.LOCK_SH)
        os.utime(path, (time.time() - 9,) * 2)
        save(folder, name="b.000002.xag")
        assert "still being written" in push(server, path, status=1).stderr
        save(folder, name="a.000002.xag")
        os.utime(path, (time.time() + 60,) * 2)
        assert "left for later" in push(server, folder).stdout and server.total == 0
        os.utime(path, (time.time() - 3,) * 2)
        push(server, folder)
        writer.write(epoch.end().chunk())
    push(server, folder)
    assert (len(server.times), server.total) == (1, PERIOD)


@pytest.mark.parametrize("held, other, is_finished", [
    ("099999", "100000", True), ("999999", "1000000", True), ("000000", "000001", False),
    ("0000001", "0000002", False), ("000001", "1" * 16, False)])
def test_push_takes_only_a_name_of_the_agent_for_a_later_piece(folder, server, held, other,
                                                               is_finished):
    path = save(folder, fresh().sample(1).chunk(), name=f"a.{held}.xag")
    save(folder, name=f"a.{other}.xag")
    os.utime(path, (time.time() - 9,) * 2)
    with path.open() as writer:
        fcntl.flock(writer, fcntl.LOCK_SH)
        push(server, folder)
    assert server.total == is_finished * PERIOD


def test_push_sends_a_new_recording_of_an_old_name_and_forgets_those_gone(folder, server):
    for image, name in enumerate(["a.xag", "a.xag", "b.xag", "c.xag"], 1):
        for old in folder.glob("*.xag"):
            old.unlink()
        push(server, save(folder, fresh(image).sample(1).chunk(), name=name))
    assert server.total == 4 * PERIOD
    assert len((folder / ".xagent-push").read_text().splitlines()) == 2


def test_push_knows_a_recording_under_any_name(folder, server):
    path = piece(folder)
    push(server, path)
    old = path.rename(folder / "a.xag.old")
    push(server, old)
    copy = save(folder, piece(folder, 2, samples=2).read_bytes(), name="copy.xag")
    xagent("pack", copy)
    save(folder, b"not a recording", name="._copy.xag")
    push(server, folder)
    push(server, old)
    assert [upload.total // PERIOD for upload in server.accepted] == [1, 2]


def test_push_keeps_track_of_each_tenant(folder, server):
    for tenant in ("a", "b", "a"):
        push(server, "--tenant", tenant, folder if server.accepted else piece(folder))
    assert [upload.headers["X-Scope-OrgID"] for upload in server.accepted] == ["a", "b"]


def test_push_takes_up_what_changed_while_it_waited(folder, server):
    """A piece is finished, and the token replaced, during the upload of an earlier piece."""
    piece(folder, 1)
    epoch = fresh(2)
    late = save(folder, epoch.sample(1).chunk(), name="a.000002.xag")
    token = save(folder, b"first", name="token")

    def meanwhile():
        late.write_bytes(late.read_bytes() + epoch.thread().sample(1, times=5).end().chunk())
        token.write_text("second")
        return Reply(503)
    server.script = [meanwhile]
    push(server, "--token-file", token, folder)
    assert server.total == 7 * PERIOD
    assert server.accepted[0].headers["Authorization"] == "Bearer second"


def test_push_names_what_it_could_not_send_while_watching(folder, server):
    path = save(folder, fresh(7).sample(1).chunk(), name="a.xag")
    newer = save(folder, fresh(8).sample(1).chunk(), name="newer")
    with path.open() as first, newer.open() as second, contextlib.ExitStack() as stack:
        for writer in (first, second):
            fcntl.flock(writer, fcntl.LOCK_SH)
        piece(folder)
        process = stack.enter_context(watching(server, folder))
        wait_for(lambda: server.accepted)
        newer.rename(path)
        process.terminate()
        said = process.communicate(timeout=60)[1]
    assert f"{path} was replaced before" in said and f"{path} is still being written" in said


def test_push_watches_through_bad_files_and_an_outage(folder, server):
    os.mkfifo(folder / "pipe.xag")
    save(folder, b"a;b 1\n", name="0.xag")
    with watching(server, folder) as process:
        piece(folder, 1)
        wait_for(lambda: server.accepted)
        assert "another xagent push" in push(server, folder, status=1).stderr
        server.script = [Reply(503, headers={"Retry-After": 500})] * 2
        piece(folder, 2)
        wait_for(lambda: len(server.times) == 2)
        process.terminate()
        assert process.wait(60) == 1
        assert process.stderr.read().count("0.xag is not an xagent recording") == 1
    server.script = []
    push(server, folder, status=1)
    assert server.total == 2 * PERIOD


def test_push_needs_only_to_read_the_folder(folder, server):
    pieces = folder / "pieces"
    pieces.mkdir()
    piece(pieces).chmod(0o444)
    pieces.chmod(0o555)
    command = [stage() / "xagent", *arguments(server, pieces)]
    assert "--state" in run(command, env=DIRECT, unprivileged=True, status=1).stderr
    for _ in range(2):
        run([*command, "--state", folder / "state"], env=DIRECT, unprivileged=True)
    assert server.total == PERIOD
    pieces.chmod(0o755)


def test_push_leaves_alone_what_is_not_a_state_file(folder, server):
    path = piece(folder)
    content = path.read_bytes()
    assert "not that of a state file" in push(server, "--state", path, path, status=1).stderr
    assert path.read_bytes() == content and server.times == []


def test_push_sends_credentials_and_never_shows_them(folder, server):
    file = save(folder, f"{SECRET}\r\n".encode("utf-8-sig"), name="secret")
    basic = "Basic " + base64.b64encode(f"bob:{SECRET}".encode()).decode()
    for number, (options, env, header) in enumerate([
            ([], {"XAGENT_PUSH_TOKEN": SECRET}, f"Bearer {SECRET}"),
            (["--token-file", file], {}, f"Bearer {SECRET}"),
            ([], {"XAGENT_PUSH_USER": "bob", "XAGENT_PUSH_PASSWORD": SECRET}, basic),
            (["--user=bob", "--password-file", file], {}, basic)]):
        path = piece(folder, number + 1)
        server.script = [Reply(400, f"I do not like {header}")]
        refused = push(server, *options, path, env=env, status=1)
        assert header.split()[1] not in refused.stdout + refused.stderr
        push(server, *options, path, env=env)
        assert server.accepted[-1].headers["Authorization"] == header
    for options, env, status in [
            ([], {"XAGENT_PUSH_TOKEN": f"{SECRET}\nX-Other: 1"}, 1),
            ([], {"XAGENT_PUSH_PASSWORD": SECRET}, 1), (["--token-file", SECRET], {}, 1),
            ([f"--token={SECRET}"], {}, 2), ([f"--password={SECRET}"], {}, 2),
            (["--retries=0", "--tenant=new"],
             {"no_proxy": "", "NO_PROXY": "", "http_proxy": f"http://bob:{SECRET}@127.0.0.1:x"}, 1),
            (["--url", server.url.replace("//", f"//bob:{SECRET}@")], {}, 2)]:
        assert SECRET not in push(server, *options, path, env=env, status=status).stderr


@pytest.mark.parametrize("name, is_valid", [("IP:127.0.0.1", True), ("DNS:other.invalid", False)])
def test_push_checks_the_certificate(folder, name, is_valid):
    require("openssl", "go")
    pem = folder / "server.pem"
    run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
         "-nodes", "-subj", "/CN=test", "-addext", f"subjectAltName={name}", "-keyout", pem,
         "-out", pem])
    with StandIn(pem) as server:
        result = push(server, piece(folder), status=1)
        assert "--ca-file" in result.stderr and "Trying again" not in result.stderr
        push(server, "--ca-file", pem, folder, status=0 if is_valid else 1)
        assert len(server.times) == len(server.accepted) == is_valid


@pytest.mark.parametrize("option", [
    "--url=127.0.0.1", "--service=a{b", "--service=", "--label=a", "--label=a=b,c=d",
    "--tenant=a\nb", "--timeout=0", "--retries=-1", "--label-sets=0", "--watch"])
def test_push_refuses_wrong_usage(folder, server, option):
    assert option.split("=")[0] in push(server, option, piece(folder), status=2).stderr
    assert server.times == []


def test_push_retries_while_nothing_listens(folder, server):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        result = push(server, f"--url=http://127.0.0.1:{closed.getsockname()[1]}", "--retries=1",
                      piece(folder), status=1)
    assert result.stderr.count("Trying again") == 1 and "is kept" in result.stderr


def test_push_warns_of_a_piece_that_was_removed_unsent(folder, server):
    server.script = [Reply(422, "invalid_argument")]
    refused = piece(folder, 1)
    piece(folder, 2)
    with watching(server, folder) as process:
        wait_for(lambda: server.accepted)
        refused.unlink()
        process.terminate()
        assert f"{refused} was removed before it was sent" in process.communicate(timeout=60)[1]


def test_only_push_needs_libcurl(folder, server):
    path = piece(folder)
    for name in ("libcurl.so.4", "libcurl-gnutls.so.4"):
        save(folder, b"broken", name=name)
    env = {"LD_LIBRARY_PATH": folder}
    assert "push needs libcurl" in push(server, path, env=env, status=1).stderr
    assert "m+0x1" in xagent("report", path, env=env).stdout


def test_push_sends_each_event_once(folder, server):
    epoch = Epoch(start_ns=time.time_ns()).event(1, "page-faults").module().thread().sample(1)
    path = save(folder, epoch.thread(event=1, period=10).sample(2, times=3).chunk())
    push(server, "--event=faults", path)
    assert server.total == 30
    for options in ([], ["--event=cpu"], ["--event=page-faults"], []):
        push(server, *options, path)
    assert [upload.total for upload in server.accepted] == [30, PERIOD]


def ago(seconds):
    return time.time_ns() - seconds * SECOND


def reported(path, *options):
    return json.loads(xagent("report", "--json", *options, path).stdout)["total"]


def steady(folder, seconds, image=1, name="a.xag"):
    """A recording that ends now, with a sample each second."""
    epoch = started(image, start_ns=ago(seconds)).sample(1, step_us=SECOND_US, times=seconds)
    return save(folder, epoch.chunk(), name=name)


def test_push_cuts_a_recording_into_windows(folder, server):
    push(server, steady(folder, 64))
    assert server.amounts("process_cpu:samples") == [15, 15, 15, 19]
    assert server.amounts("process_cpu:cpu") == [count * PERIOD for count in (15, 15, 15, 19)]
    for earlier, later in itertools.pairwise(server.accepted):
        assert later.time_ns - earlier.time_ns == earlier.duration_ns == 15 * SECOND


def test_push_spreads_a_sleep_over_the_windows_that_it_covers(folder, server):
    epoch = started(event="wall", start_ns=ago(200))
    epoch.sample(1, state=OFF_CPU, weight=100 * SECOND + 7, step_us=101 * SECOND_US)
    epoch.sample(2, step_us=90 * SECOND_US)
    push(server, save(folder, epoch.chunk()))
    assert server.amounts("wall:wall") == [15 * SECOND] * 6 + [10 * SECOND + 7, PERIOD]
    assert server.totals["wall:samples"] == 2
    assert server.accepted[-1].time_ns - server.accepted[0].time_ns == 180 * SECOND


@pytest.mark.parametrize("seed", range(3))
def test_push_keeps_each_window_s_share_of_overlapping_sleeps(folder, server, seed):
    generator = random.Random(seed)
    start_ns, sleeps = ago(3000), []
    epoch = Epoch(event="wall", start_ns=start_ns).module()
    for serial in range(1, 6):
        epoch.thread(serial)
        for _ in range(8):
            length = generator.randrange(1, generator.choice([1, 20, 70]) * SECOND_US)
            epoch.sample(generator.randrange(3), state=OFF_CPU, weight=length * 1000,
                         step_us=length + generator.randrange(40 * SECOND_US))
            end_ns = start_ns + epoch.time_us * 1000
            sleeps.append((end_ns - length * 1000, end_ns))
    push(server, save(folder, epoch.chunk()))
    assert server.total == sum(end - start for start, end in sleeps)
    for upload in server.accepted:
        until_ns = upload.time_ns + upload.duration_ns
        assert upload.duration_ns <= 30 * SECOND
        assert upload.total == sum(max(0, min(end, until_ns) - max(start, upload.time_ns))
                                   for start, end in sleeps)


def test_push_sends_allocations_as_amounts_and_the_live_heap_as_snapshots(folder, server):
    epoch = heap(start_ns=ago(100)).block(1, 100, 1, at_us=0, weight=300)
    epoch.block(2, 20, 2, at_us=16 * SECOND_US).block(3, 5, 2, at_us=17 * SECOND_US)
    epoch.free(3, 18 * SECOND_US).free(1, 50 * SECOND_US).memory(74 * SECOND_US, 1, 1)
    push(server, save(folder, epoch.end(at_us=74 * SECOND_US).chunk()))
    assert server.amounts("memory:alloc_space") == [300, 25]
    assert server.amounts("memory:alloc_objects") == [3, 2]
    assert server.amounts("memory:inuse_space") == [300, 320, 320, 20, 20]
    assert server.amounts("memory:inuse_objects") == [3, 4, 4, 1, 1]
    assert len(server.totals) == 4


def test_push_has_restated_blocks_in_the_live_heap_and_none_of_a_process_that_is_gone(folder,
                                                                                      server):
    start_ns = ago(100)
    later = heap(1, 5, start_ns=start_ns).block(1, 100, 1, at_us=60 * SECOND_US, flags=RESTATED)
    later.live_set(60 * SECOND_US, 1, 1).memory(90 * SECOND_US, 1, 1).end(ROTATED, 90 * SECOND_US)
    child = heap(2, pid=101, start_ns=start_ns).block(1, 20, 2, at_us=61 * SECOND_US)
    replaced = heap(3, pid=102, start_ns=start_ns).block(1, 3, 2, at_us=62 * SECOND_US)
    push(server, save(folder, later.chunk(), child.end(at_us=80 * SECOND_US).chunk(),
                      replaced.end(EXEC, 63 * SECOND_US).chunk()))
    assert server.amounts("memory:inuse_space") == [120, 100]
    assert server.amounts("memory:alloc_space") == [23]


def test_push_files_waiters_under_block_and_holders_under_mutex(folder, server):
    epoch = locks(start_ns=ago(100))
    epoch.lock(WAITER, (2, 8), 30 * SECOND_US, 1, at_us=31 * SECOND_US, times=2)
    epoch.thread(2).lock(HOLDER, (2, 8), 5 * SECOND_US, 2, at_us=31 * SECOND_US)
    push(server, save(folder, epoch.chunk()))
    assert server.amounts("block:delay") == [30 * SECOND] * 2
    assert server.totals == {"block:delay": 60 * SECOND, "block:contentions": 2,
                             "mutex:delay": 5 * SECOND, "mutex:contentions": 1}
    assert "m+0x1" in server.accepted[0].text


def test_push_sends_a_wait_that_never_ended(folder, server):
    epoch = locks(start_ns=ago(100)).stuck((2, 8), 1, at_us=9 * SECOND_US, since_us=SECOND_US)
    path = save(folder, epoch.chunk())
    push(server, path)
    assert server.totals["block:delay"] == reported(path) == 8 * SECOND
    for note in ("more", "and more"):
        path.write_bytes(path.read_bytes() + epoch.note(note).chunk())
        push(server, path)
    assert server.totals["block:delay"] == 8 * SECOND


def test_push_keeps_its_windows_when_a_writer_leaves_between_two_runs(folder, server):
    """Until then a wait may still end, and counting it now would move the first window."""
    epoch = locks(start_ns=ago(200))
    for second in (50, 65, 80, 95):
        epoch.lock(WAITER, (2, 8), SECOND_US, 1, at_us=second * SECOND_US)
    epoch.thread(2).stuck((2, 16), 2, at_us=9 * SECOND_US, since_us=SECOND_US)
    path = save(folder, epoch.chunk(), name="a.000001.xag")
    save(folder, name="a.000002.xag")
    os.utime(path, (time.time() - 9,) * 2)
    server.script = [None, Reply(503)]
    with path.open() as writer:
        fcntl.flock(writer, fcntl.LOCK_SH)
        push(server, "--retries=0", folder, status=1)
    push(server, folder)
    assert server.amounts("block:delay") == [SECOND, SECOND, 2 * SECOND]


def test_push_sends_every_profile_of_a_real_recording(folder, server):
    path = record(folder, [stage() / "workloads/shares", "0.1"],
                  settings={"event": "all", "alloc_interval": 0}).path
    push(server, path)
    for name, event in [("process_cpu:cpu", "cpu"), ("wall:wall", "wall"),
                        ("memory:alloc_space", "alloc"), ("memory:inuse_space", "live")]:
        assert server.totals[name] == reported(path, "--event", event) > 0
    assert len(server.accepted) == 4


def test_push_goes_past_windows_that_are_too_old(folder, server):
    path = steady(folder, 150)
    server.oldest_seconds = 0
    assert "10 uploads in all" in push(server, path, status=1).stderr
    server.oldest_seconds = 3600
    push(server, path)
    assert server.total == 150 * PERIOD
    epoch = started(2, start_ns=ago(7200)).sample(1, times=3).sample(1, step_us=7000 * SECOND_US)
    late = save(folder, epoch.chunk())
    assert "outside of ingestion window" in push(server, late, status=1).stderr
    push(server, late)
    assert server.total == 151 * PERIOD


def test_push_refuses_a_recording_of_an_absurd_length(folder, server):
    epoch = started(event="wall").sample(1, state=OFF_CPU, weight=2**60, step_us=2**51)
    assert "400 days" in push(server, save(folder, epoch.chunk()), status=1).stderr
    assert server.times == []


def test_push_goes_on_at_the_window_where_it_failed(folder, server):
    path = steady(folder, 60)
    for reply in (UNAVAILABLE, Reply(401), Reply(503)):
        server.script = [None, reply]
        push(server, "--retries=0", path, status=1)
    push(server, path)
    assert server.amounts("process_cpu:samples") == [15] * 4


def test_push_ends_what_the_first_release_began(folder, server):
    """Its state file counts the samples of the whole piece, and has no window."""
    epoch = started(start_ns=ago(100))
    for address in range(4):
        epoch.sample(address, times=2**address, step_us=SECOND_US * 5)
    path = save(folder, epoch.chunk())
    server.script = [Reply(503)]
    push(server, "--retries=0", path, status=1)
    state = folder / ".xagent-push"
    start = " ".join(state.read_text().split()[:4])
    state.write_text(f"{start} {0:016x} {path.stat().st_size:016x} {2:016x} {1:016x}\n")
    for _ in range(2):
        push(server, path)
    assert server.total == (4 + 8) * PERIOD


def test_push_leaves_out_a_label_that_would_use_up_the_series(folder, server):
    epoch = fresh()
    for number in range(1, 601):
        epoch.labels(number, request=f"r{number}", route=f"/{number % 3}", span_id=f"{number:016x}")
        epoch.sample(1)
    path = save(folder, epoch.chunk())
    server.most_series = 500
    said = push(server, path).stderr
    assert said.count("is left out") == 1 and "the label request is" in said
    assert server.total == 600 * PERIOD and len(server.series) == 3
    assert set(server.accepted[0].samples[0].labels) == {"process", "route", "span_id"}
    said = push(server, "--service=b", "--label-sets=600", "--retries=0", path, status=1).stderr
    assert "series limit exceeded" in said and "is left out" not in said


def test_push_keeps_a_label_that_has_one_value(folder, server):
    epoch = fresh(9).labels(1, tenant="a").sample(1).labels(2, tenant="b").sample(1)
    said = push(server, "--label-sets=1", "-e", "cpu", save(folder, epoch.chunk())).stderr
    assert said.count("is left out") == 1 and server.total == 2 * PERIOD
    assert set(server.accepted[0].samples[0].labels) == {"process"}


def test_push_lets_other_pieces_past_one_that_is_limited_and_comes_back_to_it(folder, server):
    epoch = fresh(9).labels(1, route="/a").sample(1).labels(2, route="/b").sample(1, times=4)
    save(folder, epoch.chunk(), name="0.xag")
    piece(folder, 1)
    server.most_series = 1
    push(server, "--retries=0", folder, status=1)
    assert server.total == PERIOD
    with watching(server, folder, "--retries=1") as process:
        piece(folder, 2)
        wait_for(lambda: server.total == 2 * PERIOD)
        server.most_series = 3
        wait_for(lambda: server.total == 7 * PERIOD)
        process.terminate()
        assert process.wait(60) == 0


def outage(folder, server, seconds):
    """Pieces keep coming while the server fails in each way in turn, and push is killed."""
    paths, replies = [], itertools.cycle([UNAVAILABLE, TOO_MANY_SERIES, Reply(503)])

    def add_piece():
        paths.append(steady(folder, 60, len(paths) + 1, f"a.{len(paths) + 1:06}.xag"))
    add_piece()
    server.script, server.otherwise = [None, None], lambda: next(replies)
    end = time.monotonic() + seconds
    while time.monotonic() < end or len(paths) < 3:
        with watching(server, folder, "--retries=1") as process:
            failures = len(server.times) + len(server.script) + 2 + seconds // 20
            add_piece()
            wait_for(lambda: len(server.times) >= failures)
    assert len(server.accepted) == 2
    with watching(server, folder, "--retries=0") as process:
        failures = len(server.times) + 1
        wait_for(lambda: len(server.times) >= failures)
        server.otherwise = None
        wait_for(lambda: server.total >= len(paths) * 60 * PERIOD)
        process.terminate()
        assert process.wait(60) == 0
    assert server.total == reported(folder)
    assert len({upload.time_ns for upload in server.accepted}) == len(server.accepted)


def test_push_loses_nothing_in_an_outage(folder, server):
    outage(folder, server, 0)


@pytest.mark.soak
def test_push_loses_nothing_in_an_outage_of_a_minute(folder, server):
    outage(folder, server, 60)


def peak_kb_of_push(folder, server, count):
    """Pushes so many pieces with the plain build, as ASan holds on to freed memory."""
    pieces = folder / str(count)
    pieces.mkdir()
    for number in range(1, count + 1):
        epoch = started(number, start_ns=ago(15 * (count - number + 1)))
        for address in range(100):
            epoch.sample(1, number * 100 + address, step_us=150_000)
        save(pieces, epoch.chunk(), name=f"a.{number:06}.xag")
    server.accepted.clear()
    with start([BUILD / "xagent", *arguments(server, "--watch", pieces)], env=DIRECT,
               stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            for sent in range(count):
                wait_for(lambda: len(server.accepted) > sent)
            status = Path(f"/proc/{process.pid}/status").read_text()
        finally:
            process.kill()
    assert (len(server.accepted), server.total) == (count, count * 100 * PERIOD)
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1])


@pytest.mark.parametrize("count", [100, pytest.param(5760, marks=pytest.mark.soak)])
def test_push_keeps_little_of_each_piece(folder, server, count):
    """A piece's name and state take some hundred bytes; its profile would take over 30 KB."""
    server.oldest_seconds = 2 * 86400
    most_kb = peak_kb_of_push(folder, server, 2) + 1500 + count
    assert peak_kb_of_push(folder, server, count) < most_kb


def test_push_has_earlier_blocks_in_the_live_heap_of_a_piece_that_grew(folder, server):
    epoch = heap(start_ns=ago(100)).block(1, 100, 1, at_us=0)
    path = save(folder, epoch.chunk())
    push(server, path)
    epoch.thread(clock=0, period=0).block(2, 20, 2, at_us=40 * SECOND_US)
    path.write_bytes(path.read_bytes() + epoch.chunk())
    push(server, path)
    assert server.amounts("memory:alloc_space") == [100, 20]
    assert server.amounts("memory:inuse_space") == [100, 120]


@pytest.mark.parametrize("first, second", [("wall", "cpu"), ("cpu", "wall")])
def test_push_keeps_events_apart_in_a_piece_that_gains_one(folder, server, first, second):
    path = save(folder, started(1, event=first, start_ns=ago(9)).sample(1).chunk())
    push(server, path)
    more = started(2, event=second, start_ns=ago(9)).sample(1, times=2).chunk()
    path.write_bytes(path.read_bytes() + more)
    push(server, f"--event={second}", path)
    push(server, path)
    assert [upload.total for upload in server.accepted] == [PERIOD, 2 * PERIOD]
