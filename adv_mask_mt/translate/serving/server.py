"""Opening the port, and running the application on it until a signal comes."""

import asyncio
import errno
import ipaddress
import logging
import socket
from collections.abc import Sequence

import uvicorn
from fastapi import FastAPI

from adv_mask_mt.errors import InputError
from adv_mask_mt.translate.serving.api import make_app
from adv_mask_mt.translate.serving.connections import LimitedConnection
from adv_mask_mt.translate.serving.origins import Origins
from adv_mask_mt.translate.translator import Translator

logger = logging.getLogger(__name__)

GRACE_SECONDS = 10  # for the requests in progress, after Ctrl-C or SIGTERM


def listen(host: str, port: int) -> socket.socket:
    """Port 0 takes any free port."""
    if not 0 <= port <= 65535:
        raise InputError(f"--port must be from 0 to 65535, not {port}")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:  # the second, for a name that cannot be a host's
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise InputError(f"port {port} is in use by another program. Choose another with --port.") from error
        raise InputError(f"cannot listen on {host}, port {port}: {error}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer's body waits 40 ms for an ACK
    return listener


def make_server(app: FastAPI) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        lifespan="off",
        http=LimitedConnection,
        ws="none",
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    return uvicorn.Server(config)


def serve(translator: Translator, beam: int, listener: socket.socket, allowed_origins: Sequence[str]) -> None:
    host, port = listener.getsockname()[:2]
    if not (loopback := ipaddress.ip_address(host).is_loopback):
        logger.warning("warning: the server asks for no key, so anyone who can reach this machine can use it")
    server = make_server(make_app(translator, beam, Origins(allowed_origins, loopback)))
    # Log neither the requests that a stop cuts short, nor the translator's warnings, which quote users' text.
    logging.getLogger("uvicorn.error").addFilter(lambda record: asyncio.CancelledError not in (record.exc_info or ()))
    logging.getLogger("uvicorn.error").setLevel(logging.WARNING)
    logger.info(f"Serving at http://{f'[{host}]' if ':' in host else host}:{port}/ until Ctrl-C")
    logging.getLogger("adv_mask_mt").setLevel(logging.ERROR)
    server.run([listener])
