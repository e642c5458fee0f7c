"""Which web pages may call the server. Any site that the user visits can send requests to 127.0.0.1."""

import re
from collections.abc import Sequence
from typing import Any

from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.middleware.cors import CORSMiddleware

_LOOPBACK = r"(?:(?:[\w-]+\.)*localhost|127(?:\.\d+){3}|\[::1\]|0\.0\.0\.0)(?::\d+)?"
_TRUSTED = rf"https?://{_LOOPBACK}|(?!https?:)[a-z][a-z0-9+.-]*://.*"  # local pages, extensions and desktop programs
_CALLS: dict[str, Any] = {"allow_methods": ["GET", "POST"], "allow_headers": ["*"], "expose_headers": ["Retry-After"]}


def guard_origins(app: FastAPI, allowed: Sequence[str], loopback: bool) -> None:
    """Refuse foreign pages on the routes that are added from now on. CORS alone only hides the answer from them.

    `allowed` may hold "*" for all. `loopback` says that only this machine can connect: a page whose origin equals the
    host has then pointed its own name at 127.0.0.1 (DNS rebinding).
    """

    async def check(request: Request) -> None:
        origin, host = request.headers.get("origin"), request.headers.get("host")
        if origin is None or {origin, "*"} & {*allowed} or re.fullmatch(_TRUSTED, origin):
            return
        if loopback or origin.partition("://")[2] != host:
            raise HTTPException(403, f"pages from {origin} may not call this server. See `serve --allow-origin`.")

    app.router.dependencies.append(Depends(check))
    app.add_middleware(CORSMiddleware, allow_origins=allowed, allow_origin_regex=_TRUSTED, **_CALLS)
