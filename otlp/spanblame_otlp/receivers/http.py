"""Receives OTLP/HTTP, as binary protobuf or JSON."""

import asyncio
import json
from collections.abc import Sequence
from functools import partial
from typing import Any

from google.rpc import code_pb2
from google.rpc.status_pb2 import Status
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route
from starlette.types import Receive, Scope, Send

from spanblame_otlp.codec.json import from_json_text
from spanblame_otlp.codec.responses import binary_response, json_response
from spanblame_otlp.receivers.auth import OPEN, ServerAuth
from spanblame_otlp.receivers.base import RETRY_SECONDS, Accept, OnRefused, Reason, Refusal, RequestLimiter
from spanblame_otlp.receivers.http_body import expected_size, read_body
from spanblame_otlp.receivers.http_server import HttpServer
from spanblame_otlp.records import Signal

JSON, PROTOBUF = "application/json", "application/x-protobuf"
SIGNALS = {f"/v1/{signal}": signal for signal in Signal}
# Up to here, decoding JSON takes a few milliseconds, and need not queue behind a large request.
INLINE_JSON_BYTES = 64 * 2**10
ANSWERS: dict[Reason, tuple[int, int, dict[str, str]]] = {
    Reason.UNDECODABLE: (400, code_pb2.INVALID_ARGUMENT, {}),
    Reason.INCOMPLETE: (400, code_pb2.INVALID_ARGUMENT, {}),
    Reason.UNAUTHENTICATED: (401, code_pb2.UNAUTHENTICATED, {"WWW-Authenticate": "Bearer"}),
    Reason.TOO_LARGE: (413, code_pb2.RESOURCE_EXHAUSTED, {}),
    Reason.UNSUPPORTED: (415, code_pb2.INVALID_ARGUMENT, {}),
    Reason.OVERLOADED: (503, code_pb2.UNAVAILABLE, {"Retry-After": str(RETRY_SECONDS)}),
}


class HttpReceiver(HttpServer):
    def __init__(
        self,
        address: str,
        accept: Accept,
        limiter: RequestLimiter,
        *,
        auth: ServerAuth = OPEN,
        on_refused: OnRefused = lambda *_: None,
        routes: Sequence[BaseRoute] = (),
    ) -> None:
        exports = [Route(path, partial(self._export, signal), methods=["POST"]) for path, signal in SIGNALS.items()]
        router = Starlette(routes=[*exports, *routes], exception_handlers={404: _misdirected, 405: _misdirected})

        async def app(scope: Scope, receive: Receive, send: Send) -> None:
            await (self._unauthenticated(Request(scope)) or router)(scope, receive, send)

        super().__init__(address, app, auth=auth)
        self._accept = accept
        self._on_refused = on_refused
        self._limiter = limiter
        # Parsed JSON is many times the size of its text, so only one large document is parsed at a time.
        self._decoding = asyncio.Lock()

    def _unauthenticated(self, request: Request) -> Response | None:
        try:
            self._auth.check(request.headers.get("authorization", ""))
        except Refusal as refusal:
            return self._refuse(request, refusal)
        return None

    async def _export(self, signal: Signal, request: Request) -> Response:
        media_type = _media_type(request)
        try:
            if media_type not in (JSON, PROTOBUF):
                raise Refusal(Reason.UNSUPPORTED, f"set Content-Type to {PROTOBUF} or {JSON}")
            async with self._limiter.turn(expected_size(request)) as hold:
                body = await read_body(request, hold)
                if media_type == JSON:
                    body = await self._decode(signal, body)
                rejected = await self._accept(signal, body)
        except Refusal as refusal:
            return self._refuse(request, refusal)
        answer = json_response(signal, rejected) if media_type == JSON else binary_response(rejected)
        return Response(answer, media_type=media_type)

    async def _decode(self, signal: Signal, body: bytes) -> bytes:
        if len(body) <= INLINE_JSON_BYTES:
            return from_json_text(signal, body)
        async with self._decoding:
            return await asyncio.to_thread(from_json_text, signal, body)

    def _refuse(self, request: Request, refusal: Refusal) -> Response:
        if signal := SIGNALS.get(request.scope["path"]):
            self._on_refused(signal, refusal.reason)
        return _failure(request, str(refusal), *ANSWERS[refusal.reason])


async def _misdirected(request: Request, error: Any) -> Response:
    message = f"OTLP is posted to {', '.join(SIGNALS)}"
    return _failure(request, message, error.status_code, code_pb2.UNIMPLEMENTED, error.headers)


def _failure(request: Request, message: str, status: int, code: int, headers: dict[str, str]) -> Response:
    """OTLP wants a Status, in the request's own encoding, as the body of every error."""
    if _media_type(request) == PROTOBUF:
        return Response(Status(code=code, message=message).SerializeToString(), status, headers, PROTOBUF)
    return Response(json.dumps({"code": code, "message": message}), status, headers, JSON)


def _media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()
