"""Ways of running Python code. Each argument names one, which then takes some CPU time."""
import asyncio
import ctypes
import gc
import importlib
import multiprocessing
import sys
import threading
import time
import zlib


def spin(seconds=0.1):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(5000):  # the hot line
            pass


def produce():
    yield [spin() for _ in range(1)]


def generators():
    list(produce())


async def inner():
    await asyncio.sleep(0)
    spin()


async def outer():
    await inner()


def coroutines():
    asyncio.run(outer())


def imports():
    with open("slow_module.py", "w") as file:
        file.write("import __main__\n__main__.spin()\n")
    sys.path.insert(0, ".")
    importlib.import_module("slow_module")


def größe_測():
    spin()


class Built:
    def __init__(self, seconds):
        if seconds:
            spin(seconds)


def constructors():
    for seconds in [0] * 100 + [0.1]:
        Built(seconds)


def descend(depth):
    return sorted([depth - 1], key=descend) if depth else spin()


def callbacks():
    descend(30)


def compress():
    end = time.thread_time() + 0.1
    while time.thread_time() < end:
        zlib.compress(bytes(range(256)) * 2000)


def threads():
    workers = [threading.Thread(target=target) for target in (spin, spin, compress)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def forked():
    spin()


def spawned():
    spin()


def children():
    for method, target in (("fork", forked), ("spawn", spawned)):
        child = multiprocessing.get_context(method).Process(target=target)
        child.start()
        child.join()


def collect():
    kept = [[] for _ in range(200000)]
    end = time.thread_time() + 0.2
    while time.thread_time() < end and kept:
        gc.collect()


def make_and_run(name, seconds):
    scope = {"spin": spin}
    exec(f"def {name}():\n    spin({seconds})", scope)
    scope.pop(name)()


def even(number):
    make_and_run(f"even_{number:04}", 0.001)


def odd(number):
    make_and_run(f"odd__{number:04}", 0.001)


def short_lived():
    for number in range(150):
        even(number)
        odd(number)


def endless():
    """Each allocation is large enough to be sampled, so every piece of code is met."""
    for number in range(70000):
        exec(f"def made_{number}(): bytes(1000)\nmade_{number}()", {})
    größe_測()


def nap():
    time.sleep(0.3)


def sleep_for_ever():
    time.sleep(1000)


def sleepers():
    threading.Thread(target=sleep_for_ever, daemon=True).start()
    nap()


def wait_for_mutex(libc, mutex):
    libc.pthread_mutex_lock(mutex)
    libc.pthread_mutex_unlock(mutex)


def contend():
    libc, mutex = ctypes.CDLL(None), ctypes.create_string_buffer(64)
    libc.pthread_mutex_lock(mutex)
    waiter = threading.Thread(target=wait_for_mutex, args=(libc, mutex))
    waiter.start()
    time.sleep(0.2)
    libc.pthread_mutex_unlock(mutex)
    waiter.join()


def allocate():
    """Free-threaded builds take no object from malloc, however large."""
    return [ctypes.CDLL(None).malloc(1 << 20) for _ in range(50)]


if __name__ == "__main__":
    for case in sys.argv[1:]:
        globals()[case]()
