"""Patches HTTP clients while any guard is active.

Requests through `httpx` and `httpx2` are charged. Other clients go to `unmetered`.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial, wraps
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from calculus.guarding import active, transport, unmetered

_STOCK = ("HTTPTransport", "AsyncHTTPTransport")


def install() -> ExitStack:
    """Closing the result undoes it all."""
    undo = ExitStack()

    def patch(module: str, owner: str, name: str, replacement: Callable[..., Any]) -> None:
        optional = not module.startswith("httpx")  # other versions may lack what we patch
        with suppress(ImportError, AttributeError if optional else ImportError):
            target = getattr(import_module(module), owner)
            original = getattr(target, name)

            @wraps(original)
            def patched(*args: Any, **kwargs: Any) -> Any:
                return replacement(original, *args, **kwargs)

            def restore() -> None:
                if getattr(target, name) is patched:  # if not, another library has wrapped ours
                    setattr(target, name, original)

            setattr(target, name, patched)
            undo.callback(restore)

    for library in ("httpx2", "httpx"):
        patch(library, "HTTPTransport", "handle_request", _handle)
        patch(library, "AsyncHTTPTransport", "handle_async_request", _handle_async)
        patch(library, "Client", "_transport_for_url", _wrap_other_transport)
        patch(library, "AsyncClient", "_transport_for_url", _wrap_other_transport)
    patch("http.client", "HTTPConnection", "request", unmetered.blocking_request)
    patch("urllib3.connectionpool", "HTTPConnectionPool", "urlopen", unmetered.blocking_request)
    patch("aiohttp", "ClientSession", "_request", unmetered.aiohttp_request)
    patch("websockets.client", "ClientProtocol", "__init__", unmetered.websocket)
    patch("multiprocessing.process", "BaseProcess", "start", unmetered.process)
    patch("subprocess", "Popen", "__init__", unmetered.subprocess)
    finder = _OnImport(
        "google.genai._api_client",
        lambda name: patch(name, "BaseApiClient", "_use_aiohttp", _use_aiohttp),
    )
    undo.callback(finder.stop)
    return undo


def _handle(original: Any, self: Any, request: Any) -> Any:
    return transport.send(partial(original, self), request)


def _handle_async(original: Any, self: Any, request: Any) -> Any:
    return transport.asend(partial(original, self), request)


def _wrap_other_transport(original: Any, self: Any, url: Any) -> Any:
    found = original(self, url)
    kind = type(found)
    is_stock = kind.__module__.partition(".")[0] in ("httpx", "httpx2") and kind.__name__ in _STOCK
    if is_stock or kind is transport.GuardedTransport:
        return found
    return transport.GuardedTransport(found)


def _use_aiohttp(original: Any, self: Any) -> bool:
    """Gemini's SDK prefers aiohttp where it is installed, but keeps an httpx client too."""
    can_switch = (
        getattr(self, "_async_httpx_client", None)
        and not getattr(self._http_options, "aiohttp_client", None)  # it may have a proxy
        and hasattr(self, "_async_client_session_request_args")  # set up for when the guard ends
    )
    return bool(original(self)) and not (active.everywhere and can_switch)


class _OnImport:
    """Calls `then` once a module is imported, which can take a second and may never happen."""

    def __init__(self, module: str, then: Callable[[str], None]) -> None:
        self._module, self._then = module, then
        if module in sys.modules:
            then(module)
        else:
            sys.meta_path.insert(0, self)

    def stop(self) -> None:
        with suppress(ValueError):
            sys.meta_path.remove(self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != self._module:
            return None
        self.stop()
        spec: Any = find_spec(name)
        load = spec.loader.exec_module

        def load_and_patch(module: Any) -> None:
            load(module)
            self._then(name)

        spec.loader.exec_module = load_and_patch
        return spec
