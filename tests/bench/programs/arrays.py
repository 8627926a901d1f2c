"""Two threads that spend unequal times on five lines, in numpy and in plain Python."""
import importlib
import sys
import threading

numpy = importlib.import_module("numpy")  # by name, so that type checks do not need it


def crunch(rounds: int) -> None:
    values = numpy.random.default_rng(1).random(400_000)
    for _ in range(rounds):
        numpy.sort(values[:200_000])
        numpy.sin(values * 1e9)
        numpy.cumsum(values[:200_000])
        sum(range(400_000))
        values[:20_000].tolist()


threads = [threading.Thread(target=crunch, args=[int(sys.argv[1])]) for _ in range(2)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
