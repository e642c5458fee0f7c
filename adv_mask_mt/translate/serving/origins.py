"""Which pages may call the server. Any site can send requests to 127.0.0.1, and CORS only hides the answer."""

import re
import socket
from collections.abc import Sequence
from dataclasses import dataclass

from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.middleware.cors import CORSMiddleware

_LOOPBACK = r"(?:(?:[\w-]+\.)*localhost|127(?:\.\d+){3}|\[::1\]|0\.0\.0\.0)(?::\d+)?"
_PROGRAM = r"(?!https?:)[a-z][a-z0-9+.-]*://.*"  # an extension or a desktop program
_TRUSTED = rf"https?://{_LOOPBACK}|{_PROGRAM}"
_LOCAL_NAME = r"[\d.]+|\[[\da-f:.]+\]|[\w-]+|[\w.-]+\.(?:local|localhost|internal|home\.arpa)"  # no site can have one


@dataclass(frozen=True)
class Origins:
    """`allowed` may hold "*" for all. `loopback` says that only this machine can connect.

    A page whose origin equals the host need not be the server's own: a site can point its name at the server's address
    (DNS rebinding).
    """

    allowed: Sequence[str]
    loopback: bool

    def guard(self, app: FastAPI) -> None:
        """Routes that are added later refuse the pages that may not translate."""

        async def check(request: Request) -> None:
            origin = request.headers.get("origin")
            named = origin is None or {origin, "*"} & {*self.allowed} or re.fullmatch(_TRUSTED, origin)
            if not named and (self.loopback or not _is_host(request)):
                raise HTTPException(403, f"pages from {origin} may not call this server. See `serve --allow-origin`.")

        app.router.dependencies.append(Depends(check))
        app.add_middleware(
            CORSMiddleware,
            allow_origins=self.allowed,
            allow_origin_regex=_TRUSTED,
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
            expose_headers=["Retry-After"],
        )

    def is_the_teams(self, request: Request) -> bool:
        """Whether the caller may add to the memory and search it: a program, the server's page or a named one."""
        origin = request.headers.get("origin")
        if origin is None or origin in self.allowed or re.fullmatch(_PROGRAM, origin):
            return True
        name = re.sub(r":\d+$", "", origin.partition("://")[2])
        return _is_host(request) and bool(re.fullmatch(_LOCAL_NAME, name) or name == socket.gethostname().lower())


def _is_host(request: Request) -> bool:
    return request.headers["origin"].partition("://")[2] == request.headers.get("host")
