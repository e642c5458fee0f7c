"""The HTTP server: its port, and its limits on connections."""

import asyncio
import socket
from typing import Any

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.h11_impl import H11Protocol

from adv_mask_mt.errors import InputError

CLIENT_SECONDS = 20  # to take the last answer and send a whole request
MAX_CONNECTIONS = 512
GRACE_SECONDS = 10  # for the requests in progress, after Ctrl-C or SIGTERM


def listen(host: str, port: int) -> socket.socket:
    """Port 0 takes any free port."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError, TypeError) as error:  # the last two, for what cannot be a port or a host
        raise InputError(f"cannot listen on --host {host} and --port {port}: {error}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer's body waits 40 ms for an ACK
    return listener


def make_server(app: FastAPI) -> uvicorn.Server:
    config = uvicorn.Config(app, http=LimitedConnection, ws="none", lifespan="off", log_config=None, access_log=False)
    config.timeout_graceful_shutdown = GRACE_SECONDS
    return uvicorn.Server(config)


class LimitedConnection(H11Protocol):
    """uvicorn alone waits for ever on a client that stops in the middle of a request.

    The deadline does not move as bytes arrive, so a slow drip gains nothing. Translating may take any time.
    """

    _deadline: asyncio.TimerHandle

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._start_clock()
        if len(self.connections) > MAX_CONNECTIONS:
            # Drop the connection that has stalled longest, so that stalled ones keep nobody out. It may be this one.
            ours = (each for each in self.connections if isinstance(each, LimitedConnection))
            min((each for each in ours if each._waits_for_client), key=lambda each: each._deadline.when())._drop()

    def on_response_complete(self) -> None:
        self._deadline.cancel()
        self._start_clock()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._deadline.cancel()
        super().connection_lost(exc)

    @property
    def _waits_for_client(self) -> bool:
        cycle = self.cycle
        return cycle is None or cycle.more_body or cycle.response_complete or self.flow.write_paused

    def _start_clock(self) -> None:
        self._deadline = self.loop.call_later(CLIENT_SECONDS, self._time_up)

    def _time_up(self) -> None:
        if self._waits_for_client:
            self._drop()
        else:
            self._start_clock()

    def _drop(self) -> None:
        self.connections.discard(self)
        self.transport.abort()  # `close` would wait for the client to read
