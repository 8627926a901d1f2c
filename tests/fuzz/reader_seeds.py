"""Writes inputs for reader_fuzz.c into a folder: mutations seldom find a whole heap recording."""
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


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    body = b"\xfe\xfe".join(chunk[HEADER_SIZE:] for chunk in heap_chunks())
    for event in 1, 2, 3:
        for flags in 0, WITH_FILTERS, COUNTED:
            mode = IN_VERSION_2 | flags | event << EVENT_SHIFT
            (folder / f"heap-{mode}").write_bytes(bytes([mode]) + body)


if __name__ == "__main__":
    main()
