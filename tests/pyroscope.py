"""A stand-in for Pyroscope's ingest API on loopback, with the rules and default limits that were
read in its source."""
import email
import functools
import gzip
import http.server
import itertools
import json
import re
import ssl
import tempfile
import threading
import time
from collections import Counter, defaultdict, namedtuple
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import viewers

BURST_BYTES = 2_000_000
MOST_SAMPLES = 16_000
MOST_DEPTH = 1_000
MOST_SERIES_LABELS = 30
MOST_SERIES = 5_000
OLDEST_SECONDS = 3600
FURTHEST_AHEAD_SECONDS = 600
NOT_IN_SERIES = {"span_id", "trace_id", "profile_id"}
DISPLAY_NAMES = {"samples": "cpu", "contentions": "mutex_count", "delay": "mutex_duration"}
FAMILIES = {"cpu": "process_cpu", "alloc_": "memory", "inuse_": "memory", "mutex_": "mutex",
            "block_": "block"}

# What to answer instead of ingesting. A status of None answers nothing until the client gives up.
Reply = namedtuple("Reply", "status body headers", defaults=("", {}))
Sample = namedtuple("Sample", "depth values labels")


def failure(status, code, message):
    return Reply(status, json.dumps({"code": code, "message": message}))


UNAVAILABLE = failure(422, "unavailable", "service is unavailable")
TOO_MANY_SERIES = failure(429, "resource_exhausted", "Maximum active series limit exceeded")


class Refusal(Exception):
    pass


def check(condition, status, message):
    if not condition:
        code = "resource_exhausted" if status == 429 else "invalid_argument"
        raise Refusal(failure(status, code, message))


def read_number(stream):
    number = shift = 0
    for byte in stream:
        number |= (byte & 0x7f) << shift
        shift += 7
        if byte < 0x80:
            return number
    return None


def packed(data):
    return list(iter(functools.partial(read_number, iter(data)), None))


def fields(data):
    """The values of a protobuf message, by field number."""
    stream, found = iter(data), defaultdict(list)
    while (tag := read_number(stream)) is not None:
        value = read_number(stream)
        found[tag >> 3].append(bytes(itertools.islice(stream, value)) if tag & 7 else value)
    return found


def parse_name(name):
    """The labels of `service{key=value,...}`."""
    match = re.fullmatch(r"([A-Za-z0-9_./-]+)(?:\{([\w.]+=[^,{}]+(?:,[\w.]+=[^,{}]+)*)\})?", name)
    check(match, 400, "bad name")
    pairs = match[2].split(",") if match[2] else []
    return {"service_name": match[1], **dict(pair.split("=", 1) for pair in pairs)}


def unwrap(query, headers, body):
    """The pprof file, and the names by which the server knows its types."""
    if query.get("format") == "pprof":
        return body, DISPLAY_NAMES
    check(headers.get_content_type() == "multipart/form-data", 422, "not pprof")
    form = email.message_from_bytes(f"Content-Type: {headers['Content-Type']}\r\n\r\n".encode()
                                    + body)
    files = {part.get_param("name", header="Content-Disposition"): part.get_payload(decode=True)
             for part in form.get_payload() if part.get_filename()}
    config = json.loads(files["sample_type_config"])
    return files["profile"], {name: entry["display-name"] for name, entry in config.items()}


def find_family(types, display_names):
    shown = [display_names.get(name, name) for name in types]
    matches = [family for name in shown for part, family in FAMILIES.items() if part in name]
    return "wall" if "wall" in types else (matches or shown[-1:])[0]


class Upload:
    """`totals` is by the name under which a type is filed, such as memory:inuse_space."""

    def __init__(self, query, headers, body):
        self.query, self.headers, self.labels = query, headers, parse_name(query["name"])
        self.pprof, display_names = unwrap(query, headers, body)
        content = gzip.decompress(self.pprof)
        check(len(content) <= BURST_BYTES, 429, "larger than a burst")
        profile = fields(content)
        strings = [string.decode() for string in profile[6]]
        types = [strings[fields(entry)[1][0]] for entry in profile[1]]
        self.family = find_family(types, display_names)
        self.time_ns, self.duration_ns = sum(profile[9]), sum(profile[10])
        self.samples = [
            Sample(len(packed(sample[1][0])), packed(sample[2][0]),
                   {strings[label[1][0]]: strings[label[2][0]] for label in map(fields, sample[3])})
            for sample in map(fields, profile[2])]
        self.totals = {f"{self.family}:{name}": sum(sample.values[index] for sample in self.samples)
                       for index, name in enumerate(types)}
        self.total = self.totals[f"{self.family}:{types[-1]}"]
        self.count, self.depth = len(self.samples), max(sample.depth for sample in self.samples)
        self.series = {
            (self.family, *sorted(pair for pair in {**self.labels, **sample.labels}.items()
                                  if pair[0] not in NOT_IN_SERIES)) for sample in self.samples}
        check(not any("-" in name for name in types), 422, "invalid sample type")

    def check_limits(self, oldest_seconds):
        keys = {key for sample in self.samples for key in sample.labels}
        check(self.count <= MOST_SAMPLES, 422, "too many samples")
        check(self.depth <= MOST_DEPTH, 422, "too deep")
        check(all(re.fullmatch(r"[A-Za-z_]\w*", key) for key in keys), 422, "invalid label name")
        check(max(map(len, self.series)) <= MOST_SERIES_LABELS, 422, "too many labels")
        check(-FURTHEST_AHEAD_SECONDS < time.time() - self.time_ns / 1e9 < oldest_seconds, 422,
              "the profile is outside of ingestion window")

    @functools.cached_property
    def text(self):
        """As the real pprof lists it."""
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "upload").write_bytes(self.pprof)
            return viewers.run_pprof("-raw", Path(folder, "upload")).stdout


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        server.times.append(time.monotonic())
        step = server.script.pop(0) if server.script else server.otherwise
        reply = (step() if callable(step) else step) or self.ingest(body)
        if reply.status is None:
            self.rfile.read(1)
            return
        self.send_response(reply.status)
        for name, value in {**reply.headers, "Content-Length": len(reply.body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body.encode())

    def ingest(self, body):
        url = urlsplit(self.path)
        try:
            check(url.path == "/ingest", 404, "no such page")
            query = {key: value for key, (value,) in parse_qs(url.query).items()}
            upload = Upload(query, self.headers, body)
            upload.check_limits(self.server.oldest_seconds)
        except Refusal as refusal:
            return refusal.args[0]
        if len(self.server.series | upload.series) > self.server.most_series:
            return TOO_MANY_SERIES
        self.server.series |= upload.series
        self.server.accepted.append(upload)
        return Reply(200)

    def log_message(self, *arguments):
        pass


class StandIn(http.server.HTTPServer):
    """`script` holds the next replies, or functions that give them. After its end comes
    `otherwise`. None means to ingest as usual."""

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.accepted, self.times = [], [], []
        self.otherwise, self.series = None, set()
        self.oldest_seconds, self.most_series = OLDEST_SECONDS, MOST_SERIES
        self.url = f"http{'s' if certificate else ''}://127.0.0.1:{self.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    @property
    def total(self):
        return sum(upload.total for upload in self.accepted)

    @property
    def totals(self):
        return sum((Counter(upload.totals) for upload in self.accepted), Counter())

    def amounts(self, name):
        """Those of each upload that has this type."""
        return [upload.totals[name] for upload in self.accepted if name in upload.totals]
