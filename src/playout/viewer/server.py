"""A server for this machine's own browser. No request ever names a file."""

import asyncio
import contextlib
import signal
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import PurePath
from typing import Annotated, Protocol

from aiohttp import web

from playout.common.errors import PlayoutError
from playout.common.options import Options, Range

LOOPBACK = "127.0.0.1"
_OWN_NAMES = (LOOPBACK, "localhost")
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_SHUTDOWN_SECONDS = 0.5

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


@dataclass(frozen=True, kw_only=True)
class Serving(Options):
    """Where the page is served."""

    port: Annotated[int, Range(0, 65535)] = 0
    """The port on 127.0.0.1; 0 takes a free one."""


class Site(Protocol):
    """What the page is started for."""

    page: str
    names: list[str]

    def routes(self) -> Iterable[web.RouteDef]: ...

    def close(self) -> None: ...


def page_files() -> dict[str, str]:
    files = resources.files("playout.viewer").joinpath("page").iterdir()
    return {
        one.name: one.read_text("utf-8") for one in files if PurePath(one.name).suffix in _TYPES
    }


def serve(site: Site, serving: Serving) -> None:
    """Print the address, and serve until Ctrl-C or a request to terminate."""

    async def run() -> None:
        stopped = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stopped.set)
        async with listening(site, serving) as address:
            print(f"Open {address} in a browser. Ctrl-C stops.", flush=True)
            await stopped.wait()

    asyncio.run(run())


@contextlib.asynccontextmanager
async def listening(site: Site, serving: Serving) -> AsyncIterator[str]:
    """Serve `site`, and give its address."""
    runner = web.AppRunner(_application(site), access_log=None, shutdown_timeout=_SHUTDOWN_SECONDS)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, LOOPBACK, serving.port).start()
        except OSError as error:
            raise PlayoutError(f"Port {serving.port} cannot be used: {error.strerror}.") from error
        yield f"http://{LOOPBACK}:{runner.addresses[0][1]}/"
    finally:
        site.close()
        await runner.cleanup()


def numbered[T](request: web.Request, things: Sequence[T]) -> T:
    """Return the one of `things` that a route's `{number}` stands for."""
    if (number := int(request.match_info["number"])) >= len(things):
        raise web.HTTPNotFound
    return things[number]


def _application(site: Site) -> web.Application:
    def constant(name: str, text: str) -> Handler:
        async def handle(request: web.Request) -> web.Response:
            return web.Response(text=text, content_type=_TYPES[PurePath(name).suffix])

        return handle

    async def session(request: web.Request) -> web.Response:
        return web.json_response({"page": site.page, "names": site.names})

    async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(_HEADERS)

    application = web.Application(middlewares=[_guard])
    application.on_response_prepare.append(add_headers)
    for name, text in page_files().items():
        application.router.add_get("/" + name.removesuffix("index.html"), constant(name, text))
    application.add_routes([web.get("/api/session", session), *site.routes()])
    return application


@web.middleware
async def _guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Refuse other sites' pages, whether they use our address or have pointed their name at it.

    Any port will do, since an SSH tunnel may have another at its near end.
    """
    host = request.headers.get("Host", "")
    name, _, port = host.partition(":")
    if name not in _OWN_NAMES or not (port.isdigit() or host == name):
        raise web.HTTPForbidden(text=f"The Host must be {' or '.join(_OWN_NAMES)}.")
    if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
        raise web.HTTPForbidden(text="The Origin must be this server.")
    try:
        return await handler(request)
    except (PlayoutError, OSError) as error:
        raise web.HTTPUnprocessableEntity(text=str(error)) from error
