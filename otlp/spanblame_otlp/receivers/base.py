"""What the gRPC and HTTP receivers share: their limits, their refusals and their sockets."""

import asyncio
import ctypes
import errno
import logging
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, asynccontextmanager, nullcontext, suppress
from enum import StrEnum

from spanblame_otlp.records import OverloadedError, Signal, UndecodableError

MAX_REQUEST_BYTES = 64 * 2**20
"""A request, also once it is decompressed: it is refused for good."""
MAX_BYTES_IN_FLIGHT = 80 * 2**20
"""The requests that the receivers hold: senders wait, or are told to retry."""
MAX_REQUESTS_IN_FLIGHT = 16
"""Requests that are read at a time: the others wait."""
# Senders give up after five to ten seconds, and a refusal serves them better than silence.
TURN_SECONDS = 4
"""A request's wait to be read: its sender is told to retry."""
READ_SECONDS = 30
"""The time for a request's body to arrive: its sender is told to retry."""
# After this, a sender that has stalled no longer keeps others out.
RESERVE_SECONDS = 2
# For this long, smaller requests may pass one that waits for room.
OVERTAKE_SECONDS = 0.5
TRIM_BYTES = 8 * 2**20
STOP_SECONDS = 5
# Python's exporters drop a batch at once if the hint would pass their deadline.
RETRY_SECONDS = 1

log = logging.getLogger(__name__)
# glibc keeps freed memory, and a large request's buffers would then come on top of the last one's.
_trim = getattr(ctypes.CDLL(None), "malloc_trim", lambda _: None)


class ListenError(Exception):
    """A server cannot start. The message is one line that says what to change."""


class Reason(StrEnum):
    UNAUTHENTICATED = "unauthenticated"
    UNDECODABLE = "undecodable"
    UNSUPPORTED = "unsupported"
    TOO_LARGE = "too_large"
    OVERLOADED = "overloaded"
    INCOMPLETE = "incomplete"


class Refusal(Exception):
    """Why a request was not accepted. Each receiver words it in its own protocol."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


# Takes a serialised protobuf request, and returns how many of its records were rejected.
Accept = Callable[[Signal, bytes], Awaitable[int]]
OnRefused = Callable[[Signal, str], None]


class RequestLimiter:
    """Bounds the requests and bytes that receivers hold. A request that waits for its turn is not yet read."""

    def __init__(self) -> None:
        self._turns = asyncio.Semaphore(MAX_REQUESTS_IN_FLIGHT)
        self._bytes = self._reserved = 0
        self._freed, self._gate = asyncio.Event(), asyncio.Lock()

    @asynccontextmanager
    async def turn(self, expected: int, *, whole: bool = False) -> AsyncIterator[Callable[[int], None]]:
        """Yields a function to call with each number of bytes read. Whatever goes wrong leaves as a Refusal.

        It first waits for room for the bytes that are `expected`. A request that is read `whole` comes in one call.
        """
        held = reserved = 0

        def unreserve(keep: int = 0) -> None:
            nonlocal reserved
            self._reserved, reserved = self._reserved - reserved + keep, keep
            self._freed.set()

        def hold(size: int) -> None:
            nonlocal held
            held += size
            self._bytes += size
            unreserve(0 if whole else min(reserved, max(0, expected - held)))
            if size > TRIM_BYTES:
                _trim(0)
            if self._bytes > MAX_BYTES_IN_FLIGHT:
                raise OverloadedError("too many bytes are in flight")

        with ExitStack() as undo:
            undo.callback(unreserve)
            try:
                async with asyncio.timeout(TURN_SECONDS):
                    await self._room_for(expected)
                    self._reserved, reserved = self._reserved + expected, expected
                    await self._turns.acquire()
            except TimeoutError:
                raise Refusal(Reason.OVERLOADED, "too many requests are in flight") from None
            undo.callback(asyncio.get_running_loop().call_later(RESERVE_SECONDS, unreserve).cancel)
            try:
                yield hold
            except Exception as error:
                raise _refusal_for(error) from None
            finally:
                self._bytes -= held
                self._turns.release()
                if held > TRIM_BYTES:
                    _trim(0)

    async def _room_for(self, size: int) -> None:
        """A long wait shuts the gate on newcomers for a while, or a stream of small requests would never leave room."""
        async with self._gate:
            pass
        for gate, seconds in ((nullcontext(), OVERTAKE_SECONDS), (self._gate, RESERVE_SECONDS), (nullcontext(), None)):
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds), gate:
                    while self._bytes + self._reserved + size > MAX_BYTES_IN_FLIGHT:
                        self._freed.clear()
                        await self._freed.wait()
                    return


def _refusal_for(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return Refusal(error.reason, str(error))
    if isinstance(error, UndecodableError):
        return Refusal(Reason.UNDECODABLE, str(error))
    if isinstance(error, OverloadedError):
        return Refusal(Reason.OVERLOADED, str(error) or "the receiver is full")
    if isinstance(error, TimeoutError):
        return Refusal(Reason.OVERLOADED, "the request took too long to arrive")
    # Senders drop a batch that gets an internal error, so a fault of ours must look retryable.
    log.error("A request could not be accepted.", exc_info=error)
    return Refusal(Reason.OVERLOADED, "the request could not be kept")


def listen(address: str) -> socket.socket:
    """A socket that listens on host:port."""
    host, _, port = address.rpartition(":")
    try:
        found = socket.getaddrinfo(host.strip("[]"), int(port), type=socket.SOCK_STREAM)
        # Of a name's addresses, IPv4 comes first.
        family, *_, where = min(found, key=lambda entry: entry[0])
        listener = socket.create_server(where, family=family, dualstack_ipv6=where[0] == "::")
    except OSError as error:
        cause, advice = _LISTEN_ADVICE.get(error.errno, ("it is no address of this machine", "choose another host"))
        raise ListenError(f"cannot listen on {address}: {cause}; {advice}") from error
    # Connections inherit this. Without it, each answer waits about 40 ms for a delayed acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


_LISTEN_ADVICE: dict[int | None, tuple[str, str]] = {
    errno.EADDRINUSE: ("the port is already in use", "stop the program that holds it, or choose another port"),
    errno.EACCES: ("permission was denied", "choose a port above 1023"),
}
