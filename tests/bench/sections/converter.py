"""The converter on ten million samples against one million, of the same distinct stacks."""
import importlib
import random
from collections.abc import Iterator
from pathlib import Path

import running
from results import Session, Target, at_least, at_most, estimate, number, ratio
from running import SCRATCH, XAGENT, Failure, alternate

# The tests' writer of recordings, which has no types.
xag = importlib.import_module("xag")

FEW, MANY = 1_000_000, 10_000_000
STACKS, FUNCTIONS, SHARED_DEPTH, OWN_DEPTH = 5000, 2000, 24, 8
# As the agent writes them at the default rate.
CHUNK_SAMPLES, EPOCH_SAMPLES = 100, 50_000
SAME_MEMORY = 1.1


def write_recording(samples: int, chunks: list[bytes], stack_ids: object) -> Path:
    path = SCRATCH / f"{samples}.xag"
    with open(path, "wb") as file:
        for serial in range(samples // EPOCH_SAMPLES):
            epoch = xag.Epoch(epoch=serial).module()
            epoch.stacks = stack_ids
            for index, records in enumerate(chunks):
                before = serial * EPOCH_SAMPLES + (index and STACKS + (index - 1) * CHUNK_SAMPLES)
                file.write(epoch.thread(time_us=before * 1000).add(records).chunk())
        file.write(epoch.end().chunk())
    return path


def write_recordings(*sizes: int) -> list[Path]:
    """Every epoch has the same records, and its first chunk defines every stack."""
    choose = random.Random(1)
    stacks = [[*range(SHARED_DEPTH), *choose.choices(range(FUNCTIONS), k=OWN_DEPTH)]
              for _ in range(STACKS)]
    later = [choose.choices(stacks, k=CHUNK_SAMPLES)
             for _ in range((EPOCH_SAMPLES - STACKS) // CHUNK_SAMPLES)]
    epoch = xag.Epoch()
    chunks = []
    for chunk in stacks, *later:
        epoch.records.clear()
        for stack in chunk:
            epoch.sample(*(0x1000 + 64 * function for function in stack))
        chunks.append(bytes(epoch.records))
    return [write_recording(samples, chunks, epoch.stacks) for samples in sizes]


def convert(recording: Path) -> running.Usage:
    usage = running.measure([XAGENT, "convert", "--format", "folded", recording])
    total = sum(int(line.split()[-1]) for line in usage.output.splitlines())
    if total != int(recording.stem) * xag.PERIOD:
        raise Failure(f"the converter found {total // xag.PERIOD} samples of {recording.stem}")
    return usage


def measure(session: Session) -> Iterator[Target]:
    many, few = alternate(write_recordings(MANY, FEW), session.rounds(3), convert)
    yield at_most("Converter, 10 million samples against 1 million: time",
                  ratio((run.wall_ns for run in many), (run.wall_ns for run in few)), 11, "×")
    yield at_least("Converter: speed", estimate(MANY / run.wall_ns * 1e3 for run in many), 2,
                   " million samples a second")
    yield at_most("Converter, 10 million against 1 million: memory",
                  many[0].peak_kb / few[0].peak_kb, SAME_MEMORY, "×",
                  f"{number(many[0].peak_kb / 1024)} MB against {number(few[0].peak_kb / 1024)} MB")
