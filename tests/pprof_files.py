"""Writes pprof files field by field, so that tests can make odd and broken ones."""


def varint(value):
    value &= 2**64 - 1
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def message(*values):
    """Its fields are numbered from 1."""
    return b"".join(field(number, value) for number, value in enumerate(values, 1))


def sample(locations, *values):
    return field(2, message(b"".join(map(varint, locations)), b"".join(map(varint, values))))


def profile(*parts, unit=b"milliseconds", name=b"leaf"):
    """Location 1 is `name` inlined in `outer`, 2 is `main`, and 3 has only an address."""
    strings = [b"", b"time", unit, name, b"outer", b"main", b"app.c", b"/bin/app", b"job"]
    return b"".join([
        field(1, message(1, 2)),
        field(3, message(1, 0x5000, 0x9000, 0x1000, 7)),
        field(4, message(1, 1, 0x5010, message(1, 7)) + field(4, message(2, 20))),
        field(4, message(2, 1, 0x5020, message(3, 30))),
        field(4, message(3, 1, 0x5030)),
        *(field(5, message(number, number + 2, 0, 6)) for number in (1, 2, 3)),
        *parts,
        *(field(6, text) for text in strings)])
