"""Running the application on a port."""

import asyncio
import ipaddress
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Thread

import uvicorn
from starlette.middleware.trustedhost import TrustedHostMiddleware

from tepal.errors import TepalError
from tepal.files import FilePath
from tepal.model import Model, load
from tepal.server.app import create_app
from tepal.server.limits import USUAL_LIMITS, Limits

_PATIENCE = 10
"""Seconds that requests under way get to finish when the server stops."""


def serve(
    model: Model | FilePath,
    host: str = "127.0.0.1",
    port: int = 8000,
    limits: Limits = USUAL_LIMITS,
) -> None:
    """Answer requests until interrupted. In a notebook, use `tepal.server.running`."""
    with suppress(RuntimeError):
        asyncio.get_running_loop()
        raise TepalError("In a notebook or other event loop, use tepal.server.running(model).")
    server, listener, address = _prepare(model, host, port, limits)
    print(f"Serving at {address} (Ctrl-C stops it)", file=sys.stderr, flush=True)
    with listener, suppress(KeyboardInterrupt):
        server.run([listener])


@contextmanager
def running(
    model: Model | FilePath, host: str = "127.0.0.1", port: int = 0, limits: Limits = USUAL_LIMITS
) -> Iterator[str]:
    """Serve from another thread while the block runs, by default on any free port."""
    server, listener, address = _prepare(model, host, port, limits)
    thread = Thread(target=server.run, args=([listener],), daemon=True)
    with listener:
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


def _prepare(
    model: Model | FilePath, host: str, port: int, limits: Limits
) -> tuple[uvicorn.Server, socket.socket, str]:
    app = create_app(model if isinstance(model, Model) else load(model), limits)
    listener = _listen(host, port)
    bound, port = listener.getsockname()[:2]
    name = f"[{host}]" if ":" in host else host
    if ipaddress.ip_address(bound).is_loopback:
        # Else any web site could read the answers, by pointing a name of its own at this address.
        names = [name, "localhost", "127.0.0.1", "[::1]"]
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=names)
    config = uvicorn.Config(
        app,
        ws="none",
        proxy_headers=False,
        server_header=False,
        log_level="warning",
        access_log=False,
        timeout_graceful_shutdown=_PATIENCE,
    )
    return uvicorn.Server(config), listener, f"http://{name}:{port}"


def _listen(host: str, port: int) -> socket.socket:
    if not host or not 0 <= port < 2**16:
        raise TepalError(f"Expected a host and a port from 0 to 65535, not {host!r} and {port}.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise TepalError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another --host or --port."
        ) from error
    # asyncio omits this for a socket that it did not make, which delays each answer by 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
