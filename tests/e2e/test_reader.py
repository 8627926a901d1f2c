"""The reader, on recordings that are whole, cut, damaged, hostile or not recordings at all."""
import collections
import itertools
import json
import os
import random
import re

import pytest

import xag
from support import BUILD, Recording, run, start, xagent
from xag import PERIOD, Epoch, encode, frame, record, save, started


def folded(path):
    return {";".join(frames): weight for frames, weight in Recording(path).stacks}


def quick_info(path):
    """Through the plain build, for tests that start it hundreds of times."""
    result = run([BUILD / "xagent", "info", "--json", path], status=None)
    assert result.returncode in (0, 1), result.stderr
    return json.loads(result.stdout) if result.returncode == 0 else None, result.stderr


def chunks(count):
    """Chunk N holds 2**N samples, so a count of samples tells which chunks were read."""
    epoch = Epoch().module()
    return [epoch.thread().sample(0x10, 0x100 + n, times=2**n).chunk() for n in range(count)]


@pytest.mark.parametrize("seed", range(3))
def test_interleaved_epochs_of_many_processes_read_back_as_written(folder, seed):
    chance = random.Random(seed)
    leaves = ["", ";[kernel]", ";[off-cpu]", ";[unsampled]"]
    epochs = [(f"p{image}", Epoch(image, number, name=f"p{image}").module())
              for image in range(1, 5) for number in range(3)]
    expected, frames = collections.Counter(), []
    for _ in range(80):
        name, epoch = chance.choice(epochs)
        epoch.thread(chance.randrange(1, 4))
        for _ in range(30):
            stack = [chance.choice([1, 300, 2**40]) for _ in range(chance.randrange(1, 6))]
            state, root = chance.randrange(4), chance.choice([0, 0, 1, 4])
            weight = chance.choice([None, chance.randrange(1, 2**40)])
            epoch.sample(*stack, state=state, root=root, weight=weight)
            names = [name] + ["[truncated]"] * bool(root) + [f"m+{a:#x}" for a in stack]
            expected[";".join(names) + leaves[state]] += weight or PERIOD
        frames.append(epoch.chunk())
    assert folded(save(folder, *frames)) == expected


def test_only_return_addresses_lose_one(folder):
    path = save(folder, started().sample((2, 0x20, False), (2, 0x30, True)).chunk())
    assert folded(path) == {"app;m+0x1f;m+0x30": PERIOD}


def test_unknown_records_and_extra_fields_are_skipped_and_missing_fields_are_zero(folder):
    epoch = Epoch().module().add(record(0x33, "new"))
    epoch.add(record(3, 1, 7, "t", 1, 5, 0, "extra")).sample(1).add(record(4, 9)).add(record(6))
    info = Recording(save(folder, epoch.chunk())).info
    assert (info["total"], info["cpu_ns"], info["unfinished_images"]) == (5, 9, 0)


def test_a_file_cut_at_any_byte_gives_its_whole_frames(folder):
    frames = chunks(3)
    data, ends = b"".join(frames), list(itertools.accumulate(map(len, frames)))
    for size in range(1, len(data) + 1):
        info, errors = quick_info(save(folder, data[:size]))
        whole = sum(end <= size for end in ends)
        if whole == 0:
            assert info is None and "truncated" in errors
        else:
            assert info["samples"] == 2**whole - 1
            assert ("torn" in errors) == (size not in ends)


def test_damage_to_any_byte_costs_only_its_frame(folder):
    frames = chunks(3)
    for index, victim in enumerate(frames):
        for offset in range(len(victim)):
            damaged = bytearray(victim)
            damaged[offset] ^= 0x55
            info, errors = quick_info(save(folder, *frames[:index], damaged, *frames[index + 1:]))
            if info["samples"] != 7:  # a changed match offset can still give the same content
                assert info["samples"] == 7 - 2**index
                assert info["damaged_bytes"] == len(victim) and "warning" in errors


def test_whole_frames_after_a_torn_one_are_read(folder):
    first, torn, last = chunks(3)
    for size in range(1, len(torn) - 4):
        assert quick_info(save(folder, first, torn[:size], last))[0]["samples"] == 5


def test_stacks_that_built_on_a_lost_chunk_are_truncated_and_later_ids_stay_right(folder):
    epoch = started()
    first = epoch.sample(1).chunk()
    epoch.thread().sample(1, 2).chunk()
    last = epoch.thread().sample(1, 2, 3).sample(1, 4, times=2).chunk()
    path = save(folder, first, last)
    assert folded(path) == {"app;m+0x1": PERIOD, "app;[truncated];m+0x3": PERIOD,
                            "app;m+0x1;m+0x4": 2 * PERIOD}
    info = Recording(path).info
    assert (info["lost_chunks"], info["stop_reasons"]["damaged"]) == (1, 1)


@pytest.mark.parametrize("bad", [
    b"\xa0\x00\x00",
    b"\x88" + encode(0, 0, 2**60),
    b"\x88" + encode(0, 0, 16385) + encode(5, 1) * 16385,
    b"\x88" + encode(0, 0, 1, 2 * 32768, 1),
    b"\x80" + b"\xff" * 11,
    b"\x90" + encode(0, 0, 2**64 - 1),
    b"\x05" + encode(2**62),
    record(5, 1, "x" * 65537),
    record(2, 32768),
    record(7, 1, 17),
], ids=["kind", "count", "depth", "frame", "number", "weight", "body", "string", "module", "label"])
def test_a_record_past_a_limit_damages_only_its_chunk(folder, bad):
    epoch = started()
    path = save(folder, epoch.sample(1).add(bad).chunk(), epoch.thread().sample(1).chunk())
    assert (Recording(path).info["samples"], Recording(path).info["lost_chunks"]) == (2, 1)


@pytest.mark.parametrize("excess, samples", [(0, 2), (1, 1)])
def test_a_chunk_may_be_4_mib_and_no_more(folder, excess, samples):
    content = started().sample(1).content()
    padding = (4 << 20) + excess - len(content) - 5
    large = frame(content + b"\x33" + bytes([padding & 127 | 128, padding >> 7 & 127 | 128,
                                             padding >> 14 & 127 | 128, padding >> 21])
                  + bytes(padding))
    assert Recording(save(folder, large, started(2).sample(1).chunk())).info["samples"] == samples


def test_a_frame_without_a_checksum_is_not_trusted(folder):
    path = save(folder, frame(started(2).sample(1).content(), checksum=False), *chunks(1))
    assert Recording(path).info["samples"] == 1


def test_the_deepest_stack_is_shown_in_every_view(folder):
    path = save(folder, started().sample(*[1, 2] * 8192, root=1, state=xag.KERNEL).chunk())
    assert len(Recording(path).stacks[0][0]) == 16384 + 3
    for view in ("--tree", "--callers"):
        lines = xagent("report", view, path).stdout.splitlines()
        assert len(lines) > 16384 and max(map(len, lines)) <= 80


@pytest.mark.parametrize("seed", range(20))
def test_garbage_with_good_checksums_crashes_nothing(folder, seed):
    chance = random.Random(seed)
    frames = chunks(1)
    for image in range(1, 200):
        epoch = started(image % 7, image % 3).labels(1, a="b").sample(1, (0, 5, True), 3, times=3)
        content = bytearray(epoch.sample(1, 4, state=2, weight=9).note("n").end().content())
        for _ in range(chance.randrange(1, 4)):
            content[chance.randrange(4, len(content))] = chance.randrange(256)
        frames.append(frame(content))
    view = [["--tree"], ["--callers"], ["--by", "label"], ["--by", "line"]][seed % 4]
    report = xagent("report", "--json", "--event", "cpu", *view, save(folder, *frames))
    assert json.loads(report.stdout)["samples"] > 0


def test_a_newer_format_is_named_as_such(folder):
    newer = started(2).sample(1).chunk(version=3)
    assert "version 3, which is newer" in xagent("report", save(folder, newer), status=1).stderr
    assert "newer format version 3" in xagent("info", save(folder, newer, *chunks(1))).stderr


@pytest.mark.parametrize("make, words", [
    (lambda path: None, "No such file"),
    (lambda path: path.touch(), "is empty"),
    (lambda path: path.write_bytes(b"\x7fELF" + bytes(500)), "not an xagent recording"),
    (lambda path: path.write_text("Dear diary\n"), "not an xagent recording"),
    (lambda path: path.write_bytes(frame(b"other lz4 data")), "not an xagent recording"),
    (lambda path: path.write_bytes(b"\x04\x22\x4d\x18\x64" * 200_000), "not an xagent recording"),
    (lambda path: path.mkdir(), "holds no recording"),
    (lambda path: path.symlink_to("/dev/zero"), "is a device"),
    (os.mkfifo, "empty pipe"),
], ids=["missing", "empty", "elf", "text", "lz4", "magics", "folder", "device", "fifo"])
def test_what_is_no_recording_gets_one_clear_line(folder, make, words):
    make(folder / "input")
    result = xagent("report", folder / "input", status=1, timeout=30)
    assert result.stdout == "" and result.stderr.count("\n") == 1
    assert words in result.stderr and str(folder / "input") in result.stderr


def test_a_pipe_is_read_like_a_file(folder):
    with start(["cat", save(folder, *chunks(4))]) as writer:
        result = xagent("info", "--json", "-", stdin=writer.stdout)
    assert json.loads(result.stdout)["samples"] == 15


def test_a_file_can_be_read_while_it_grows(folder):
    epoch = started()
    path = save(folder, epoch.sample(1).chunk())
    with open(path, "ab", buffering=0) as file, \
            start([BUILD / "sanitized/xagent", "info", "--json", path]) as reader:
        written = 1
        while reader.poll() is None and written < 20_000:
            file.write(epoch.thread().sample(1).chunk())
            written += 1
        info = json.loads(reader.communicate(timeout=60)[0])
    assert 1 <= info["samples"] <= written
    assert (info["lost_chunks"], info["unfinished_images"]) == (0, 1)


def test_a_folder_may_hold_more_recordings_than_descriptors(folder):
    for image in range(1, 101):
        save(folder, started(image, pid=image).sample(1).end().chunk(), name=f"{image}.xag")
    (folder / "notes.txt").write_text("not a recording")
    (folder / "new.xag").touch()
    result = run(["sh", "-c", 'ulimit -n 20; exec "$0" info --json "$1"', BUILD / "xagent", folder])
    assert json.loads(result.stdout)["processes"] == 100
    assert "new.xag is left out" in result.stderr


def test_different_events_are_not_merged(folder):
    cpu = started().sample(1).chunk()
    faults = started(2, event="page-faults", start_ns=xag.START_NS + 1).sample(1, weight=7).chunk()
    paths = save(folder, cpu, name="a.xag"), save(folder, faults, name="b.xag")
    assert "different events" in xagent("report", *paths, status=1).stderr
    mixed = save(folder, faults, cpu)
    result = xagent("info", "--json", mixed)
    assert json.loads(result.stdout)["total"] == PERIOD and "--event page-faults" in result.stderr
    chosen = json.loads(xagent("info", "--json", "--event", "page-faults", mixed).stdout)
    assert (chosen["total"], chosen["unit"]) == (7, "events")


CLEAN = "app;f(int, char) 5\napp;[truncated];g\u00e9\U0001f600;[kernel] 12\n"


@pytest.mark.parametrize("data", [
    CLEAN.encode(),
    CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    CLEAN.replace("\n", "\r").encode(),
    CLEAN.replace("\n", "\r\n").encode("utf-16"),
    ("\ufeff" + CLEAN).encode("utf-16-be"),
    ("\n# made by 2\n" + CLEAN.replace("\n", " \t\n\n")).encode(),
    CLEAN.replace(" 5", "\t2\napp;f(int, char)  3.0").rstrip().encode(),
], ids=["clean", "windows", "cr", "utf-16", "utf-16-be", "blanks", "repeats"])
def test_folded_text_reads_the_same_however_it_was_saved(folder, data):
    result = xagent("convert", "--format", "folded", save(folder, data, name="in.txt"))
    assert sorted(result.stdout.splitlines()) == sorted(CLEAN.splitlines())


def test_differential_folded_text_is_refused_with_commands_that_split_it(folder):
    path = save(folder, b"a;operator new 120 300\r\na;b 0\t4.0\r\n", name="in.folded")
    refusal = xagent("report", path, status=1).stderr
    assert "two counts" in refusal
    path.write_text("a;operator new 120 300\na;b 0 4\n")
    halves = [run(["awk", script, path]).stdout for script in re.findall("`awk '(.*?)'`", refusal)]
    assert halves == ["a;operator new 120\na;b 0\n", "a;operator new 300\na;b 4\n"]


@pytest.mark.parametrize("text, expected", [("a;worker 1 5\na;b 2\n", {"a;worker 1": 5, "a;b": 2}),
                                            ("a;worker 1; 5\n", {"a;worker 1": 5}),
                                            ("a;sha256 5\n", {"a;sha256": 5})])
def test_a_name_in_folded_text_may_end_in_a_number(folder, text, expected):
    assert folded(save(folder, text.encode(), name="in.folded")) == expected


@pytest.mark.parametrize("line", ["a;b", "a;b -1", "a;b 1,000", "7", "a 1e30", "a nan"])
def test_a_bad_line_of_folded_text_is_named_by_its_number(folder, line):
    path = save(folder, f"a 1\r\n\r\n{line}\r\n".encode(), name="in.folded")
    assert "line 3" in xagent("report", path, status=1).stderr
