import asyncio
import gzip
import json
import socket
import zlib

import cramjam
import grpc
import httpx
import pytest
from google.rpc.status_pb2 import Status
from grpc_health.v1 import health_pb2, health_pb2_grpc
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as SdkGrpcExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter as SdkHttpExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.proto.trace.v1.trace_pb2 import Span
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from spanblame_otlp.codec.grpc import SERVICES, retry_hint
from spanblame_otlp.codec.json import to_json
from spanblame_otlp.receivers import base
from spanblame_otlp.receivers.base import MAX_REQUEST_BYTES, ListenError
from spanblame_otlp.receivers.grpc import GrpcReceiver
from spanblame_otlp.receivers.http import JSON, PROTOBUF, HttpReceiver
from spanblame_otlp.records import OverloadedError, Signal, join
from tests.otlp.wire import REQUESTS, FakePipeline, receiving, spans

pytestmark = pytest.mark.anyio
ONE_SPAN = spans("plan").SerializeToString()


async def post(port, body, content_type=PROTOBUF, signal=Signal.TRACES, encoding=""):
    headers = {"content-type": content_type, "content-encoding": encoding}
    async with httpx.AsyncClient(verify=False, trust_env=False, timeout=60) as client:
        return await client.post(f"http://127.0.0.1:{port}/v1/{signal}", content=body, headers=headers)


async def call(port, body, signal=Signal.TRACES, compression=None):
    async with grpc.aio.insecure_channel(f"127.0.0.1:{port}", compression=compression) as channel:
        return await channel.unary_unary(f"/{SERVICES[signal]}/Export")(body)


@pytest.mark.parametrize("signal", Signal)
async def test_every_encoding_gives_the_same_records(signal):
    binary = REQUESTS[signal].SerializeToString()
    text = json.dumps(to_json(signal, binary)).encode()
    async with receiving(HttpReceiver) as (port, by_http), receiving(GrpcReceiver) as (grpc_port, by_grpc):
        await call(grpc_port, binary, signal, grpc.Compression.Gzip)
        assert type(REQUESTS[signal]).FromString(join(by_grpc.records)) == REQUESTS[signal]
        for body, content_type, encoding in [
            (binary, PROTOBUF, ""),
            (gzip.compress(binary[:9]) + gzip.compress(binary[9:]), PROTOBUF, "gzip"),
            (zlib.compress(binary), PROTOBUF, "deflate"),
            (bytes(cramjam.zstd.compress(binary)), PROTOBUF, "zstd"),
            (bytes(cramjam.lz4.compress(binary)), PROTOBUF, "lz4"),
            (bytes(cramjam.snappy.compress_raw(binary)), PROTOBUF, "snappy"),
            (bytes(cramjam.snappy.compress(binary)), PROTOBUF, "snappy"),
            (bytes(cramjam.snappy.compress(binary)), PROTOBUF, "x-snappy-framed"),
            (gzip.compress(text), "application/json; charset=utf-8", "gzip"),
        ]:
            by_http.records.clear()
            assert (await post(port, body, content_type, signal, encoding)).status_code == 200
            assert type(REQUESTS[signal]).FromString(join(by_http.records)) == REQUESTS[signal]


@pytest.mark.parametrize(
    ("receiver", "exporter", "path"),
    [(GrpcReceiver, SdkGrpcExporter, ""), (HttpReceiver, SdkHttpExporter, "/v1/traces")],
)
async def test_the_real_sdk_can_export(receiver, exporter, path):
    def export(port):
        provider = TracerProvider()
        provider.add_span_processor(SimpleSpanProcessor(exporter(f"http://127.0.0.1:{port}{path}")))
        provider.get_tracer("tests").start_span("plan").end()
        provider.shutdown()

    async with receiving(receiver) as (port, pipeline):
        await asyncio.to_thread(export, port)
    assert [Span.FromString(record.payload).name for record in pipeline.records] == ["plan"]


async def test_one_bad_span_does_not_cost_its_batch():
    request = spans("good", "bad")
    request.resource_spans[0].scope_spans[0].spans[1].trace_id = b"short"
    document = to_json(Signal.TRACES, spans("good", "bad").SerializeToString())
    document["resourceSpans"][0]["scopeSpans"][0]["spans"][1]["spanId"] = "not hex"
    async with receiving(HttpReceiver) as (port, by_http), receiving(GrpcReceiver) as (grpc_port, by_grpc):
        answer = ExportTraceServiceResponse.FromString(await call(grpc_port, request.SerializeToString()))
        assert answer.partial_success.rejected_spans == 1
        assert (await post(port, json.dumps(document), JSON)).json()["partialSuccess"]["rejectedSpans"] == "1"
    assert len(by_http.records) == len(by_grpc.records) == 1


@pytest.mark.parametrize(
    ("body", "content_type", "encoding", "status", "words"),
    [
        (b"{nope", JSON, "", 400, "not JSON"),
        (b'{"resourceSpans": 3}', JSON, "", 400, "resourceSpans"),
        (b"[" * 200_000, JSON, "", 400, "nests too deep"),
        (gzip.compress(b"{}", mtime=0)[:-6], JSON, "gzip", 400, "cut short"),
        (b"{}", JSON, "br", 415, "gzip"),
        (b"{}", "text/plain", "", 415, "Content-Type"),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_a_bad_http_request_is_told_why(body, content_type, encoding, status, words):
    async with receiving(HttpReceiver) as (port, pipeline):
        answer = await post(port, body, content_type, encoding=encoding)
    assert answer.status_code == status
    assert words in answer.json()["message"]
    assert len(pipeline.refusals) == 1


async def test_a_wrong_path_gets_a_status_that_names_the_right_ones():
    async with receiving(HttpReceiver) as (port, _):
        answer = await post(port, ONE_SPAN, signal="trace")
    assert answer.status_code == 404
    assert "/v1/traces" in Status.FromString(answer.content).message


async def test_undecodable_protobuf_is_a_permanent_error():
    async with receiving(HttpReceiver) as (port, _), receiving(GrpcReceiver) as (grpc_port, _):
        answer = await post(port, b"\xff\xff")
        with pytest.raises(grpc.aio.AioRpcError) as raised:
            await call(grpc_port, b"\xff\xff")
    assert answer.status_code == 400
    assert "not an OTLP traces request" in Status.FromString(answer.content).message
    assert raised.value.code() is grpc.StatusCode.INVALID_ARGUMENT


async def test_the_size_limit_holds_after_inflating():
    bomb = bytes(MAX_REQUEST_BYTES + 1)
    async with receiving(HttpReceiver) as (port, _), receiving(GrpcReceiver) as (grpc_port, _):
        for encoding, compress in {"zstd": cramjam.zstd.compress, "snappy": cramjam.snappy.compress_raw}.items():
            assert (await post(port, bytes(compress(bomb)), encoding=encoding)).status_code == 413
        with pytest.raises(grpc.aio.AioRpcError) as raised:
            await call(grpc_port, bomb, compression=grpc.Compression.Gzip)
        assert raised.value.code() is grpc.StatusCode.RESOURCE_EXHAUSTED
        assert await call(grpc_port, spans("x" * 5 * 2**20).SerializeToString()) == b""


@pytest.mark.parametrize("fault", [OverloadedError("full"), KeyError("a fault of ours")])
async def test_what_cannot_be_kept_is_refused_with_a_retry_hint(fault):
    async with receiving(HttpReceiver) as (port, by_http), receiving(GrpcReceiver) as (grpc_port, by_grpc):
        by_http.fault = by_grpc.fault = fault
        answer = await post(port, ONE_SPAN)
        with pytest.raises(grpc.aio.AioRpcError) as raised:
            await call(grpc_port, ONE_SPAN)
    assert (answer.status_code, answer.headers["retry-after"]) == (503, "1")
    assert raised.value.code() is grpc.StatusCode.UNAVAILABLE
    assert retry_hint(raised.value.trailing_metadata()) == 1


async def test_grpc_health_says_serving():
    async with receiving(GrpcReceiver) as (port, _), grpc.aio.insecure_channel(f"127.0.0.1:{port}") as channel:
        answer = await health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
    assert answer.status == health_pb2.HealthCheckResponse.SERVING


@pytest.mark.parametrize("receiver", [GrpcReceiver, HttpReceiver])
async def test_a_busy_port_says_what_to_change(receiver):
    with socket.create_server(("127.0.0.1", 0)) as holder, pytest.raises(ListenError, match="already in use"):
        await receiver(f"127.0.0.1:{holder.getsockname()[1]}", FakePipeline().accept, base.RequestLimiter()).start()


async def test_grpc_requests_of_unknown_size_are_read_one_at_a_time_unless_one_stalls(monkeypatch):
    monkeypatch.setattr(base, "RESERVE_SECONDS", 60)
    limiter, entered = base.RequestLimiter(), []

    async def enter(name, expected, arrived):
        async with limiter.turn(expected, whole=True) as hold:
            entered.append(name)
            await arrived.wait()
            hold(100)
            await asyncio.Event().wait()

    sizes = {"first": MAX_REQUEST_BYTES, "second": MAX_REQUEST_BYTES, "small": 100, "third": MAX_REQUEST_BYTES}
    arrived = {name: asyncio.Event() for name in sizes}
    tasks = [asyncio.create_task(enter(name, size, arrived[name])) for name, size in sizes.items()]
    await asyncio.sleep(0.01)
    assert entered == ["first", "small"]
    monkeypatch.setattr(base, "RESERVE_SECONDS", 0)
    arrived["first"].set()
    while len(entered) < len(sizes):
        await asyncio.sleep(0.01)
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    assert entered[2:] == ["second", "third"]


async def test_large_http_requests_wait_for_room_and_are_not_refused(monkeypatch):
    monkeypatch.setattr(base, "MAX_BYTES_IN_FLIGHT", 3 * 2**20)
    monkeypatch.setattr(base, "RESERVE_SECONDS", 60)
    monkeypatch.setattr(base, "TURN_SECONDS", 60)
    body = spans("x" * 2 * 2**20).SerializeToString()
    async with receiving(HttpReceiver) as (port, _):
        answers = await asyncio.gather(*(post(port, body) for _ in range(4)))
    assert [answer.status_code for answer in answers] == [200] * 4


async def test_a_body_is_not_inflated_past_the_bytes_that_may_be_in_flight(monkeypatch):
    monkeypatch.setattr(base, "MAX_BYTES_IN_FLIGHT", 2**20)
    small, large = (gzip.compress(spans("x" * size).SerializeToString()) for size in (2**17, 2**21))
    async with receiving(HttpReceiver) as (port, _):
        assert [(await post(port, body, encoding="gzip")).status_code for body in (large, small)] == [503, 200]


async def test_a_very_large_grpc_request_ends_the_reads_that_it_overtook(monkeypatch):
    monkeypatch.setattr(base, "RESERVE_SECONDS", 0)
    async with receiving(GrpcReceiver) as (port, _), grpc.aio.insecure_channel(f"127.0.0.1:{port}") as channel:
        stalled = channel.stream_unary(f"/{SERVICES[Signal.TRACES]}/Export")()
        await stalled.wait_for_connection()
        assert await call(port, ONE_SPAN) == b""
        assert not stalled.done()
        [read] = (task for task in asyncio.all_tasks() if task.get_coro().__qualname__ == "_ServicerContext.read")
        assert await call(port, spans("x" * 41 * 2**20).SerializeToString()) == b""
        assert await stalled.code() is grpc.StatusCode.UNAVAILABLE
        assert retry_hint(await stalled.trailing_metadata()) == 1
        # A read that is cancelled would leak its message.
        assert await asyncio.wait([read], timeout=30) == ({read}, set()) and not read.cancelled()


@pytest.mark.parametrize(("patience", "order"), [(60, ["large", "small"]), (0, ["small", "large"])])
async def test_a_request_that_has_waited_is_overtaken_only_if_another_has_stalled(monkeypatch, patience, order):
    monkeypatch.setattr(base, "RESERVE_SECONDS", patience)
    monkeypatch.setattr(base, "OVERTAKE_SECONDS", 0)
    monkeypatch.setattr(base, "TURN_SECONDS", 60)
    limiter, entered = base.RequestLimiter(), []

    async def enter(name, expected):
        async with limiter.turn(expected):
            entered.append(name)

    async with limiter.turn(0) as hold:
        hold(base.MAX_BYTES_IN_FLIGHT // 2)
        tasks = []
        for name, expected in ("large", MAX_REQUEST_BYTES), ("small", 100):
            tasks.append(asyncio.create_task(enter(name, expected)))
            for _ in range(20):
                await asyncio.sleep(0)
    await asyncio.gather(*tasks)
    assert entered == order
