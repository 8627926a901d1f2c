"""Does a fixed amount of work below 50 Python frames, and prints the nanoseconds that it took."""
import sys
import time

DEPTH = 50

levels = "".join(f"def level_{n}(count): return level_{n + 1}(count)\n" for n in range(2, DEPTH))
exec(f"{levels}def level_{DEPTH}(count):\n for number in range(count): number * number")
start = time.monotonic_ns()
globals()["level_2"](int(sys.argv[1]))
print(time.monotonic_ns() - start)
