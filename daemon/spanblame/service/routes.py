"""The daemon's own HTTP routes: metrics and health on the web port, and scores beside OTLP/HTTP."""

import asyncio
from collections.abc import Awaitable, Callable

from prometheus_client import CollectorRegistry
from prometheus_client.exposition import choose_encoder
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import BaseRoute, Route

from spanblame.scoring import parse_posted
from spanblame.trace import InputError, Score
from spanblame_otlp.receivers.base import RETRY_SECONDS, Reason, Refusal
from spanblame_otlp.receivers.http_body import read_body
from spanblame_otlp.records import OverloadedError

MAX_SCORE_BYTES = 64 * 2**10
"""A posted score: it is refused."""


def status_routes(registry: CollectorRegistry, is_ready: Callable[[], bool]) -> list[BaseRoute]:
    async def metrics(request: Request) -> Response:
        # Only OpenMetrics carries exemplars, and Prometheus asks for it.
        encode, content_type = choose_encoder(request.headers.get("accept", ""))
        return Response(await asyncio.to_thread(encode, registry), headers={"Content-Type": content_type})

    async def healthy(_: Request) -> Response:
        return PlainTextResponse("healthy\n")

    async def ready(_: Request) -> Response:
        return PlainTextResponse("ready\n") if is_ready() else PlainTextResponse("not ready\n", 503)

    return [Route("/metrics", metrics), Route("/-/healthy", healthy), Route("/-/ready", ready)]


def score_route(keep: Callable[[Score], Awaitable[None]]) -> BaseRoute:
    async def post(request: Request) -> Response:
        try:
            await keep(parse_posted(await read_body(request, limit=MAX_SCORE_BYTES)))
        except (InputError, Refusal) as error:
            too_large = isinstance(error, Refusal) and error.reason is Reason.TOO_LARGE
            return JSONResponse({"message": str(error)}, 413 if too_large else 400)
        except (OverloadedError, TimeoutError) as error:
            return JSONResponse({"message": str(error)}, 503, {"Retry-After": str(RETRY_SECONDS)})
        return JSONResponse({}, 202)

    return Route("/v1/scores", post, methods=["POST"])
