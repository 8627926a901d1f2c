"""Runs threads with names of several kinds, and prints the kernel's name for one of them."""
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def spin():
    end = time.thread_time() + 0.04
    while time.thread_time() < end:
        sum(range(2000))


def fetch():
    spin()
    print(Path("/proc/thread-self/comm").read_text().strip())


def rename():
    spin()
    threading.current_thread().name = "after"
    spin()


class Worker(threading.Thread):
    def __init__(self, name, attribute_count):
        for number in range(attribute_count):
            setattr(self, f"a{number:04}", "wrong")
        super().__init__(name=name)

    def run(self):
        spin()


class Slotted(Worker):
    __slots__ = ("extra",)


threads = [threading.Thread(target=fetch, name="fetcher-of-the-daily-prices"),
           threading.Thread(target=rename, name="before"),
           Worker("subclass", 3), Worker("crowded", 200), Slotted("slotted", 0)]
threads += [threading.Thread(target=spin, name=name)
            for name in ["größe", "工人-🐍", "x" * 63 + "é", "with-dict", "odd-keys", "no-string"]]
vars(threads[-3])
vars(threads[-2])[1] = 2
threads[-1]._name = None
for thread in threads:
    thread.start()
    thread.join()
with ThreadPoolExecutor(1, thread_name_prefix="pool") as pool:
    pool.submit(spin)
spin()
