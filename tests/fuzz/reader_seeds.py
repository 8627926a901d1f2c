"""Writes inputs for reader_fuzz.c into a folder: mutations seldom find a whole recording."""
import struct
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
import xag  # noqa: E402

WITH_FILTERS, IN_VERSION_2, COUNTED, EVENT_SHIFT = 2, 8, 16, 5
HEADER_SIZE = 4  # the magic and the version, which the fuzzer adds


def heap_chunks() -> list[bytes]:
    first = xag.heap(interval=512).block(1, 64, 1, 2, at_us=10, weight=544)
    first.block(2, 8192, 1, 3, at_us=20, flags=xag.MAPPING).free(2, 30)
    first.block(3, 4096, 1, 3, at_us=30, flags=xag.MAPPING | xag.REMAINDER, allocated_us=20)
    first.memory(40, 9000, 8000).end(xag.ROTATED, 50)
    other = xag.heap(2, pid=101).block(1, 100, 4, at_us=25).end(xag.EXEC, 35)
    later = xag.heap(1, 1).block(1, 64, 1, 2, at_us=60, flags=xag.RESTATED, allocated_us=10)
    later.live_set(60, 3, 1).end(at_us=70)
    return [epoch.content() for epoch in (first, other, later)]


def lock_chunks() -> list[bytes]:
    first = xag.locks().lock(xag.WAITER, (2, 64), 5, 1, 2, at_us=10, times=2.5)
    first.stuck((2, 64), 1, 2, at_us=90, since_us=20, holder=101)
    first.thread(2, tid=101, clock=0).lock(xag.HOLDER, (2, 64), 5, 1, 3, at_us=10)
    first.stuck((0, 128), 1, 3, at_us=95, since_us=30, holder=100)
    other = xag.locks(2, pid=102).stuck((0, 128), 4, at_us=70, since_us=10, kind=xag.FUTEX)
    other.stuck((0, 128), at_us=80, since_us=0).end(at_us=90)
    return [epoch.content() for epoch in (first, other)]


def script_chunks() -> list[bytes]:
    first = xag.started(event="wall").module(3, "/gone/python3").runtime(module=3, torn=2)
    first.code(1, "old", "a.py", 3, 1, b"\x00\x01\x08\xff").code(2, "ten", "<s>", 1, 2, b"\x04\x80")
    first.code(3, "A.new", "/a.py", 9, 3, b"\x80\x00\xe9\x43\x01\xd8\x01\x02\xf8")
    frames = [1, (3, 5, True), xag.script(1, 8), xag.script(2, 2), (0, 9, True), xag.script(3, 6)]
    first.sample(*frames, xag.GC, 2).sample(*frames, xag.GIL, state=xag.OFF_CPU)
    first.sample(xag.script(9), root=2).end()
    other = xag.started(2, pid=101, event="wall").runtime("3.99", status=xag.UNKNOWN_VERSION)
    return [epoch.content() for epoch in (first, other.sample(1))]


def exports_chunks() -> list[bytes]:
    symbols = bytes(24) + struct.pack("<IBBHQQ", 1, 0x12, 0, 1, 0, 64)
    whole = symbols + b"\0work\0"
    epochs = [xag.started(number, pid=100 + number).module(3, "/gone/lib.so") for number in (1, 2)]
    for epoch in epochs:
        epoch.version = 2
        for offset in 0, 32:
            epoch.add(xag.record(17, 3, len(whole), len(symbols), offset, whole[offset:][:32]))
        epoch.sample((3, 5, True), 1).end()
    return [epoch.content() for epoch in epochs]


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    kinds = [("heap", heap_chunks(), [1, 2, 3]), ("lock", lock_chunks(), [4, 5]),
             ("script", script_chunks(), [0]), ("exports", exports_chunks(), [0])]
    for name, chunks, events in kinds:
        body = b"\xfe\xfe".join(chunk[HEADER_SIZE:] for chunk in chunks)
        for event in events:
            for flags in 0, WITH_FILTERS, COUNTED:
                mode = IN_VERSION_2 | flags | event << EVENT_SHIFT
                (folder / f"{name}-{mode}").write_bytes(bytes([mode]) + body)


if __name__ == "__main__":
    main()
