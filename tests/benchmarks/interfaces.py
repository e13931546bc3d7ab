"""Times each interface on small and large inputs: `python -m tests.benchmarks.interfaces [SECTION...]`.

The traffic is the runs in `tests/fixtures/domains`, copied under new ids. Memory is that of all processes together.
"""

import asyncio
import contextlib
import gzip
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import grpc
import httpx
import psutil
from confluent_kafka import Producer
from mcp import Client, StdioServerParameters
from opentelemetry.proto.trace.v1.trace_pb2 import Span

import spanblame
from spanblame.formats import load_records
from spanblame.ledger import Ledger
from spanblame_otlp.codec.grpc import SERVICES
from spanblame_otlp.codec.json import to_json
from spanblame_otlp.records import Origin, Record, Signal, join
from tests.benchmarks import pages
from tests.benchmarks.throughput import ROUND, Discarding, chosen, family, peak_megabytes, running, wait_until_judged
from tests.interop.traffic import renamed
from tests.support.runs import Run, outage
from tests.support.sink import eventually

DOMAINS = Path(__file__).parents[1] / "fixtures" / "domains"
SPANBLAME = str(Path(sys.executable).with_name("spanblame"))
TRACE_ID = re.compile(rb'("trace(?:Id|_id)": ?")....')
PROTOBUF, JSON = "application/x-protobuf", "application/json"
SPANS_EACH_WAY = 2048


def by_grpc(daemon, request, compression=None):
    options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
    with grpc.insecure_channel(f"127.0.0.1:{daemon.grpc_port}", options, compression) as channel:
        call = channel.unary_unary(f"/{SERVICES[Signal.TRACES]}/Export").future(request)
        assert call.code() in (grpc.StatusCode.OK, grpc.StatusCode.UNAVAILABLE), call.details()
        return call.code() is grpc.StatusCode.OK


def by_http(daemon, body, kind=PROTOBUF, encoding="identity"):
    answer = daemon.http.post("/v1/traces", content=body, headers={"content-type": kind, "content-encoding": encoding})
    assert answer.status_code in (200, 503), answer.text
    return answer.is_success


def as_json(request):
    return json.dumps(to_json(Signal.TRACES, request)).encode()


def zipped(request):
    return gzip.compress(request, 1)


def daemon():
    """The daemon's own process. Its workers' time does not depend on the way in."""
    records = load_records(sorted(DOMAINS.glob("*/traces.*")))[:SPANS_EACH_WAY]
    producer = Producer({"test.mock.num.brokers": 1, "message.max.bytes": 2**23, "log_level": 3})
    [broker] = producer.list_topics("otlp_spans").brokers.values()
    producer.list_topics("otlp_logs")

    def by_kafka(_, request):
        producer.produce("otlp_spans", request, os.urandom(16).hex())

    ways = {
        "gRPC": (bytes, lambda daemon, request: daemon.export(request)),
        "HTTP": (bytes, by_http),
        "HTTP, gzip": (zipped, partial(by_http, encoding="gzip")),
        "HTTP, JSON": (as_json, partial(by_http, kind=JSON)),
        "Kafka": (bytes, by_kafka),
    }
    with running(kafka__brokers=[f"{broker.host}:{broker.port}"]) as served:
        served.wait_for_metric("kafka_partitions", 8)

        def microseconds(encode, send, size):
            prefix, spans = os.urandom(4), served.metric("spans_exported_total") + len(records)
            fresh = [renamed(record, prefix + record.trace_id[4:]) for record in records]
            requests = [encode(join(fresh[at : at + size])) for at in range(0, len(fresh), size)]
            before = sum(psutil.Process(served.process.pid).cpu_times()[:2])
            for request in requests:
                send(served, request)
            producer.flush()
            eventually(lambda: time.sleep(0.5) or served.metric("spans_exported_total") >= spans)
            wait_until_judged(served)
            return 1e6 * (sum(psutil.Process(served.process.pid).cpu_times()[:2]) - before) / len(records)

        microseconds(*ways["gRPC"], 512)
        for name, way in ways.items():
            yield (
                name,
                "; ".join(f"{microseconds(*way, size):.0f} µs a span in requests of {size}" for size in (8, 512)),
            )


def memory():
    """Each sender has a connection of its own, and tries again until its request is accepted."""
    ways = {
        "gRPC": (bytes, by_grpc),
        "gRPC, gzip": (bytes, partial(by_grpc, compression=grpc.Compression.Gzip)),
        "HTTP": (bytes, by_http),
        "HTTP, gzip": (zipped, partial(by_http, encoding="gzip")),
    }

    def request_of(mebibytes):
        spans = (
            Span(trace_id=ROUND + os.urandom(10), span_id=b"one span", name="x" * 2**14) for _ in range(mebibytes * 64)
        )
        return join(Record(Signal.TRACES, Origin(b"", b""), span.SerializeToString()) for span in spans)

    def deliver(served, encode, send, request):
        body = encode(request.replace(ROUND, os.urandom(len(ROUND))))
        while True:
            with contextlib.suppress(httpx.TransportError):
                if send(served, body):
                    return
            time.sleep(1)

    for name, way in ways.items():
        with running() as served, ThreadPoolExecutor(16) as senders:
            peaks = [f"{peak_megabytes(served)} MB idle"]
            for count, mebibytes in ((16, 16), (4, 60)):
                list(senders.map(partial(deliver, served, *way), [request_of(mebibytes)] * count))
                peaks.append(f"{peak_megabytes(served)} after {count} of {mebibytes} MiB")
        yield name, "; ".join(peaks)


def cost_of(*command):
    started, peak = time.perf_counter(), 0
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        with contextlib.suppress(psutil.Error):
            peak = max(peak, sum(member.memory_info().rss for member in family(process)))
        time.sleep(min(0.2, (time.perf_counter() - started) / 20))
    _, process.returncode, usage = ended
    assert not process.returncode, command
    return f"{time.perf_counter() - started:.2f} s, {usage.ru_utime + usage.ru_stime:.2f} CPU-s, {peak >> 20} MB"


def labelled_folder(folder, copies, source):
    folder.mkdir()
    for name, read in (("traces.jsonl.gz", gzip.decompress), ("labels.jsonl", bytes)):
        text = b"".join(read(path.read_bytes()) for path in sorted(DOMAINS.glob(f"{source}/{name}")))
        with (folder / name.removesuffix(".gz")).open("wb") as file:
            file.writelines(TRACE_ID.sub(b"\\g<1>%04x" % copy, text) for copy in range(1, copies + 1))
    return folder / "traces.jsonl"


def commands():
    yield "--help", cost_of(SPANBLAME, "--help")
    with tempfile.TemporaryDirectory() as scratch, Discarding() as sink:
        (small := Path(scratch, "run.json")).write_bytes(as_json(outage().request()))
        yield "diagnose, one run", cost_of(SPANBLAME, "diagnose", small)
        for copies in (1, 10):
            file = labelled_folder(Path(scratch, str(copies)), copies, "[lp]*-en")
            for name, *arguments in (
                ("diagnose", file),
                ("diagnose --format json", file),
                ("inspect", file),
                ("inspect --format json", file),
                ("doctor", file),
                ("eval", file.parent),
                ("dataset", file, "--output", file.parent / "out"),
                ("send", file, "--to", sink.url),
            ):
                yield f"{name}, {file.stat().st_size >> 20} MiB", cost_of(SPANBLAME, *name.split(), *arguments)


def long_run(calls, result_bytes):
    """It has a failing score, so that every detector runs."""
    run, chance = Run(), random.Random(0)
    words = ["ferry", "leaves", "pier", "calm", "sea", "ticket", "deck", "harbour"]
    for number in range(calls):
        arguments = {"sailing": f"S-{number}"}
        asked = [{"role": "assistant", "parts": [{"type": "tool_call", "name": "look_up", "arguments": arguments}]}]
        run.span("chat", operation__name="chat", output__messages=asked)
        notes = " ".join(f"{chance.choice(words)} {chance.randrange(10**5)}" for _ in range(result_bytes // 12))
        result = {"tool__call__arguments": arguments, "tool__call__result": {"notes": notes}}
        run.span("execute_tool look_up", operation__name="execute_tool", tool__name="look_up", **result)
    run.reply("Sailing S-1 leaves at 09:40, and costs 12.50.")
    return run.score(0)


def cpu_milliseconds(function, *arguments):
    started = time.process_time()
    function(*arguments)
    return 1000 * (time.process_time() - started)


def library():
    yield (
        "first call, with imports",
        cost_of(
            sys.executable, "-c", "import spanblame, sys; spanblame.diagnose(sys.argv[1])", as_json(outage().request())
        ),
    )
    traces = [trace for path in sorted(DOMAINS.glob("*/traces.*")) for trace in spanblame.load(path)[:10]]
    yield "later calls", f"{statistics.median(cpu_milliseconds(spanblame.diagnose, trace) for trace in traces):.1f} ms"
    for calls, size in [(500, 100), (5000, 100), (4, 10**5), (4, 10**6)]:
        spent = cpu_milliseconds(spanblame.diagnose, long_run(calls, size).request())
        yield f"{calls:,} results of {size:,} bytes", f"{spent:,.0f} ms"


def mcp():
    async def calls(folder):
        started, rows = time.perf_counter(), []
        async with Client(StdioServerParameters(command=SPANBLAME, args=["mcp", "--data-dir", folder])) as client:

            async def milliseconds(tool, **arguments):
                began = time.perf_counter()
                assert not (await client.call_tool(tool, arguments)).is_error
                return 1000 * (time.perf_counter() - began)

            rows.append(("start", f"{time.perf_counter() - started:.2f} s"))
            runs = {"": outage(), ", 1,000 spans": long_run(500, 100)}
            for tool, name, arguments in [
                *(("diagnose_trace", name, {"trace": as_json(run.request()).decode()}) for name, run in runs.items()),
                ("list_incidents", "", {}),
            ]:
                first, *later = [await milliseconds(tool, **arguments) for _ in range(4)]
                rows.append((tool + name, f"{first:.0f} ms, and then {statistics.median(later):.0f} ms"))
        return rows

    with tempfile.TemporaryDirectory() as folder:
        with Ledger(Path(folder, "ledger.sqlite")) as ledger:
            pages.fill(ledger, 5000)
        yield from asyncio.run(calls(folder))


def web():
    for diagnoses in (3000, 30_000):
        with tempfile.TemporaryDirectory() as folder, Ledger(Path(folder, "ledger.sqlite")) as ledger:
            pages.fill(ledger, diagnoses)
            slowest, path = max((max(times.values()), path) for path, times in pages.measure(ledger, ["30d"]))
            yield f"{diagnoses:,} diagnoses", f"{slowest:.0f} ms at most, for {path[:24]}"


SECTIONS = {section.__name__: section for section in (daemon, memory, commands, library, mcp, web)}


def main():
    for name in chosen(SECTIONS, "section", __doc__):
        for what, figures in SECTIONS[name]():
            print(f"{name:9} {what:34} {figures}", flush=True)


if __name__ == "__main__":
    main()
