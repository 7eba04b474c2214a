"""Guards in Starlette, FastAPI, Flask and Django: in a handler, and as middleware."""

import asyncio
import gc
import threading
import time
import types
from collections import Counter
from contextlib import asynccontextmanager, contextmanager, nullcontext, suppress
from decimal import Decimal
from random import Random

import django
import flask
import httpx2
import pytest
import uvicorn
from django.conf import settings
from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.wsgi import WSGIHandler
from django.http import StreamingHttpResponse
from django.test import override_settings
from django.urls import path
from fastapi import BackgroundTasks, Depends, FastAPI, Header, Request
from fastapi.responses import StreamingResponse
from fastapi.testclient import TestClient
from sse_starlette import EventSourceResponse
from werkzeug.test import Client

from calculus import ASGIMiddleware, Budget, BudgetExceeded, WSGIMiddleware, guard
from calculus.errors import UsageError
from tests.guard.clients import TLS, Clients, assert_exact

PATIENCE = 60


class Shop:
    """Two customers, and work that asks the model until it is refused."""

    def __init__(self, provider, sdk):
        self.provider, self.sdk = provider, sdk
        self.budgets = {"ann": Budget(calls=2), "bob": Budget(calls=3)}

    def of_request(self, request):
        return self.budgets.get(request.headers["X-Customer"])

    def parts(self):
        with suppress(BudgetExceeded):
            for _ in range(10):
                yield self.sdk.ask().id

    async def aparts(self):
        sdk = Clients(self.provider.url)  # each request may have a loop of its own
        with suppress(BudgetExceeded):
            for _ in range(10):
                yield (await sdk.aask()).id

    def work(self):
        return list(self.parts())

    async def awork(self):
        return [part async for part in self.aparts()]

    def assert_serves(self, get, url):
        for name in self.budgets:
            with get(url, headers={"x-customer": name}) as response:
                assert response.status_code == 200 and response.text is not None
        assert [budget.spent["calls"] for budget in self.budgets.values()] == [2, 3]
        assert sum(budget.spent["usd"] for budget in self.budgets.values()) == self.provider.bill


@pytest.fixture
def shop(provider, sdk):
    return Shop(provider, sdk)


def asgi_get(app):
    return lambda url, **options: nullcontext(TestClient(app).get(url, **options))


def fastapi_app(shop, guarded):
    app = FastAPI()

    @app.get("/async-stream")
    async def async_stream(x_customer: str = Header()):
        with guarded(x_customer):
            return StreamingResponse(shop.aparts())

    @app.get("/sync-stream")
    def sync_stream(x_customer: str = Header()):
        with guarded(x_customer):
            return StreamingResponse(map(str, shop.parts()))

    @app.get("/made-inside")
    def made_inside(x_customer: str = Header()):
        with guarded(x_customer):
            parts = shop.parts()
        return StreamingResponse(parts)

    @app.get("/guard-in-body")
    async def guard_in_body(x_customer: str = Header()):
        def parts():
            with guarded(x_customer):
                yield from shop.parts()

        return StreamingResponse(parts())

    @app.get("/events")
    async def events(x_customer: str = Header()):
        with guarded(x_customer):
            return EventSourceResponse(shop.aparts())

    @app.get("/background")
    def background(tasks: BackgroundTasks, x_customer: str = Header()):
        with guarded(x_customer):
            tasks.add_task(shop.work)
            tasks.add_task(shop.awork)

    def sync_dependency(x_customer: str = Header()):
        with guarded(x_customer):
            yield

    async def async_dependency(x_customer: str = Header()):
        with guarded(x_customer):
            yield

    for kind, dependency in (("sync", sync_dependency), ("async", async_dependency)):

        @app.get(f"/{kind}-dependency", dependencies=[Depends(dependency)])
        def dependent():
            shop.sdk.ask()
            return StreamingResponse(shop.aparts())

    return app


FASTAPI = ["/async-stream", "/sync-stream", "/made-inside", "/guard-in-body", "/events"]
FASTAPI += ["/background", "/sync-dependency", "/async-dependency"]


@pytest.mark.parametrize("url", FASTAPI)
@pytest.mark.parametrize("where", ["handler", "middleware", "call_next"])
def test_fastapi(shop, url, where):
    app = fastapi_app(
        shop, lambda name: guard(shop.budgets[name]) if where == "handler" else nullcontext()
    )
    if where == "middleware":
        app.add_middleware(ASGIMiddleware, budget=shop.of_request)
    elif where == "call_next":

        @app.middleware("http")
        async def guarded(request, call_next):
            with guard(shop.of_request(request)):
                return await call_next(request)

    shop.assert_serves(asgi_get(app), url)


@pytest.mark.parametrize("url", ["/response", "/generator", "/with-context", "/on-close"])
@pytest.mark.parametrize("where", ["handler", "middleware"])
def test_flask(shop, url, where):
    app = flask.Flask(__name__)

    @app.get("/<kind>")
    def view(kind):
        with guard(shop.of_request(flask.request)) if where == "handler" else nullcontext():
            if kind == "generator":
                return shop.parts(), 200
            if kind == "with-context":
                return flask.stream_with_context(shop.parts())
            if kind == "response":
                return flask.Response(map(str, shop.parts()))
            (response := flask.make_response("Later.")).call_on_close(shop.work)
            return response

    if where == "middleware":
        app.wsgi_app = WSGIMiddleware(app.wsgi_app, shop.of_request)
    shop.assert_serves(app.test_client().get, url)


@pytest.mark.parametrize("server", ["wsgi", "asgi"])
@pytest.mark.parametrize("where", ["handler", "middleware"])
def test_django(shop, server, where):
    def view(request):
        with guard(shop.of_request(request)) if where == "handler" else nullcontext():
            return StreamingHttpResponse(shop.parts() if server == "wsgi" else shop.aparts())

    if not settings.configured:
        settings.configure(ALLOWED_HOSTS=["*"], SECRET_KEY="none")
        django.setup()
    urls = types.ModuleType("urls")
    urls.urlpatterns = [path("", view)]
    app, middleware, get = {
        "wsgi": (WSGIHandler(), WSGIMiddleware, lambda app: Client(app).get),
        "asgi": (ASGIHandler(), ASGIMiddleware, asgi_get),
    }[server]
    with override_settings(ROOT_URLCONF=urls):
        shop.assert_serves(
            get(app if where == "handler" else middleware(app, shop.of_request)), "/"
        )


def test_a_request_with_no_budget_is_served_but_may_not_call_a_model(shop):
    async def nobody(request):
        assert (request.method, request.path, request.headers["absent"]) == ("GET", "/é", None)

    app = FastAPI()
    app.get("/é")(shop.work)
    app.add_middleware(ASGIMiddleware, budget=nobody)
    assert TestClient(app).get("/é").json() == [] == shop.provider.exchanges


def test_while_the_middleware_serves_a_request_with_no_owner_is_refused(shop):
    app = FastAPI()
    app.add_middleware(ASGIMiddleware, budget=shop.of_request)
    with TestClient(app), pytest.raises(BudgetExceeded, match="none of the active guards"):
        shop.sdk.ask()
    shop.sdk.ask()
    assert len(shop.provider.exchanges) == 1


@pytest.mark.parametrize("middleware", [ASGIMiddleware, WSGIMiddleware])
def test_the_middlewares_arguments_are_checked_at_once(middleware):
    with pytest.raises(UsageError, match="function of the request"):
        middleware(None, Budget(usd=1))
    with pytest.raises(UsageError, match="no option"):
        middleware(None, print, usd=1)


def test_a_guard_around_the_lifespan_pays_for_every_request(shop):
    @asynccontextmanager
    async def lifespan(app):
        with guard(company):
            yield

    company, app = Budget(calls=6), fastapi_app(shop, lambda name: guard(shop.budgets[name]))
    app.router.lifespan_context = lifespan
    app.get("/open")(shop.work)
    with TestClient(app) as client:
        shop.assert_serves(lambda *a, **k: nullcontext(client.get(*a, **k)), "/async-stream")
        assert len(client.get("/open").json()) == 1
    assert_exact(company, shop.provider)


@contextmanager
def served(app, **options):
    config = uvicorn.Config(app, host="127.0.0.1", port=0, log_level="error", **options)
    server = uvicorn.Server(config)
    (thread := threading.Thread(target=server.run, daemon=True)).start()
    while thread.is_alive() and not server.started:
        time.sleep(0.01)
    try:
        yield f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}"
    finally:
        server.should_exit = True
        thread.join(PATIENCE)


@pytest.mark.parametrize("loop", ["asyncio", "uvloop"])
def test_a_connections_next_request_does_not_inherit_a_guard(shop, loop):
    app = FastAPI()

    @app.post("/")
    async def upload(request: Request):
        await asyncio.sleep(0.05)  # the server stops reading until the body is asked for
        with guard(shop.of_request(request)):
            return len(await request.body()), await shop.awork()

    with served(app, loop=loop) as url, httpx2.Client(verify=TLS) as client:
        shop.assert_serves(
            lambda _, **k: nullcontext(client.post(url, content=b"x" * 10**6, **k)), ""
        )


@pytest.mark.parametrize("where", ["middleware", "handler"])
@pytest.mark.parametrize("is_stored", [False, True])
def test_twenty_customers_who_stream_and_hang_up(provider, sdk, tmp_path, where, is_stored):
    names, limit, chance = [f"customer{n}" for n in range(20)], Decimal("0.006"), Random(1)
    store = {"store": tmp_path / "spend.db"} if is_stored else {}
    budgets = {n: Budget(usd=limit, **store, **({"name": n} if store else {})) for n in names}
    provider.script = lambda exchange: vars(exchange).update(delay=0.01, output=60)
    app = FastAPI()

    async def aparts(name):
        with suppress(BudgetExceeded):
            for _ in range(4):
                async for chunk in await sdk.start("chat", name, stream=True, is_async=True):
                    yield chunk.id

    def parts(name):
        with suppress(BudgetExceeded):
            for _ in range(4):
                yield from (chunk.id for chunk in sdk.start("chat", name, stream=True))

    @app.get("/{kind}")
    async def chat(kind: str, x_customer: str = Header()):
        with guard(budgets[x_customer]) if where == "handler" else nullcontext():
            return StreamingResponse((aparts if kind == "async" else parts)(x_customer))

    if where == "middleware":
        app.add_middleware(ASGIMiddleware, budget=lambda r: budgets[r.headers["x-customer"]])

    async def visit(client, name, kind, hangs_up):
        async with client.stream("GET", kind, headers={"x-customer": name}) as response:
            assert response.status_code == 200
            async for _ in response.aiter_raw():
                if hangs_up:
                    break

    async def everyone(url):
        plan = [(n, k, chance.random() < 0.4) for n in names for k in ("async", "sync", "async")]
        async with httpx2.AsyncClient(base_url=url, verify=TLS, timeout=PATIENCE) as client:
            await asyncio.gather(*(visit(client, *each) for each in plan))

    gc.disable()  # a hold must not wait for the collector
    try:
        with served(app) as url:
            asyncio.run(everyone(url))
    finally:
        gc.enable()
    bills = Counter()
    for exchange in provider.exchanges:
        cost = exchange.input * Decimal("2.5") + exchange.output * 10
        bills[exchange.body["messages"][0]["content"]] += cost / 10**6
    for name, budget in budgets.items():
        assert 0 < bills[name] <= budget.spent["usd"] <= limit
        assert not any(budget.held.values()) and not budget.broken_assumptions
    assert max(bills.values()) > limit / 2  # so the limit was what stopped some of them
