"""Which web pages may call the server. Any site that the user visits can send requests to 127.0.0.1."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from fastapi import FastAPI, HTTPException, Request
from fastapi.middleware.cors import CORSMiddleware

_LOOPBACK = r"(?:(?:[\w-]+\.)*localhost|127(?:\.\d+){3}|\[::1\]|0\.0\.0\.0)(?::\d+)?"
_TRUSTED = rf"https?://{_LOOPBACK}|(?!https?:)[a-z][a-z0-9+.-]*://.*"  # local pages, extensions and desktop programs


@dataclass(frozen=True)
class Origins:
    allowed: Sequence[str] = ()  # besides the trusted ones; "*" for all
    loopback: bool = True  # whether only this machine can connect

    def add_cors(self, app: FastAPI) -> None:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=self.allowed,
            allow_origin_regex=_TRUSTED,
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
            expose_headers=["Retry-After"],
        )

    async def check(self, request: Request) -> None:
        """Refuse a foreign page. CORS only hides the answer from it.

        Such a page can also point its own name at 127.0.0.1 (DNS rebinding), so its origin equals the host.
        """
        origin, host = request.headers.get("origin"), request.headers.get("host")
        if origin is None or {origin, "*"} & {*self.allowed} or re.fullmatch(_TRUSTED, origin):
            return
        if self.loopback or origin.partition("://")[2] != host:
            raise HTTPException(403, f"pages from {origin} may not call this server. See `serve --allow-origin`.")
