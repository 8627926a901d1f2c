"""xagent pack: a recording that opens the same without its binaries."""
import fcntl
import random
import shutil
import stat
import struct
import subprocess
from pathlib import Path

import pytest

import xag
from support import BUILD, run, xagent
from symbolizing import addresses_of, build, build_id, functions

VIEWS = [["report", "--json"], ["report", "--json", "--by", "line", "--full-names"],
         ["convert", "--format", "folded", "--no-inline"]]


def every_address(program, image=1, **facts):
    """An epoch with a sample on each byte of the program's functions."""
    epoch = xag.Epoch(image, **facts).module(2, program, bytes.fromhex(build_id(program))).thread()
    for address in addresses_of(functions(program)):
        epoch.sample(address)
    return epoch


def views(*paths):
    results = [xagent(*view, *paths) for view in VIEWS]
    return [(result.stdout, result.stderr) for result in results]


def folded(*arguments):
    return xagent("convert", "--format", "folded", *arguments)


@pytest.fixture
def program(folder):
    return build(folder, "-g")


@pytest.fixture
def recording(folder, program):
    return xag.save(folder, every_address(program).end().chunk())


def test_it_opens_the_same_without_the_binary(program, recording):
    before = views(recording)
    assert "outer;middle;innermost" in folded(recording).stdout
    assert xagent("pack", recording).stderr == ""
    program.unlink()
    assert views(recording) == before
    run(["lz4", "-t", recording])


def test_packing_again_changes_nothing(program, recording):
    xagent("pack", recording)
    once = recording.read_bytes()
    xagent("pack", recording)
    assert recording.read_bytes() == once
    program.unlink()
    assert xagent("pack", recording).stderr == ""
    assert recording.read_bytes() == once


def test_an_output_leaves_the_recording_alone_and_is_as_private(folder, program, recording):
    recording.chmod(0o600)
    original = recording.read_bytes()
    xagent("pack", recording, "-o", folder / "packed.xag")
    program.unlink()
    assert recording.read_bytes() == original
    assert stat.S_IMODE((folder / "packed.xag").stat().st_mode) == 0o600
    assert "innermost" in folded(folder / "packed.xag").stdout


def test_a_failed_write_loses_nothing(folder, recording):
    original = recording.read_bytes()
    files = sorted(folder.iterdir())
    result = run(["prlimit", f"--fsize={len(original) + 10}", BUILD / "xagent", "pack", recording],
                 status=1)
    assert "cannot write" in result.stderr
    assert recording.read_bytes() == original and sorted(folder.iterdir()) == files


def test_warnings_are_kept_until_better_files_turn_up(folder, program, recording):
    (folder / "store").mkdir()
    program.rename(folder / "store/program")
    assert "no longer exists" in xagent("pack", recording).stderr
    assert "no longer exists" in folded(recording).stderr
    improved = folded("--debug-dir", folder / "store", recording)
    assert "innermost" in improved.stdout and improved.stderr == ""
    xagent("pack", "--debug-dir", folder / "store", recording)
    shutil.rmtree(folder / "store")
    assert (folded(recording).stdout, folded(recording).stderr) == (improved.stdout, "")


def test_names_from_a_binary_without_debug_data_survive_quietly(program, recording):
    run(["strip", "--strip-debug", "-N", "twin", program])
    before = views(recording)
    xagent("pack", recording)
    program.unlink()
    assert views(recording) == before


def test_two_builds_at_one_path_keep_their_own_names(folder):
    recordings = []
    for image, flags in enumerate([["-O1"], ["-Douter=renamed"]], 1):
        epoch = every_address(build(folder, "-g", *flags), image, name=f"app{image}")
        recordings.append(xag.save(folder, epoch.end().chunk(), name=f"{image}.xag"))
        xagent("pack", recordings[-1])
    alone = [line for path in recordings for line in folded(path).stdout.splitlines()]
    assert sorted(folded(*recordings).stdout.splitlines()) == sorted(alone)
    assert not [line for line in alone if line.startswith(("app1;renamed", "app2;outer"))]


def test_processes_that_measured_another_event_are_packed_too(folder, program):
    other = build(folder, "-g", "-O1", name="other")
    recording = xag.save(folder, every_address(program).end().chunk(),
                         every_address(other, 2, event="page-faults").end().chunk())
    xagent("pack", recording)
    other.unlink()
    assert "innermost" in folded("--event", "page-faults", recording).stdout


def chunk_versions(path, image=None):
    content = subprocess.run(["lz4", "-dc", path], capture_output=True, check=True).stdout
    images = [0, 1, 2] if image is None else [image]
    return {version for version in (1, 2) for number in images
            if b"XAG" + struct.pack("<BQ", version, number) in content}


def test_every_event_of_a_process_is_packed(folder, program):
    epoch = xag.Epoch().event(1, "page-faults").module(2, program, bytes.fromhex(build_id(program)))
    epoch.thread(event=1)
    for address in addresses_of(functions(program)):
        epoch.sample(address)
    recording = xag.save(folder, epoch.end().chunk())
    before = folded("--event", "page-faults", recording).stdout
    xagent("pack", "--event", "cpu", recording)
    assert chunk_versions(recording) == {2}
    older = xag.save(folder, recording.read_bytes(), every_address(program, 2).chunk(), name="o")
    xagent("pack", older)
    assert chunk_versions(older) == {1, 2} and chunk_versions(older, image=0) == {1}
    program.unlink()
    assert "innermost" in before and folded("--event", "page-faults", recording).stdout == before


def test_damage_and_a_torn_tail_are_still_reported(folder, program):
    epoch = every_address(program)
    recording = xag.save(folder, epoch.chunk(), b"\0rubbish", epoch.thread().sample(1).chunk()[:-3])
    before = folded(recording)
    xagent("pack", recording)
    once = recording.read_bytes()
    xagent("pack", recording)
    assert recording.read_bytes() == once
    program.unlink()
    after = folded(recording)
    assert after.stdout == before.stdout
    assert "is damaged" in after.stderr and "torn frame" in after.stderr


def test_a_recording_that_is_still_written_keeps_its_later_samples(folder, program):
    epoch = every_address(program)
    recording = xag.save(folder, epoch.chunk())
    with recording.open("ab") as writer:
        fcntl.flock(writer, fcntl.LOCK_SH)
        assert "still being recorded" in xagent("pack", recording).stderr
        writer.write(epoch.thread().sample(0xabcde).end().chunk())
    program.unlink()
    stacks = folded(recording).stdout
    assert "innermost" in stacks and "program+0xabcde" in stacks


def test_names_that_fill_many_chunks(folder):
    (folder / "tmp").mkdir()
    names = [f"f{index}_{'x' * 3000}" for index in range(2000)]
    (folder / "tmp/perf-100.map").write_text(
        "".join(f"{index + 1:x} 1 {name}\n" for index, name in enumerate(names)))
    epoch = xag.Epoch().thread()
    for index in range(len(names)):
        epoch.sample((0, index + 1, True))
    recording = xag.save(folder, epoch.chunk())
    xagent("pack", "--sysroot", folder, recording)
    assert sorted(folded(recording).stdout.splitlines()) == \
        sorted(f"app;{name} {xag.PERIOD}" for name in names)


def packed_chunk(records):
    return xag.frame(b"XAG\x01" + bytes(8) + xag.encode(1, 0, 16) + records)


def documented_records():
    return [xag.record(0x40, xag.encode(0, "/gone/m", b"\x01" * 20, 0, 0, 0)),
            xag.record(0x41, "caller"), xag.record(0x41, "callee"), xag.record(0x41, "/src/a.c"),
            xag.record(0x42, 1, 1, 1, 3, 10, 0x100, 1), xag.record(0x42, 2, 2, 2, 3, 2, 0, 3),
            xag.record(0x5f, "a kind from the future"),
            xag.record(0x43, 0x104, 1, 0, 3, 11), xag.record(0x43, 4, 2, 1, 3, 3, 0, 3, 12)]


def test_records_written_from_the_specification(folder):
    recording = xag.save(folder, xag.started().sample(0x104).sample(0x108).end().chunk(),
                         packed_chunk(b"".join(documented_records())))
    result = folded(recording)
    assert sorted(result.stdout.splitlines()) == \
        [f"app;caller {xag.PERIOD}", f"app;caller;callee {xag.PERIOD}"]
    assert result.stderr == ""


def test_malformed_records_cost_only_their_names(folder):
    samples = xag.started().sample(0x104).sample(0x108).end().chunk()
    records = documented_records()
    result = folded(xag.save(folder, samples,
                             packed_chunk(b"".join(records[:-1]) + xag.record(0x43, 4, 1, 99))))
    assert "app;caller " in result.stdout and "app;m+0x108 " in result.stdout
    assert "malformed" in result.stderr

    generator = random.Random(1)
    groups = []
    for _ in range(2000):
        group = [bytearray(record) for record in records]
        victim = generator.choice(group)
        victim[generator.randrange(2, len(victim))] = generator.randrange(256)
        groups += group
    result = folded(xag.save(folder, samples, packed_chunk(b"".join(groups))))
    assert sum(int(line.rsplit(" ", 1)[1]) for line in result.stdout.split("\n")[:-1]) == \
        2 * xag.PERIOD


def test_kernel_names_are_packed(folder):
    kallsyms = Path("/proc/kallsyms")
    lines = kallsyms.read_text().splitlines() if kallsyms.exists() else []
    address = next((int(line.split()[0], 16) for line in lines if line.endswith(" vfs_read")), 0)
    if address == 0:
        pytest.skip("/proc/kallsyms hides its addresses from this user")
    boot_id = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    process = xag.record(1, 100, 1, "app", 62, xag.START_NS, 0, "cpu", 0, 1000, 1, 0, 4, 0, "0.1.0",
                         "host", boot_id, "/")
    epoch = xag.Epoch().add(process).thread().sample((1, address, True), state=xag.KERNEL)
    recording = xag.save(folder, epoch.end().chunk())
    assert ";vfs_read " in folded(recording).stdout
    xagent("pack", recording)
    assert "vfs_read" in run(["lz4", "-dc", recording]).stdout


@pytest.mark.parametrize("contents, message", [
    (None, "cannot read"), (b"", "is empty"), (b"main;work 1\n", "it is folded text"),
    (bytes(100), "not an xagent recording")])
def test_what_is_no_recording_is_refused_and_left_alone(folder, contents, message):
    path = folder / "input"
    if contents is not None:
        path.write_bytes(contents)
    assert message in xagent("pack", path, status=1).stderr
    assert [file.read_bytes() for file in folder.iterdir()] == [contents] * (contents is not None)
