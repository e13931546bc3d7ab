"""Small OTLP requests, and a receiver's stand-in for the spool."""

from contextlib import asynccontextmanager

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from spanblame_otlp.receivers.base import RequestLimiter
from spanblame_otlp.records import Signal, split

TRACE_ID = bytes(range(1, 17))


def spans(*names):
    request = ExportTraceServiceRequest()
    by_resource = request.resource_spans.add()
    by_resource.resource.attributes.add(key="service.name").value.string_value = "desk"
    by_scope = by_resource.scope_spans.add(scope={"name": "tests"})
    for number, name in enumerate(names, 1):
        by_scope.spans.add(name=name, trace_id=TRACE_ID, span_id=number.to_bytes(8), start_time_unix_nano=2**60 + 1)
    return request


def logs(text):
    request = ExportLogsServiceRequest()
    record = request.resource_logs.add().scope_logs.add().log_records.add(trace_id=TRACE_ID, time_unix_nano=2**60)
    record.body.string_value = text
    return request


def metrics(name):
    request = ExportMetricsServiceRequest()
    request.resource_metrics.add().scope_metrics.add().metrics.add(name=name).gauge.data_points.add(as_int=7)
    return request


REQUESTS = {Signal.TRACES: spans("plan", "act"), Signal.LOGS: logs("hello"), Signal.METRICS: metrics("queue")}


class FakePipeline:
    """Accepts requests, or raises its `fault`."""

    def __init__(self):
        self.records, self.refusals, self.fault = [], [], None

    async def accept(self, signal, request):
        if self.fault:
            raise self.fault
        batch = split(signal, request)
        self.records += batch.records
        return batch.rejected


@asynccontextmanager
async def receiving(receiver_type, **options):
    pipeline = FakePipeline()
    receiver = receiver_type(
        "127.0.0.1:0",
        pipeline.accept,
        RequestLimiter(),
        on_refused=lambda _, reason: pipeline.refusals.append(reason),
        **options,
    )
    await receiver.start()
    try:
        yield receiver.port, pipeline
    finally:
        await receiver.stop()
