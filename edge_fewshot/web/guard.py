"""What every request must get past: the token, its origin, and its size."""

import base64
import hashlib
import secrets
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_MEGABYTES = {
    "/api/classify": 40,
    "/api/enrol": 200,
    "/api/catalogue": 20,
    "/api/classes": 1,
    "/api/review/name": 1,
    "/api/review/dismiss": 1,
}
_OTHER_BYTES = 16_000
_YEAR_S = 365 * 86_400

_STYLE = (
    "body { font: 18px/1.5 system-ui, sans-serif; max-width: 30em; margin: 2em auto; padding: 1em }"
)
_STYLE_HASH = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()
_SIGNED_OUT = (
    '<!doctype html><html lang="en"><meta charset="utf-8">'
    '<meta name="color-scheme" content="dark light">'
    '<meta name="viewport" content="width=device-width, initial-scale=1">'
    f"<title>edge-fewshot</title><style>{_STYLE}</style><h1>You are not signed in</h1>"
    "<p>Open the device's link, or scan its QR code. It shows both when it starts.</p>"
    "<p>If your link has stopped working, the device has a new one. Ask whoever looks after it.</p>"
)
_HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'self'; style-src 'self' 'sha256-{_STYLE_HASH}'; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    # A browser's cache would keep the pictures of someone who has been forgotten.
    "Cache-Control": "no-store",
}
_NO_TOKEN = (
    "This needs the token. Open the link that 'edge-fewshot link' prints, or send the "
    "header 'Authorization: Bearer TOKEN'."
)


class Guard:
    """Sits outside the routes, so that none can be added without it."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        megabytes = MOST_MEGABYTES.get(scope["path"])
        limit = megabytes * 10**6 if megabytes else _OTHER_BYTES
        too_large = (
            f"That is more than {megabytes} MB. Send fewer or smaller files."
            if megabytes
            else "That is too much text. Shorten it."
        )
        received = 0

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, too_large)
            return message

        async def adding_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = self._intercept(request)
        if not answer and int(request.headers.get("content-length", 0)) > limit:
            answer = JSONResponse({"detail": too_large}, 413)
        await (answer or self._app)(scope, counting, adding_headers)

    def _intercept(self, request: Request) -> Response | None:
        path, headers = request.scope["path"], request.headers
        if path == "/health":
            return None
        front_page = path == "/" and request.method == "GET"
        if _from_elsewhere(request) and not front_page:
            return JSONResponse({"detail": "Requests from other sites are refused."}, 403)
        # Cookies are shared between the ports of a host, so each console has its own.
        cookie = f"edge_fewshot_{request.scope['server'][1]}"
        if front_page and self._valid(request.query_params.get("token")):
            response, secure = RedirectResponse(".", 303), request.scope["scheme"] == "https"
            response.set_cookie(cookie, self._token, _YEAR_S, httponly=True, secure=secure)
            return response
        scheme, _, bearer = headers.get("authorization", "").partition(" ")
        if self._valid(bearer if scheme.lower() == "bearer" else request.cookies.get(cookie)):
            return None
        challenge = {"WWW-Authenticate": "Bearer"}
        if front_page:
            return HTMLResponse(_SIGNED_OUT, 401, challenge)
        return JSONResponse({"detail": _NO_TOKEN}, 401, challenge)

    def _valid(self, token: str | None) -> bool:
        return secrets.compare_digest((token or "").encode(errors="replace"), self._token.encode())


def _from_elsewhere(request: Request) -> bool:
    headers = request.headers
    if headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
        return True
    try:
        return "origin" in headers and urlsplit(headers["origin"]).netloc != headers.get("host")
    except ValueError:
        return True
