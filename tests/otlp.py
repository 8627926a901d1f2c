"""Reads OTLP profiles through OpenTelemetry's own definitions, and stands in for a receiver."""
import atexit
import base64
import functools
import gzip
import http.server
import json
import ssl
import subprocess
import threading
import time
from collections import Counter, namedtuple

import pytest

from support import BUILD, ROOT, start

PYTHON = BUILD / "otlp/bin/python"
PATH = "/v1development/profiles"

# `frames` has the names of functions, and `locations` the format's own entries; both leaf first.
Sample = namedtuple("Sample", "frames locations attributes link value")
Request = namedtuple("Request", "path headers size message")
# A status of None answers nothing until the client gives up, and one of 0 hangs up.
Reply = namedtuple("Reply", "status body headers", defaults=(b"", {}))


@functools.cache
def codec():
    if not PYTHON.exists():
        pytest.skip("opentelemetry-proto is not installed: `make deps test` uses micromamba")
    process = start([PYTHON, ROOT / "tests/otlp_codec.py"], stdin=subprocess.PIPE, stderr=None)
    atexit.register(process.communicate)
    return process


def translate(name, given):
    print(json.dumps([name, given]), file=codec().stdin, flush=True)
    return json.loads(codec().stdout.readline())


def partial_success(rejected, message):
    fields = {"partial_success": {"rejected_profiles": rejected, "error_message": message}}
    return Reply(200, bytes.fromhex(translate("response", fields)))


def plain(value):
    (kind, content), = value.items()
    if kind == "array_value":
        return [plain(item) for item in content["values"]]
    return int(content) if kind == "int_value" else content


def unique(pairs):
    assert len(dict(pairs)) == len(pairs), f"a key occurs twice in {pairs}"
    return dict(pairs)


def link_ids(link):
    return tuple(base64.b64decode(link[key]).hex() for key in ("trace_id", "span_id"))


class Profile:
    def __init__(self, message, fields):
        self.type, self.period_type = (
            "/".join(message.string(fields[key][part + "_strindex"]) for part in ("type", "unit"))
            if key in fields else None for key in ("sample_type", "period_type"))
        self.time_ns, self.duration_ns, self.period = (
            int(fields[key]) for key in ("time_unix_nano", "duration_nano", "period"))
        self.id = base64.b64decode(fields["profile_id"])
        self.attributes = message.attributes(fields)
        self.samples = [message.sample(sample) for sample in fields["samples"]]
        self.total = sum(sample.value for sample in self.samples)
        assert len(self.id) == 16 and any(self.id)
        assert len(self.samples) == len({
            (sample["stack_index"], frozenset(sample["attribute_indices"]), sample["link_index"])
            for sample in fields["samples"]})

    def by(self, key):
        totals = Counter()
        for sample in self.samples:
            totals[key(sample)] += sample.value
        return totals


class Message:
    """Also checks the dictionary: entry 0 is empty, and the others are distinct and used."""

    def __init__(self, data, name="file"):
        fields = translate(name, data.hex())
        assert fields is not None, "a field is not in the definitions"
        self.tables = fields["dictionary"]
        self.used = {table: {0} for table in self.tables}
        self.location = functools.cache(self.location)
        (resource,) = fields["resource_profiles"]
        (scope,) = resource["scope_profiles"]
        self.resource = unique([(pair["key"], plain(pair["value"]))
                                for pair in resource["resource"]["attributes"]])
        self.scope = scope["scope"]
        profiles = [Profile(self, profile) for profile in scope["profiles"]]
        self.profiles = unique([(profile.type, profile) for profile in profiles])
        assert self.tables["string_table"][0] == ""
        assert link_ids(self.tables["link_table"][0]) == ("0" * 32, "0" * 16)
        for table, entries in self.tables.items():
            assert len(self.used[table]) == len(set(map(str, entries))) == len(entries), table
            if table not in ("string_table", "link_table"):
                assert all(value in (0, "0", []) for value in entries[0].values()), table

    def entry(self, table, index):
        self.used[table + "_table"].add(index)
        return self.tables[table + "_table"][index]

    def string(self, index):
        return self.entry("string", index)

    def attributes(self, fields):
        entries = [self.entry("attribute", index) for index in fields["attribute_indices"]]
        return unique([(self.string(entry["key_strindex"]), plain(entry["value"]))
                       for entry in entries])

    def line(self, fields):
        function = self.entry("function", fields["function_index"])
        return {"line": int(fields["line"]), "start_line": int(function["start_line"]),
                **{key: self.string(function[key + "_strindex"])
                   for key in ("name", "system_name", "filename")}}

    def location(self, index):
        fields = self.entry("location", index)
        mapping = self.entry("mapping", fields["mapping_index"])
        address = int(fields["address"])
        assert not address or int(mapping["memory_start"]) <= address < int(mapping["memory_limit"])
        return {"address": address, "lines": [self.line(line) for line in fields["lines"]],
                "file": self.string(mapping["filename_strindex"]),
                **self.attributes(mapping), **self.attributes(fields)}

    def sample(self, fields):
        stack = self.entry("stack", fields["stack_index"])
        locations = [self.location(index) for index in stack["location_indices"]]
        link = link_ids(self.entry("link", fields["link_index"])) if fields["link_index"] else None
        (value,) = fields["values"]
        return Sample(tuple(line["name"] for each in locations for line in each["lines"]),
                      locations, self.attributes(fields), link, int(value))


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        server.times.append(time.monotonic())
        reply = (server.script.pop(0) if server.script else None) or Reply(200)
        if reply.status is None:
            self.rfile.read(1)
        if not reply.status:
            return
        if reply.status == 200:
            server.bodies.append((self.path, self.headers, body))
        self.send_response(reply.status)
        for name, value in {**reply.headers, "Content-Length": len(reply.body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

    def log_message(self, *arguments):
        pass


class Receiver(http.server.HTTPServer):
    """On a loopback port of its own. `script` holds the next replies; None in it, or its end, means
    full success. With `clients`, it wants a certificate that this file vouches for."""

    def __init__(self, certificate=None, clients=None):
        codec()
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.bodies, self.times, self.decoded = [], [], [], []
        self.url = f"http{'s' if certificate else ''}://127.0.0.1:{self.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            if clients:
                context.load_verify_locations(clients)
                context.verify_mode = ssl.CERT_REQUIRED
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    @property
    def accepted(self):
        for path, headers, body in self.bodies[len(self.decoded):]:
            assert headers.get_all("Content-Type") == ["application/x-protobuf"]
            data = gzip.decompress(body) if headers["Content-Encoding"] == "gzip" else body
            self.decoded.append(Request(path, headers, len(data), Message(data, "request")))
        return self.decoded

    def profiles(self, kind="cpu/nanoseconds"):
        return [request.message.profiles[kind] for request in self.accepted
                if kind in request.message.profiles]

    def total(self, kind="cpu/nanoseconds"):
        return sum(profile.total for profile in self.profiles(kind))
