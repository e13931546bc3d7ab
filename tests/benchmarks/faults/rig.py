"""A daemon between a sender and a backend that both keep books, so that its own counters need not be believed."""

import collections
import contextlib
import secrets
import tempfile
import time
from pathlib import Path

import grpc
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from spanblame_otlp.records import Signal
from tests.benchmarks.throughput import PATIENCE_SECONDS, Discarding, peak_megabytes
from tests.support.daemon import InProcess
from tests.support.runs import healthy, outage
from tests.support.sink import eventually

MEMORY_CAP_MEGABYTES = 512
SHORT_WAITS = {"diagnosis__workers": None, "assembly__quiet": "500ms", "assembly__idle": "2s"}


class CannotRunError(Exception):
    """The machine lacks what a scenario needs."""


class Backend(Discarding):
    """Counts how often it got each span, and each trace's verdict. Each answer takes `delay` seconds."""

    def __init__(self, port=0):
        super().__init__(port)
        self.requests[Signal.TRACES] = self
        self.got, self.verdicts, self.delay = collections.Counter(), collections.Counter(), 0

    def append(self, request):
        time.sleep(self.delay)
        for _, span in _spans_in(request):
            if any(event.name == "spanblame.diagnosis" for event in span.events):
                self.verdicts[span.trace_id.hex()] += 1
        self.got.update(_fingerprints(request))


class Rig(contextlib.ExitStack):
    def __enter__(self):
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.backend = self.enter_context(Backend())
        self.acknowledged = set()
        return self

    def start(self, export=None, **settings):
        """Starts a daemon on the same data folder as the last."""
        self.daemon = self.enter_context(InProcess(self.folder, export or [self.backend], **SHORT_WAITS | settings))
        return self.daemon

    def kill(self):
        self.daemon.process.kill()
        self.daemon.process.wait()

    def send(self, request):
        """Sends again for as long as the daemon asks for that."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self.offer(request):
            assert self.daemon.process.poll() is None and time.monotonic() < deadline
            time.sleep(0.2)

    def offer(self, request):
        """Sends once, and returns whether the request was acknowledged."""
        try:
            self.daemon.export(request)
        except grpc.RpcError as error:
            if error.code() is not grpc.StatusCode.UNAVAILABLE:
                raise
            return False
        self.note(request)
        return True

    def note(self, request):
        self.acknowledged.update(_fingerprints(ExportTraceServiceRequest.FromString(request)))

    def fill(self):
        """Sends until the daemon refuses. Returns the refused request."""
        for _ in range(2000):
            if not self.offer(request := traffic(10, words=10_000)):
                return request
        raise AssertionError("the daemon never refused")

    def balance(self, after=0.3):
        """Waits until accepted = exported + pending + dropped, in a daemon that began with no backlog."""
        count = self.daemon.metric

        def adds_up(destination):
            where = ("spans_exported_total", "spans_pending", "spans_dropped_total")
            return accepted + count("spans_added_total") == sum(count(one, **destination) for one in where)

        assert (accepted := count("spans_received_total")) == len(self.acknowledged)
        eventually(
            lambda: time.sleep(after) or all(adds_up(one.labels) for one in self.daemon.samples("spans_pending"))
        )

    def drain(self):
        """Waits until the daemon has nothing left to do, and returns how many acknowledged spans the backend lacks."""
        count = self.daemon.metric
        eventually(lambda: time.sleep(0.6) or count("open_traces") == count("spans_pending") == 0, PATIENCE_SECONDS)
        assert self.backend.got.keys() <= self.acknowledged, "the backend got a span that was never sent"
        return len(self.acknowledged - self.backend.got.keys())

    def settle(self, dropped=0):
        """Checks that each span arrived once and unchanged, or was counted as dropped. Returns that in words."""
        missing = self.drain()
        self.balance()
        assert missing == dropped == self.daemon.metric("spans_dropped_total"), f"{missing} spans are missing"
        assert not self.repeats(), f"{self.repeats()} spans came again"
        return f"{len(self.acknowledged):,} accepted = {len(self.backend.got):,} exported + {missing:,} dropped"

    def repeats(self):
        return self.backend.got.total() - len(self.backend.got)

    def peak(self):
        """The kernel's high-water mark, so a container with this cap would have lived."""
        assert (peak := peak_megabytes(self.daemon)) < MEMORY_CAP_MEGABYTES, f"the daemon took {peak} MB"
        return f"peak {peak} MB"


def runs(count, words=20):
    """Runs of four spans, of which one in ten fails. The spool compresses, so their text must not repeat itself."""
    return [(healthy if number % 10 else outage)(question=secrets.token_urlsafe(4 * words)) for number in range(count)]


def traffic(count, words=20):
    return b"".join(run.request() for run in runs(count, words))


def _spans_in(request):
    for by_resource in request.resource_spans:
        resource = by_resource.resource.SerializeToString()
        yield from ((resource, span) for by_scope in by_resource.scope_spans for span in by_scope.spans)


def _fingerprints(request):
    """A hash of each span's bytes and its resource's, without what the daemon adds."""
    for resource, span in _spans_in(request):
        while span.events and span.events[-1].name.startswith("spanblame."):
            del span.events[-1]
        while span.attributes and span.attributes[-1].key.startswith("spanblame."):
            del span.attributes[-1]
        if span.name != "spanblame diagnosis":
            yield hash((resource, span.SerializeToString()))
