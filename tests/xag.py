"""Writes recordings from docs/format.md alone, so the tests prove the specification too."""
import ctypes
import struct

USER, KERNEL, OFF_CPU, UNSAMPLED, READY = range(5)
FIRST_STACK = 16
KERNEL_IS_ESTIMATE = 2
INTERVAL_ADAPTS = 8
TELLS_READY = 16
MAPPING, RESTATED, REMAINDER = 1, 2, 4
EXIT, EXEC, STOPPED, ROTATED = range(4)
WAITER, HOLDER = range(2)
MUTEX, RWLOCK, SPIN, FUTEX, AFTER_CONDITION = range(5)
SCRIPT, PYTHON, NO_POSITION = 32767, 1, 0xffffff
GC, GIL = (SCRIPT, 1, True), (SCRIPT, 2, True)
IS_READ, UNKNOWN_VERSION = 1, 2
PERIOD = 1_000_000
START_NS = 1_700_000_000 * 10**9

_lz4 = ctypes.CDLL("liblz4.so.1")
_lz4.LZ4F_compressFrame.restype = ctypes.c_size_t


def frame(content, checksum=True):
    """One lz4 frame."""
    preferences = struct.pack("iii44x", 0, 0, checksum)
    target = ctypes.create_string_buffer(len(content) * 2 + 1024)
    size = _lz4.LZ4F_compressFrame(target, ctypes.c_size_t(len(target)), bytes(content),
                                   ctypes.c_size_t(len(content)), preferences)
    return target.raw[:size]


def encode(*values):
    """Integers as numbers; text and bytes as strings."""
    result = bytearray()
    for value in values:
        if isinstance(value, int):
            while value >= 0x80:
                result.append(value & 0x7f | 0x80)
                value >>= 7
            result.append(value)
        else:
            data = value if isinstance(value, bytes) else str(value).encode()
            result += encode(len(data)) + data
    return bytes(result)


def record(kind, *fields):
    body = encode(*fields)
    return bytes([kind]) + encode(len(body)) + body


def script(code, position=NO_POSITION):
    """A script frame."""
    return SCRIPT, code << 24 | position, True


def unit_of(event):
    return {"cpu": 0, "wall": 0, "lock": 0, "alloc": 2}.get(event, 1)


class Epoch:
    """One epoch of one process image. Methods add records; chunk() gives them as a frame."""

    def __init__(self, image=1, epoch=0, *, name="app", pid=100, event="cpu", hz=1000, clock=1,
                 flags=0, precise_ip=0, start_ns=START_NS):
        self.version = 2 if event in ("alloc", "lock") or flags & TELLS_READY else 1
        self.time_us = 0
        self.image, self.epoch, self.sequence = image, epoch, 0
        self.stacks = {}
        self.first_stack = FIRST_STACK
        unit = unit_of(event)
        self.records = bytearray(record(1, pid, 1, name, 62, start_ns, 0, event, unit, hz, clock, 0,
                                        flags, precise_ip, "0.1.0", "host", "", "/"))

    def add(self, data):
        self.records += data
        return self

    def event(self, number, name, *, hz=0, clock=1, flags=0, precise_ip=0):
        """A further event. Call it first: it belongs right after the PROCESS record."""
        self.version = 2
        return self.add(record(9, number, name, unit_of(name), hz, clock, 0, flags, precise_ip))

    def module(self, number=2, path="/gone/m", build_id=b"\x01" * 20):
        return self.add(record(2, number, 0, 0, 0, 1 << 30, path, build_id))

    def code(self, number, name, file="/gone/job.py", first_line=1, kind=0, table=b""):
        self.version = 2
        return self.add(record(30, number, PYTHON, name, file, first_line, kind, table))

    def runtime(self, version="3.11.2", module=2, status=IS_READ, torn=0):
        self.version = 2
        return self.add(record(31, PYTHON, version, module, status, torn))

    def thread(self, serial=1, name="main", *, tid=100, clock=1, period=PERIOD, time_us=0,
               event=0):
        self.time_us = time_us
        last = [event] if event else []
        return self.add(record(3, serial, tid, name, clock, period, time_us, *last))

    def sample(self, *frames, state=USER, weight=None, root=0, step_us=1000, times=1,
               details=()):
        """Frames are outermost first: an exact address in module 2, or (module, address, exact)."""
        stack, base, new = root, root, []
        for item in frames:
            module, address, exact = item if isinstance(item, tuple) else (2, item, True)
            key = (stack, module * 2 + exact, address)
            if key in self.stacks:
                base = self.stacks[key]
            else:
                self.stacks[key] = FIRST_STACK + len(self.stacks)
                new += key[1:]
            stack = self.stacks[key]
        kind = 0x80 | state | (0 if weight is None else 0x10)
        tail = b"" if weight is None else encode(weight)
        if details:
            kind |= 0x20
            tail += encode(len(details), *details)
        self.time_us += step_us * times
        if new:
            self.add(bytes([kind | 0x08]) + encode(step_us, base, len(new) // 2, *new) + tail)
        return self.add((bytes([kind]) + encode(step_us, stack) + tail) * (times - bool(new)))

    def block(self, number, size, *frames, at_us, weight=None, flags=0, allocated_us=0):
        """A sampled block of the heap. `at_us` must not lie before the thread's last sample."""
        return self.sample(*frames, weight=size if weight is None else weight,
                           step_us=at_us - self.time_us,
                           details=(number, size, flags, allocated_us))

    def free(self, number, at_us):
        return self.add(record(20, number, at_us))

    def live_set(self, at_us, last_number, count):
        return self.add(record(21, at_us, last_number, count))

    def memory(self, at_us, resident, anonymous):
        return self.add(record(22, at_us, resident, anonymous))

    def lock(self, role, lock, length_us, *frames, at_us, times=1, kind=MUTEX):
        """A wait or a hold that ends at `at_us`. `lock` is (module, address)."""
        return self.sample(*frames, weight=round(length_us * 1000 * times),
                           step_us=at_us - self.time_us,
                           details=(role, round(times * 1024), length_us * 1000, kind, *lock))

    def stuck(self, lock, *frames, at_us, since_us, holder=0, kind=MUTEX):
        """Frames are exact addresses in module 2."""
        stack = [part for address in frames for part in (2 * 2 + 1, address)]
        return self.add(record(23, at_us, since_us, kind, *lock, holder, 0, len(frames), *stack))

    def counters(self, cpu_ns, handler_ns=0, lost=0, throttles=0):
        return self.add(record(4, cpu_ns, handler_ns, lost, throttles))

    def note(self, text, severity=1):
        return self.add(record(5, severity, text))

    def end(self, reason=EXIT, at_us=0):
        return self.add(record(6, reason, at_us))

    def labels(self, number, **pairs):
        if pairs:
            self.add(record(7, number, len(pairs), *(x for pair in pairs.items() for x in pair)))
        return self.add(record(8, number))

    def content(self, version=None):
        header = b"XAG" + struct.pack("<BQ", version or self.version, self.image)
        result = header + encode(self.epoch, self.sequence, self.first_stack) + self.records
        self.sequence += 1
        self.first_stack = FIRST_STACK + len(self.stacks)
        self.records = bytearray()
        return result

    def chunk(self, version=None):
        return frame(self.content(version))


def started(*arguments, **facts):
    """An epoch that has one module, whose file is gone, and one thread."""
    return Epoch(*arguments, **facts).module().thread()


def heap(*arguments, interval=0, **facts):
    """As started(), for the alloc event alone."""
    epoch = Epoch(*arguments, event="alloc", hz=0, clock=0, **facts)
    return epoch.module().thread(clock=0, period=interval)


def locks(*arguments, **facts):
    """As started(), for the lock event alone."""
    epoch = Epoch(*arguments, event="lock", hz=0, clock=0, **facts)
    return epoch.module().thread(clock=0, period=0)


def save(folder, *frames, name="test.xag"):
    path = folder / name
    path.write_bytes(b"".join(frames))
    return path
