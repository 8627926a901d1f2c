"""xagent push, against a stand-in server that decodes each upload with the real pprof."""
import base64
import contextlib
import fcntl
import json
import os
import re
import socket
import time

import pytest

from pyroscope import Reply, StandIn
from support import BUILD, record, require, run, stage, start, xagent
from xag import PERIOD, Epoch, save, started

SECRET = "s3cret-Zq81xW"
DIRECT = {"no_proxy": "*"}


@pytest.fixture
def server():
    require("go")
    with StandIn() as stand_in:
        yield stand_in


def arguments(server, *more):
    """The stand-in runs pprof before it answers, and an upload that timed out would come twice."""
    return ["push", "--url", server.url, "--service", "shop", "--timeout", "100s", *more]


def push(server, *more, env=None, **options):
    return xagent(*arguments(server, *more), env={**DIRECT, **(env or {})}, **options)


@contextlib.contextmanager
def watching(server, folder):
    with start([BUILD / "sanitized/xagent", *arguments(server, "--watch", folder)],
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
    assert first.query["name"] == "shop & co{region=eu west,pod=1}"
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
    server.script = [Reply(status, "why\x1b[2J", {"Location": server.url + "/ingest"})]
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
    "--tenant=a\nb", "--timeout=0", "--retries=-1", "--watch"])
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
    server.script = [Reply(422)]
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
    assert "sends cpu, and leaves page-faults" in push(server, path).stderr
    for event in ("cpu", "faults", "page-faults"):
        push(server, "--event", event, path)
    assert [upload.total for upload in server.accepted] == [PERIOD, 30]
