"""Senders send what nobody should. The daemon stays under its memory cap, and goes on serving the others."""

import contextlib
import gzip
import json
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from spanblame.service.telemetry.metric_table import MAX_SERIES
from spanblame_otlp.codec.grpc import SERVICES
from spanblame_otlp.codec.json import to_json
from spanblame_otlp.records import Origin, Record, Signal, join
from tests.benchmarks.faults.rig import traffic
from tests.benchmarks.throughput import fixture_spans, peak_megabytes
from tests.support.runs import Run, healthy, outage

JSON, PROTOBUF = {"Content-Type": "application/json"}, {"Content-Type": "application/x-protobuf"}


def gzip_bomb(rig):
    """A gigabyte of zeros, to each receiver."""
    daemon, bomb = rig.start(), gzip.compress(bytes(2**24)) * 64
    started = time.monotonic()
    answer = daemon.http.post("/v1/traces", content=bomb, headers=PROTOBUF | {"Content-Encoding": "gzip"})
    seconds = time.monotonic() - started
    assert answer.status_code == 413
    with grpc.insecure_channel(f"127.0.0.1:{daemon.grpc_port}", [("grpc.enable_http_proxy", 0)]) as channel:
        export = channel.unary_unary(f"/{SERVICES[Signal.TRACES]}/Export")
        call = export.future(bytes(2**30), timeout=120, compression=grpc.Compression.Gzip)
        assert call.code() is grpc.StatusCode.RESOURCE_EXHAUSTED, call.code()
    return f"{_goes_on(rig)}; HTTP refused it in {seconds:.1f} s"


def largest_requests(rig, count=16):
    """Sixteen requests of 60 MiB at once stay within the memory that the manual advises."""
    rig.start()

    def send(_):
        spans = (Span(trace_id=os.urandom(16), span_id=b"one span", name="x" * 2**16) for _ in range(960))
        rig.send(_request(spans))

    with ThreadPoolExecutor(count) as threads:
        list(threads.map(send, range(count)))
    return _goes_on(rig)


def densest_request(rig):
    """A span of four million empty attributes, which gzip would make 8 kB. Parsing it is the dearest use of a byte."""
    daemon = rig.start()
    before = peak_megabytes(daemon)
    payload = Span(trace_id=os.urandom(16), span_id=b"one span").SerializeToString() + b"J\0" * 2**22
    daemon.export(join([Record(Signal.TRACES, Origin(b"", b""), payload)]))
    daemon.wait_for_metric("spans_dropped_total", 1, reason="too_large")
    return f"{rig.peak()}, {(peak_megabytes(daemon) - before) / 8:.0f} times its 8 MiB"


def deep_nesting(rig):
    """In a JSON body, in the JSON of an attribute, and in a chain of parents."""
    daemon, deep = rig.start(), "[" * 100_000 + "]" * 100_000
    assert daemon.http.post("/v1/traces", content=deep, headers=JSON).status_code == 400
    nested, chain = healthy(), Run()
    nested.span("execute_tool fold", operation__name="execute_tool", tool__name="fold", tool__call__result=deep)
    parent = chain.root
    for _ in range(5000):
        child = chain.span("invoke_agent helper", operation__name="invoke_agent", agent__name="helper")
        child.parent_span_id, parent = parent.span_id, child
    rig.send(nested.request() + chain.request())
    figures = _goes_on(rig)
    assert not daemon.metric("diagnosis_errors_total")
    return figures


def many_traces(rig, total=1_000_000, batch=50_000):
    """One span each, from eight senders at once."""
    rig.start(assembly__quiet="6s")

    def send(_):
        rig.send(_request(Span(trace_id=os.urandom(16), span_id=b"one span", name="GET /") for _ in range(batch)))

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(send, range(total // batch)))
    return _goes_on(rig)


def endless_trace(rig, total=100_000):
    """An agent that never ends, and never falls silent."""
    daemon, run = rig.start(assembly__idle="2m"), Run()
    for number in range(total // 2):
        run.tool("timetable", {"port": number}, {"port": number, "notes": "calm sea " * 100})
        del run.history[1:]
        if len(run.spans) > 500:
            rig.send(run.request(run.spans[:-1]))
            del run.spans[:-1]
    figures = _goes_on(rig)
    assert daemon.metric("traces_closed_total", reason="too_large") == 1
    return figures


def new_labels(rig, total=5000):
    """Each trace fails, with a service, a tool and a score's name that were never seen before."""
    daemon = rig.start()
    for start in range(0, total, 100):
        runs = (outage(f"tool_{n}", service=f"service-{n}").score(0.1, f"name-{n}") for n in range(start, start + 100))
        rig.send(b"".join(run.request() for run in runs))
    figures = _goes_on(rig)
    assert daemon.metric("traces_total") == total + 10
    series = sum(not line.startswith("#") for line in daemon.web.get("/metrics").text.splitlines())
    assert series < 2 * MAX_SERIES, series
    return f"{figures}; {series:,} series"


def mangled_json(rig, total=1000):
    """Real frameworks' traces as OTLP/JSON, each with some values swapped for others of any type."""
    daemon, chance, traces, refused = rig.start(), random.Random(1), {}, 0
    for record in fixture_spans(scored=False):
        traces.setdefault(record.trace_id, []).append(record)
    documents = [json.dumps(to_json(Signal.TRACES, join(records))) for records in traces.values()]
    for document in chance.choices(documents, k=total):
        trace_id = json.loads(document)["resourceSpans"][0]["scopeSpans"][0]["spans"][0]["traceId"]
        mangled = _mangle(json.loads(document.replace(trace_id, chance.randbytes(16).hex())), chance)
        status = daemon.http.post("/v1/traces", content=json.dumps(mangled), headers=JSON).status_code
        assert status in (200, 400), status
        refused += status == 400
    daemon.wait_for_metric("open_traces", 0)
    daemon.wait_for_metric("spans_exported_total", daemon.metric("spans_received_total"))
    assert not daemon.metric("diagnosis_errors_total"), daemon.logged("unjudged")[:5]
    kept, invalid = daemon.metric("spans_received_total"), daemon.metric("spans_refused_total")
    return f"{kept:,.0f} accepted and exported; {invalid:,.0f} spans and {refused} requests refused; no diagnosis error"


def _mangle(value, chance, rate=0.002):
    if chance.random() < rate:
        return chance.choice([None, True, -1, 1e308, float("nan"), 2**70, "", "\ud83d", "{", [], {}, [[None]], {"": 0}])
    if isinstance(value, dict):
        return {key: _mangle(item, chance, rate) for key, item in value.items()}
    if isinstance(value, list):
        return [_mangle(item, chance, rate) for item in value]
    if isinstance(value, str) and value.startswith(("{", "[")):
        # The codec passes on any text, so what is inside it is the dialects' to survive.
        with contextlib.suppress(ValueError):
            return json.dumps(_mangle(json.loads(value), chance, rate=0.05))
    return value


def _request(spans):
    origin = Origin(b"", b"")
    return join(Record(Signal.TRACES, origin, span.SerializeToString()) for span in spans)


def _goes_on(rig):
    rig.drain()
    blamed = len(rig.backend.verdicts)
    rig.send(traffic(10))
    figures = rig.settle()
    assert len(rig.backend.verdicts) == blamed + 1
    return f"{figures}; {rig.peak()}"


SCENARIOS = [
    gzip_bomb,
    largest_requests,
    densest_request,
    deep_nesting,
    many_traces,
    endless_trace,
    new_labels,
    mangled_json,
]
