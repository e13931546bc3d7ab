"""Receives OTLP/gRPC as raw bytes, and answers gRPC health checks."""

import asyncio
from functools import partial
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from spanblame_otlp.codec.grpc import SERVICES, retry_trailers
from spanblame_otlp.codec.responses import binary_response
from spanblame_otlp.receivers import base
from spanblame_otlp.receivers.auth import OPEN, ServerAuth
from spanblame_otlp.receivers.base import Accept, ListenError, OnRefused, Reason, Refusal, RequestLimiter
from spanblame_otlp.records import Signal

CODES = {
    Reason.UNAUTHENTICATED: grpc.StatusCode.UNAUTHENTICATED,
    Reason.UNDECODABLE: grpc.StatusCode.INVALID_ARGUMENT,
    Reason.TOO_LARGE: grpc.StatusCode.RESOURCE_EXHAUSTED,
    Reason.OVERLOADED: grpc.StatusCode.UNAVAILABLE,
    Reason.INCOMPLETE: grpc.StatusCode.UNAVAILABLE,
}
PEERS_REMEMBERED = 10_000
OPTIONS = [
    ("grpc.max_receive_message_length", base.MAX_REQUEST_BYTES),
    # Otherwise a second daemon binds the same port without error, and takes half the spans.
    ("grpc.so_reuseport", 0),
    # Probing widens the flow-control window, until every waiting sender's request sits in our memory.
    ("grpc.http2.bdp_probe", 0),
]


class GrpcReceiver:
    def __init__(
        self,
        address: str,
        accept: Accept,
        limiter: RequestLimiter,
        *,
        auth: ServerAuth = OPEN,
        on_refused: OnRefused = lambda *_: None,
    ) -> None:
        self.port = 0
        self._address = address
        self._accept = accept
        self._auth = auth
        self._on_refused = on_refused
        self._limiter = limiter
        self._last_sizes: dict[str, int] = {}
        self._reads: set[asyncio.Timeout] = set()
        self._server: grpc.aio.Server | None = None

    async def start(self) -> None:
        # gRPC does not say why it cannot bind, so try the files and the address ourselves first.
        self._auth.tls_context()
        base.listen(self._address).close()
        server = grpc.aio.server(options=OPTIONS)
        self._health = health.aio.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(self._health, server)
        for signal, service in SERVICES.items():
            # On the wire a stream of one is a unary call, but this way we choose when the message is read.
            export: Any = grpc.stream_unary_rpc_method_handler(partial(self._export, signal))
            server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service, {"Export": export})])
            await self._health.set(service, health_pb2.HealthCheckResponse.SERVING)
        self.port = self._bind(server)
        await server.start()
        self._server = server

    async def stop(self) -> None:
        if self._server:
            await self._health.enter_graceful_shutdown()
            await self._server.stop(base.STOP_SECONDS)
            self._server = None

    def _bind(self, server: grpc.aio.Server) -> int:
        cert, key, client_ca = self._auth.cert_file, self._auth.key_file, self._auth.client_ca_file
        try:
            if not cert:
                return server.add_insecure_port(self._address)
            credentials = grpc.ssl_server_credentials(
                [((key or cert).read_bytes(), cert.read_bytes())],
                root_certificates=client_ca.read_bytes() if client_ca else None,
                require_client_auth=bool(client_ca),
            )
            return server.add_secure_port(self._address, credentials)
        except RuntimeError as error:
            raise ListenError(f"cannot listen on {self._address} for gRPC; choose another address") from error

    async def _export(self, signal: Signal, _: object, context: Any) -> bytes:
        try:
            self._auth.check(dict(context.invocation_metadata()).get("authorization", ""))
            # gRPC gives a message's size only once all of it is in memory, so the sender's last one stands in. While
            # that is taken out, its other requests count as the largest.
            peer = context.peer()
            async with self._limiter.turn(self._last_sizes.pop(peer, base.MAX_REQUEST_BYTES), whole=True) as hold:
                request = await self._read(context)
                hold(len(request))
                if len(self._last_sizes) >= PEERS_REMEMBERED:
                    self._last_sizes.clear()
                self._last_sizes[peer] = len(request)
                return binary_response(await self._accept(signal, request))
        except Refusal as refusal:
            reason, message = refusal.reason, str(refusal)
        self._on_refused(signal, reason)
        if reason is Reason.OVERLOADED:
            context.set_trailing_metadata(retry_trailers(base.RETRY_SECONDS, message))
        context.set_code(CODES[reason])
        context.set_details(message)
        return b""

    async def _read(self, context: Any) -> bytes:
        # gRPC never frees a message whose read was cancelled, so the read runs on until the call ends.
        read = asyncio.create_task(context.read())
        read.add_done_callback(lambda done: done.cancelled() or done.exception())
        async with asyncio.timeout(base.READ_SECONDS) as deadline:
            self._reads.add(deadline)
            try:
                request = await asyncio.shield(read)
            finally:
                self._reads.discard(deadline)
        if not isinstance(request, bytes):
            # gRPC has already ended the call, and does not tell us which of these it was.
            raise Refusal(Reason.INCOMPLETE, "the request was too large, badly compressed or abandoned")
        # Others that are on their way may be as large, and gRPC takes three times a message's size to hand it over.
        for other in self._reads if len(request) > base.MAX_BYTES_IN_FLIGHT // 2 else ():
            if not other.expired():
                other.reschedule(0)
        return request
