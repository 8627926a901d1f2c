"""convert --format otlp, decoded with OpenTelemetry's own definitions."""
import json
from collections import Counter

import pytest

import otlp
from support import record, stage, xagent
from symbolizing import build, build_id, function
from xag import HOLDER, OFF_CPU, PERIOD, START_NS, WAITER, Epoch, heap, locks, save, script, started

TRACE, SPAN = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"


def export(source, *options, env=None):
    otlp.codec()
    target = source.with_name("a.otlp")
    xagent("convert", "-o", target, *options, source, env=env)
    return otlp.Message(target.read_bytes())


def totals(message):
    return {kind: profile.total for kind, profile in message.profiles.items()}


def test_otlp_has_the_stacks_of_every_profile_of_a_real_recording(folder):
    recording = record(folder, [stage() / "workloads/shares", "0.1"],
                       settings={"event": "cpu,wall,alloc", "alloc_interval": "1"})
    message = export(recording.path)
    for event, kind in [("cpu", "cpu/nanoseconds"), ("wall", "wall/nanoseconds"),
                        ("alloc", "alloc_space/bytes"), ("live", "inuse_space/bytes")]:
        report = json.loads(xagent("report", "--json", "-e", event, recording.path).stdout)
        assert message.profiles[kind].total == report["total"] > 0
    expected = Counter()
    for frames, weight in recording.stacks:
        expected[tuple(frames[:0:-1])] += weight
    assert message.profiles["cpu/nanoseconds"].by(lambda sample: sample.frames) == expected


def test_otlp_says_when_where_and_by_whom(folder):
    epoch = started().note("the clock was slow").sample(0x10, 0x20, times=3)
    epoch.thread(2, "worker", tid=101).sample(0x10, times=2)
    message = export(save(folder, epoch.end().chunk()))
    assert message.resource == {"service.name": "unknown_service:app", "host.name": "host"}
    assert message.scope["name"] == "xagent"
    (cpu,) = message.profiles.values()
    assert (cpu.type, cpu.period_type, cpu.period) == ("cpu/nanoseconds",) * 2 + (PERIOD,)
    assert START_NS <= cpu.time_ns <= START_NS + PERIOD
    assert cpu.time_ns + cpu.duration_ns == START_NS + 3 * PERIOD
    assert "the clock was slow" in cpu.attributes["pprof.profile.comment"]
    process = {"process.executable.name": "app", "process.pid": 100}
    assert [(sample.frames, sample.value, sample.attributes) for sample in cpu.samples] == [
        (("m+0x20", "m+0x10"), 3 * PERIOD, {**process, "thread.name": "main", "thread.id": 100}),
        (("m+0x10",), 2 * PERIOD, {**process, "thread.name": "worker", "thread.id": 101})]


def test_otlp_names_the_host_of_each_sample_if_they_differ(folder):
    other = started(2).sample(1, times=2)
    other.records = other.records.replace(b"host", b"west")
    message = export(save(folder, started().sample(1).chunk(), other.chunk()))
    assert "host.name" not in message.resource
    assert message.profiles["cpu/nanoseconds"].by(lambda sample: sample.attributes["host.name"]) \
        == {"host": PERIOD, "west": 2 * PERIOD}


def test_otlp_keeps_files_lines_mappings_and_kinds_of_frames(folder):
    source = folder / "a.c"
    source.write_text("\nint main(void) { return 0; }\n")
    program = build(folder, "-g", "-O0", sources=[source])
    main = function(program, "main").start
    epoch = Epoch().module(2, program, bytes.fromhex(build_id(program))).code(16, "job").thread()
    message = export(save(folder, epoch.sample(main, script(16)).end().chunk()))
    python, native = message.profiles["cpu/nanoseconds"].samples[0].locations
    assert (python["profile.frame.type"], python["lines"][0]["filename"]) == \
        ("cpython", "/gone/job.py")
    assert native == {
        "address": main, "file": str(program), "profile.frame.type": "native",
        "process.executable.build_id.gnu": build_id(program),
        "lines": [{"name": "main", "system_name": "", "filename": str(source), "line": 2,
                   "start_line": 2}]}


def test_otlp_has_amounts_and_counts_of_the_heap(folder):
    epoch = heap().block(1, 100, 0x10, at_us=10, weight=400).block(2, 50, 0x20, at_us=20)
    source = save(folder, epoch.free(1, 30).end(at_us=40).chunk())
    message = export(source)
    assert totals(message) == {
        "alloc_space/bytes": 450, "alloc_objects/count": 5, "inuse_space/bytes": 50,
        "inuse_objects/count": 1, "peak_space/bytes": 450, "peak_objects/count": 5}
    assert len({profile.id for profile in message.profiles.values()}) == 6
    assert totals(export(source, "--event=live", "--count")) == {"inuse_objects/count": 1}


def test_otlp_tells_waiters_from_holders_even_alone(folder):
    epoch = locks().lock(WAITER, (2, 0x100), 30, 0x10, at_us=100, times=2)
    epoch.lock(WAITER, (2, 0x200), 5, 0x10, at_us=150).lock(HOLDER, (2, 0x100), 40, 0x20, at_us=200)
    source = save(folder, epoch.end().chunk())
    holders = {"holder_delay/nanoseconds": 40_000, "holder_contentions/count": 1}
    assert totals(export(source)) == \
        {"delay/nanoseconds": 65_000, "contentions/count": 3, **holders}
    assert totals(export(source, "--event=lock-holder")) == holders


def test_otlp_has_wall_time_and_its_waits(folder):
    epoch = started(event="wall").sample(0x10).sample(0x20, state=OFF_CPU, times=2)
    assert list(totals(export(save(folder, epoch.end().chunk()))).items()) == \
        [("wall/nanoseconds", 3 * PERIOD), ("wait/nanoseconds", 2 * PERIOD)]


def test_otlp_makes_links_of_whole_ids_and_keeps_other_labels(folder):
    unlinked = [{"trace_id": TRACE}, {"span_id": SPAN}, {"trace_id": "0" * 32, "span_id": SPAN},
                {"trace_id": TRACE, "span_id": SPAN[1:]},
                {"trace_id": TRACE + "0", "span_id": SPAN},
                {"trace_id": TRACE, "span_id": "0x" + SPAN[2:]}]
    linked = [{"trace_id": trace, "span_id": SPAN, "route": "/a"}
              for trace in (TRACE, TRACE.upper())]
    epoch = started()
    for number, labels in enumerate(linked + unlinked, 1):
        epoch.labels(number, **labels).sample(0x10)
    samples = export(save(folder, epoch.end().chunk())).profiles["cpu/nanoseconds"].samples
    assert [(sample.link, sample.value,
             {key: value for key, value in sample.attributes.items() if "." not in key})
            for sample in samples] == \
        [((TRACE, SPAN), 2 * PERIOD, {"route": "/a"})] + [(None, PERIOD, each) for each in unlinked]


def test_otlp_keeps_a_programs_keys_apart_from_ours_and_its_text_valid(folder):
    epoch = Epoch().module(path=b"/gone/\xff").thread()
    epoch.labels(1, **{"thread.name": "a", "label_thread.name": "b", "service.name": b"\xfe"})
    (sample,) = export(save(folder, epoch.sample(1).chunk())).profiles["cpu/nanoseconds"].samples
    assert sample.locations[0]["file"] == r"/gone/\xff"
    assert sample.attributes.items() >= {
        "thread.name": "main", "label_label_thread.name": "a", "label_thread.name": "b",
        "label_service.name": r"\xfe"}.items()


def test_otlp_has_no_command_line(folder):
    path = record(folder, [stage() / "programs/titles", "hunter2"]).path
    assert export(path).profiles["cpu/nanoseconds"].total > 0
    assert b"hunter2" not in (folder / "a.otlp").read_bytes()


def test_otlp_takes_the_resource_from_the_environment(folder):
    source = save(folder, started().sample(1).chunk())
    env = {"OTEL_SERVICE_NAME": "", "OTEL_RESOURCE_ATTRIBUTES":
           " a = 1%2C%202=3 ,service.name=old,host.name=h,b=%ff,c=,a%3D=+,"}
    expected = {"a": "1, 2=3", "service.name": "old", "host.name": "h", "b": r"\xff", "c": "",
                "a=": "+"}
    assert export(source, env=env).resource == expected
    assert export(source, env={**env, "OTEL_SERVICE_NAME": "shop"}).resource == \
        {**expected, "service.name": "shop"}


@pytest.mark.parametrize("text", ["a=1,b", "a=1,=2", "a=1,b=50%", "a=1,b=%0g", "a=1,b=%00"])
def test_otlp_refuses_malformed_attributes_and_leaves_no_file(folder, text):
    result = xagent("convert", "-o", folder / "a.otlp", save(folder, started().sample(1).chunk()),
                    env={"OTEL_RESOURCE_ATTRIBUTES": text}, status=1)
    assert "entry 2 of OTEL_RESOURCE_ATTRIBUTES" in result.stderr
    assert not (folder / "a.otlp").exists()


def test_otlp_takes_folded_text_pprof_and_an_empty_selection(folder):
    (folder / "a.folded").write_text("main;work 3\nmain 4\n")
    profile = export(folder / "a.folded").profiles["samples/count"]
    assert profile.by(lambda sample: sample.frames) == {("work", "main"): 3, ("main",): 4}
    source = save(folder, heap().block(1, 100, 0x10, at_us=10, weight=400).end(at_us=20).chunk())
    xagent("convert", "-o", folder / "a.pb.gz", source)
    assert totals(export(folder / "a.pb.gz")) == totals(export(source))
    assert set(totals(export(source, "--thread=none")).values()) == {0}
