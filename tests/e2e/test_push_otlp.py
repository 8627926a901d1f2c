"""xagent push to a stand-in for an OTLP receiver, decoded with OpenTelemetry's own definitions."""
import base64
import json

import pytest

from otlp import PATH, Receiver, Reply, partial_success
from support import BUILD, record, require, run, stage, start, xagent
from xag import HOLDER, PERIOD, START_NS, WAITER, Epoch, encode, save, started

SECRET = "s3cret-Zq81xW"


@pytest.fixture
def receiver():
    with Receiver() as stand_in:
        yield stand_in


@pytest.fixture
def path(folder):
    return save(folder, started().sample(1, times=3).chunk())


def push(receiver, *arguments, status=0, env=None, **variables):
    """Keywords set variables: HEADERS sets OTEL_EXPORTER_OTLP_HEADERS."""
    variables = {f"OTEL_EXPORTER_OTLP_{name}": value
                 for name, value in {"ENDPOINT": receiver.url, **variables}.items()}
    result = xagent("push", *arguments, status=status,
                    env={"no_proxy": "*", **variables, **(env or {})})
    assert SECRET not in result.stdout + result.stderr
    return result.stderr


def failure(status, text):
    """With a google.rpc.Status, which has a code and a message."""
    return Reply(status, encode(1 << 3, 3, 2 << 3 | 2, text))


def test_otlp_push_sends_a_real_recording_once_and_its_arguments_on_request(folder, receiver):
    path = record(folder, [stage() / "programs/titles", "hunter2"]).path
    push(receiver, path)
    push(receiver, path)
    assert receiver.total() == json.loads(xagent("report", "--json", path).stdout)["total"] > 0
    (request,) = receiver.accepted
    assert (request.path, request.headers["Content-Encoding"]) == (PATH, "gzip")
    assert "hunter2" not in str(request.message.tables)
    assert "thread.name" not in request.message.tables["string_table"]
    push(receiver, "--service=other", "--arguments", "--thread-names", path)
    attributes = [sample.attributes for sample in receiver.profiles()[1].samples]
    assert any(each["process.command_line"].endswith("titles hunter2") for each in attributes)
    assert all("thread.name" in each for each in attributes)


@pytest.mark.parametrize("variable, service", [("", "shares"), ("shop", "shop")])
def test_record_pushes_otlp_under_the_programs_name_by_default(folder, receiver, variable, service):
    xagent("record", "--push-otlp", receiver.url, "--push-wait=100s", "-o", folder / "a.xag", "--",
           stage() / "workloads/shares", "0.02",
           env={"no_proxy": "*", "XAGENT_LIBRARY": stage() / "libxagent.so",
                "OTEL_SERVICE_NAME": variable})
    assert receiver.total() == json.loads(xagent("report", "--json", folder).stdout)["total"] > 0
    assert {request.message.resource["service.name"] for request in receiver.accepted} == {service}


def test_otlp_push_builds_the_address_as_the_specification_says(receiver, path):
    push(receiver, path, ENDPOINT=receiver.url + "/a/", PROFILES_ENDPOINT="")
    push(receiver, path, PROFILES_ENDPOINT=receiver.url + "/b/?c=d")
    push(receiver, path, PROFILES_ENDPOINT=receiver.url)
    push(receiver, "--otlp", receiver.url + "/e", path, PROFILES_ENDPOINT=receiver.url + "/f")
    push(receiver, "--otlp", receiver.url + PATH, path, ENDPOINT="")
    assert [request.path for request in receiver.accepted] == \
        ["/a" + PATH, "/b/?c=d", "/", "/e" + PATH, PATH]


def test_push_does_not_guess_the_protocol(receiver, path):
    both = push(receiver, "--url", receiver.url, "--otlp", receiver.url, "--service=a", path,
                status=2)
    neither = push(receiver, "--service=a", path, ENDPOINT="", status=2)
    assert all("--url" in said and "--otlp" in said for said in (both, neither))
    assert "either --push" in xagent("record", "--push", receiver.url, "--push-otlp", receiver.url,
                                     "--", "true", status=2).stderr
    assert receiver.times == []
    push(receiver, "--url", receiver.url, "--service=a", path, PROTOCOL="grpc", HEADERS="a=b")
    ((address, headers, _),) = receiver.bodies
    assert address.startswith("/ingest?") and "a" not in headers


def test_otlp_push_prefers_flags_then_the_variables_for_profiles(receiver, path):
    env = {"OTEL_SERVICE_NAME": "shop & co", "OTEL_RESOURCE_ATTRIBUTES": "region=us,tier=web"}
    push(receiver, path, env=env, HEADERS="Authorization=Basic%20YQ== , X-A=1,x-a=2,X-Empty=")
    push(receiver, "--service=till", "--label=region=eu, west", "--tenant=t", path,
         env={**env, "XAGENT_PUSH_TOKEN": SECRET}, HEADERS="a=1", PROFILES_HEADERS="b=2",
         COMPRESSION="gzip", PROFILES_COMPRESSION="None", PROTOCOL="grpc",
         PROFILES_PROTOCOL="http/protobuf")
    first, second = receiver.accepted
    assert [first.headers.get_all(name) for name in ("Authorization", "X-A", "X-Empty")] == \
        [["Basic YQ=="], ["2"], [""]]
    assert [second.headers[name] for name in
            ("a", "b", "Content-Encoding", "X-Scope-OrgID", "Authorization")] == \
        [None, "2", None, "t", f"Bearer {SECRET}"]
    rest = {"tier": "web", "host.name": "host"}
    assert first.message.resource == {"service.name": "shop & co", "region": "us", **rest}
    assert second.message.resource == {"service.name": "till", "region": "eu, west", **rest}


@pytest.mark.parametrize("name, value, words", [
    ("PROTOCOL", "grpc", "only http/protobuf"), ("PROFILES_PROTOCOL", "http/json", "only http/"),
    ("COMPRESSION", "zstd", "gzip or none"), ("TIMEOUT", "10s", "milliseconds"),
    ("ENDPOINT", "{host}", "http://"), ("ENDPOINT", f"http://me:{SECRET}@{{host}}", "credentials"),
    ("ENDPOINT", f"http://{{host}}?key={SECRET}", "without ?"),
    ("HEADERS", SECRET, "KEY=VALUE"), ("HEADERS", f"Authorization: Basic {SECRET}==", "colon"),
    ("HEADERS", f"a={SECRET}%0D%0Ab: c", "line break"), ("HEADERS", "Content-Type=a", "body"),
    ("HEADERS", f"AUTHORIZATION={SECRET}", "Keep one"), ("HEADERS", "X-Scope-OrgID=a", "Keep one"),
    ("CERTIFICATE", "/gone", "cannot read"), ("CLIENT_KEY", SECRET, "CLIENT_CERTIFICATE too")])
def test_otlp_push_refuses_a_bad_setting_before_it_sends(receiver, path, name, value, words):
    value = value.format(host=receiver.url.removeprefix("http://"))
    said = push(receiver, "--tenant=t", path, env={"XAGENT_PUSH_TOKEN": "t"}, status=1,
                **{name: value})
    assert f"OTEL_EXPORTER_OTLP_{name}" in said and words in said and receiver.times == []


@pytest.mark.parametrize("reply", [Reply(429, headers={"Retry-After": 1}), Reply(502), Reply(503),
                                   Reply(504), Reply(0), Reply(None)], ids=lambda each: each.status)
def test_otlp_push_retries_what_the_protocol_allows(receiver, path, reply):
    receiver.script = [reply]
    assert "Trying again" in push(receiver, path, TIMEOUT=1000 if reply.status is None else 0)
    assert receiver.total() == 3 * PERIOD
    assert receiver.times[1] - receiver.times[0] >= reply.headers.get("Retry-After", 0.5)


@pytest.mark.parametrize("reply, words", [
    (failure(400, "bad\x1b data\nmore"), r"bad\x1b data."), (Reply(500, b"plain"), "plain."),
    (Reply(408), "408."), (Reply(413), "413."), (failure(422, "no"), "no."),
    (Reply(401), "OTEL_EXPORTER_OTLP_HEADERS"), (Reply(404), "pipeline"), (Reply(307), "redirect")])
def test_otlp_push_does_not_retry_any_other_status(receiver, path, reply, words):
    receiver.script = [reply]
    said = push(receiver, path, status=1)
    assert f"HTTP status {reply.status}" in said and words in said and len(receiver.times) == 1


@pytest.mark.parametrize("rejected, text, words", [
    (1, "too old" + "!" * 2000, "rejected 1 profile, which OTLP forbids sending again: too old!"),
    (2, "", "rejected 2 profiles"), (0, "use gzip", "but: use gzip"), (0, "", None)],
    ids=["long", "silent", "remark", "empty"])
def test_otlp_push_reports_a_partial_success_and_never_repeats_it(receiver, path, rejected, text,
                                                                  words):
    receiver.script = [partial_success(rejected, text)]
    said = push(receiver, path, status=int(rejected > 0))
    assert words in said if words else "receiver" not in said
    push(receiver, path)
    assert len(receiver.times) == 1


def test_otlp_push_does_not_go_back_to_a_refused_piece_while_it_watches(folder, path, receiver):
    save(folder, started(2).sample(1).chunk(), name="z.xag")
    receiver.script = [Reply(500)]
    with start([BUILD / "sanitized/xagent", "push", "--otlp", receiver.url, "--watch", folder],
               env={"no_proxy": "*"}) as process:
        try:
            assert "z.xag" in process.stdout.readline()
            process.terminate()
            assert process.wait(60) == 1 and "only another push" in process.stderr.read()
        finally:
            process.kill()
    assert (len(receiver.times), receiver.total()) == (2, PERIOD)


def test_otlp_push_sends_every_profile_in_windows(folder, receiver):
    epoch = Epoch().event(1, "alloc", clock=0).event(2, "lock", clock=0).module().thread()
    epoch.labels(1, trace_id="ab" * 16, span_id="cd" * 8).sample(1, step_us=10**6, times=44)
    epoch.thread(clock=0, period=0, event=1).block(1, 100, 2, at_us=10**6).memory(44 * 10**6, 1, 1)
    epoch.thread(clock=0, period=0, event=2).lock(WAITER, (2, 8), 30, 3, at_us=10**6)
    epoch.lock(HOLDER, (2, 8), 20, 4, at_us=2 * 10**6)
    push(receiver, save(folder, epoch.end(at_us=45 * 10**6).chunk()))
    assert [receiver.total(kind) for kind in (
        "cpu/nanoseconds", "alloc_space/bytes", "delay/nanoseconds", "holder_delay/nanoseconds")] \
        == [44 * PERIOD, 100, 30_000, 20_000]
    assert [profile.total for profile in receiver.profiles("inuse_space/bytes")] == [100] * 3
    windows = receiver.profiles()
    assert len(windows) == 3 and windows[-1].samples[0].link == ("ab" * 16, "cd" * 8)
    assert all(before.time_ns + before.duration_ns == after.time_ns
               for before, after in zip(windows, windows[1:]))


def test_otlp_push_doubts_a_reply_that_is_not_otlp(receiver, path):
    receiver.script = [Reply(200, b"<html>Please sign in</html>")]
    assert "its reply is not OTLP" in push(receiver, path)


@pytest.mark.parametrize("header", [
    f"api-key={SECRET}", f"Authorization=Bearer%20{SECRET}",
    "Authorization=Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode()])
def test_otlp_push_shows_no_secret_that_the_receiver_repeats(receiver, path, header):
    text = f"unknown key {SECRET}"
    receiver.script = [Reply(400, text.encode()), failure(400, text), partial_success(1, text)]
    for _ in range(3):
        assert "is not shown" in push(receiver, path, HEADERS=header, status=1)


def test_otlp_push_proves_itself_and_checks_the_receiver(folder, path):
    require("openssl")
    pairs = [(folder / f"{name}.pem", folder / f"{name}.key") for name in ("receiver", "client")]
    for certificate, key in pairs:
        run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
             "-nodes", "-subj", f"/CN={key.stem}", "-addext", "subjectAltName=IP:127.0.0.1",
             "-out", certificate, "-keyout", key])
    trust = {"CERTIFICATE": pairs[0][0]}
    proof = {"CLIENT_CERTIFICATE": pairs[1][0], "CLIENT_KEY": pairs[1][1]}
    with Receiver(pairs[0], clients=pairs[1][0]) as receiver:
        for half in trust, proof:
            push(receiver, "--retries=0", path, status=1, **half)
        assert receiver.times == []
        push(receiver, path, env={"SSL_CERT_FILE": pairs[1][0]}, **trust, **proof)
        assert receiver.total() == 3 * PERIOD


def test_otlp_push_splits_what_is_large_and_goes_on_after_a_failure(folder, receiver):
    epoch = Epoch().module(path="/gone/" + "m" * 30_000).thread()
    for address in range(1, 61):
        epoch.sample(address)
    path = save(folder, epoch.chunk())
    receiver.script = [None, Reply(503)]
    push(receiver, "--retries=0", path, status=1)
    assert 0 < receiver.total() < 60 * PERIOD
    push(receiver, path)
    assert receiver.total() == 60 * PERIOD
    assert all(request.size <= 1 << 20 for request in receiver.accepted)
    assert len({profile.id for profile in receiver.profiles()}) == len(receiver.accepted)
    assert all(0 <= profile.time_ns - START_NS < 10**8 for profile in receiver.profiles())
