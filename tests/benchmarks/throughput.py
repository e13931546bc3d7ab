"""Measures a real daemon under load: `python -m tests.benchmarks.throughput [WORKLOAD...]`.

The daemon is a process of its own, with its spool in the temporary folder, and exports to a sink on loopback.
"""

import argparse
import collections
import contextlib
import itertools
import json
import statistics
import tempfile
import time
from pathlib import Path

import psutil
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from spanblame.formats import load_records
from spanblame_otlp.records import Signal, join
from tests.support.daemon import InProcess
from tests.support.sink import Sink, eventually

FIXTURES = Path(__file__).parents[1] / "fixtures" / "frameworks"
BATCH_SPANS = 512
# Stands for the round in a trace id, so that a replayed trace is a new one.
ROUND = b"\xfe\xfd\xfc\xfb\xfa\xf9"
PATIENCE_SECONDS = 900


class Discarding(Sink):
    def __init__(self, port=0):
        super().__init__(port)
        self.requests = {signal: collections.deque(maxlen=0) for signal in Signal}


@contextlib.contextmanager
def running(**settings):
    settings |= {"diagnosis__workers": None, "assembly__quiet": "1s", "assembly__idle": "2s"}
    with (
        tempfile.TemporaryDirectory() as folder,
        Discarding() as sink,
        InProcess(folder, [sink], **settings) as daemon,
    ):
        yield daemon


def wait_for(daemon, name, count):
    """Asks seldom, since answering costs the daemon processor time."""
    eventually(lambda: time.sleep(0.5) or daemon.metric(name) >= count, PATIENCE_SECONDS)


def family(process):
    """The process and its workers."""
    return [top := psutil.Process(process.pid), *top.children(recursive=True)]


def cpu_seconds(daemon):
    """Workers that have ended count too, as their parent's children."""
    return sum(sum(member.cpu_times()[:4]) for member in family(daemon.process))


def peak_megabytes(daemon):
    statuses = [Path(f"/proc/{member.pid}/status").read_text() for member in family(daemon.process)]
    return sum(int(status.partition("VmHWM:")[2].split()[0]) for status in statuses if "VmHWM:" in status) // 1024


def wait_until_judged(daemon):
    """When diagnosis is behind, spans leave before their verdict."""
    eventually(lambda: not daemon.metric("open_traces") or time.sleep(0.5), PATIENCE_SECONDS)


def fixture_spans(scored):
    """The spans of each framework that needs no log records. If scored, one trace in ten has a low score."""
    files = [str(path) for path in sorted(FIXTURES.glob("*/traces.jsonl.gz")) if not any(path.parent.glob("logs.*"))]
    records, roots = load_records(files), itertools.count(1)
    for record in records:
        span = Span.FromString(record.payload)
        span.trace_id = ROUND + span.trace_id[len(ROUND) :]
        if scored and not record.parent_id:
            event = span.events.add(name="gen_ai.evaluation.result")
            event.attributes.add(key="gen_ai.evaluation.score.value").value.double_value = (
                0.9 if next(roots) % 10 else 0.2
            )
        record.payload = span.SerializeToString()
    return records


def bare_reader(requests):
    """The yardstick, in spans a CPU-second: parse, make a dict of each span's attributes, and decode their JSON."""
    started, count = time.process_time(), 0
    for request in map(ExportTraceServiceRequest.FromString, requests):
        for span in (s for resource in request.resource_spans for scope in resource.scope_spans for s in scope.spans):
            count += 1
            fields = {a.key: getattr(a.value, a.value.WhichOneof("value") or "string_value") for a in span.attributes}
            for value in fields.values():
                if isinstance(value, str) and value.startswith(("{", "[")):
                    with contextlib.suppress(ValueError):
                        json.loads(value)
    return count / (time.process_time() - started)


def throughput(scored, total):
    records = fixture_spans(scored)
    requests = [join(records[at : at + BATCH_SPANS]) for at in range(0, len(records), BATCH_SPANS)]
    rounds = total // len(records)
    spans = rounds * len({(record.trace_id, record.span_id) for record in records})
    readings = [bare_reader(requests) for _ in range(5)]
    with running() as daemon:
        before = cpu_seconds(daemon)
        for number, request in itertools.product(range(1, rounds + 1), requests):
            daemon.export(request.replace(ROUND, number.to_bytes(len(ROUND))))
        wait_for(daemon, "spans_exported_total", spans)
        wait_until_judged(daemon)
        speed, peak = spans / (cpu_seconds(daemon) - before), peak_megabytes(daemon)
        assert not daemon.metric("diagnosis_errors_total")
    yardstick = statistics.median(readings + [bare_reader(requests) for _ in range(5)])
    return f"{speed:,.0f} spans a CPU-second, {speed / yardstick:.2f} of a bare reader's {yardstick:,.0f}; {peak} MB"


WORKLOADS = {
    "unscored": lambda: throughput(scored=False, total=20_000),
    "scored": lambda: throughput(scored=True, total=60_000),
}


def chosen(known, noun, description):
    """The names that the command line gives, or else all."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("names", nargs="*", metavar=noun.upper(), help=f"of {', '.join(known)}; all by default")
    names = parser.parse_args().names or known
    if unknown := set(names) - known.keys():
        parser.error(f"there is no {noun} {unknown.pop()}")
    return names


def main():
    for name in chosen(WORKLOADS, "workload", __doc__):
        print(f"{name:9} {WORKLOADS[name]()}", flush=True)


if __name__ == "__main__":
    main()
