"""A stand-in for Pyroscope's ingest API on loopback. It enforces the documented default limits."""
import gzip
import http.server
import re
import ssl
import tempfile
import threading
import time
from collections import namedtuple
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import viewers

BURST_BYTES = 2_000_000
MOST_SAMPLES = 16_000
MOST_DEPTH = 1_000
MOST_SERIES_LABELS = 30
OLDEST_SECONDS = 3600
FURTHEST_AHEAD_SECONDS = 600

Upload = namedtuple("Upload", "query headers total count depth text")
# What to answer instead of ingesting. A status of None answers nothing until the client gives up.
Reply = namedtuple("Reply", "status body headers", defaults=("", {}))


class Refusal(Exception):
    pass


def check(condition, status, message):
    if not condition:
        raise Refusal(Reply(status, message))


def decode(query, headers, body):
    check(query.get("format") == "pprof", 422, "not pprof")
    check(re.fullmatch(r"[^{}]+(\{[\w.]+=[^,{}=]+(,[\w.]+=[^,{}=]+)*\})?", query["name"]), 400,
          "bad name")
    check(len(gzip.decompress(body)) <= BURST_BYTES, 429, "larger than a burst")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "upload").write_bytes(body)
        text = viewers.run_pprof("-raw", Path(folder, "upload")).stdout
    listing = text[text.index("\nSamples:\n"):text.index("\nLocations\n")]
    samples = re.findall(r"(?m)^ *\d+ +(\d+): (.*)$", listing)
    keys = set(re.findall(r"(?m)(?:^ +|\] )(\S+?):\[", listing))
    depth = max(len(locations.split()) for _, locations in samples)
    check(len(samples) <= MOST_SAMPLES, 422, "too many samples")
    check(depth <= MOST_DEPTH, 422, "too deep")
    check(all(re.fullmatch(r"[A-Za-z_]\w*", key) for key in keys), 422, "invalid label name")
    check(len(keys) + query["name"].count("=") < MOST_SERIES_LABELS, 422, "too many labels")
    check(-FURTHEST_AHEAD_SECONDS < time.time() - int(query["from"]) < OLDEST_SECONDS, 422,
          "outside of the ingestion window")
    total = sum(int(value) for value, _ in samples)
    return Upload(query, headers, total, len(samples), depth, text)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        server.times.append(time.monotonic())
        step = server.script.pop(0) if server.script else None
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
            self.server.accepted.append(decode(query, self.headers, body))
        except Refusal as refusal:
            return refusal.args[0]
        return Reply(200)

    def log_message(self, *arguments):
        pass


class StandIn(http.server.HTTPServer):
    """`script` holds the next replies, or functions that give them. None in it, or its end, means
    to ingest as usual."""

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.accepted, self.times = [], [], []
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
