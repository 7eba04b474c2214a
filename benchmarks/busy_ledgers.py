"""A stored budget under a burst of requests, and while its long history is read."""

from __future__ import annotations

import asyncio
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx2

from benchmarks.harness import Command, Row, arguments, run_once, save
from benchmarks.ledgers import LIMIT, connect
from calculus import Budget, BudgetExceeded, guarded_transport
from tests.postgres import Server

BODY = {"model": "gpt-4o", "max_tokens": 2000, "messages": [{"role": "user", "content": "hi"}]}
REPLY = {"model": "gpt-4o", "choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 1}}


async def burst(budget: Budget, requests: int) -> tuple[int, float]:
    """How many were refused, and the seconds that all took. No socket is opened."""

    async def reply(_: httpx2.Request) -> httpx2.Response:
        await asyncio.sleep(0.2)
        return httpx2.Response(200, json=REPLY)

    async def is_refused() -> bool:
        try:
            await client.post("http://127.0.0.1:1/v1/chat/completions", json=BODY)
        except BudgetExceeded:
            return True
        return False

    client = httpx2.AsyncClient(transport=guarded_transport(budget, httpx2.MockTransport(reply)))
    began = time.perf_counter()
    refused = sum(await asyncio.gather(*(is_refused() for _ in range(requests))))
    return refused, time.perf_counter() - began


def bursts(stores: dict[str, str], requests: int) -> Iterator[Row]:
    asyncio.run(burst(Budget(usd=1), 1))  # so that the prices are loaded
    in_memory = 0.0
    for back_end, store in {"memory": None, **stores}.items():
        print(f"{back_end}, a burst", file=sys.stderr)
        budget = Budget(usd=1, store=store, name=store and "burst")
        refused, seconds = asyncio.run(burst(budget, requests))
        in_memory = in_memory or seconds
        yield {
            "back_end": back_end,
            "requests": requests,
            "refused": refused,
            "seconds": round(seconds, 1),
            "ratio_to_memory": round(seconds / in_memory, 2),
        }


def with_history(store: str, name: str, entries: int) -> Budget:
    """Twenty labels, and amounts that seldom repeat."""
    budget = Budget(usd=LIMIT, store=store, name=name)
    with closing(connect(store)) as connection:
        connection.execute(f"""
            WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {entries})
            INSERT INTO calc_entries SELECT CAST(i % 997 AS TEXT) || '{name}-' || i, '{name}', 0,
                '{{"usd": ' || (i * 79) || ', "tokens": ' || (i % 9000) || ', "calls": 1}}',
                '"l' || (i % 20) || '"', '"gpt-4o"', i FROM n""")
    return budget


def admission(budget: Budget) -> float:
    time.sleep(0.01)
    began = time.perf_counter()
    budget.reserve(usd=1).release()
    return time.perf_counter() - began


def summary(back_end: str, store: str, budget: Budget, entries: int) -> Row:
    began = time.perf_counter()
    with closing(connect(store)) as connection:
        for _ in connection.execute("SELECT label, model, amounts FROM calc_entries"):
            pass
    bare = time.perf_counter() - began
    idle, busy = [admission(budget) for _ in range(50)], []
    with ThreadPoolExecutor(1) as pool:
        began = time.perf_counter()
        reading = pool.submit(budget.summary)
        while not busy or not reading.done():
            busy.append(admission(budget))
        seconds = time.perf_counter() - began
        reading.result()
    return {
        "back_end": back_end,
        "entries": entries,
        "seconds": round(seconds, 1),
        "ratio_to_bare": round(seconds / bare, 2),
        "admission_ratio_to_idle": round(statistics.median(busy) / statistics.median(idle), 2),
        "longest_admission_ms": round(1000 * max(busy)),
    }


def exports(back_end: str, store: str, entries: int) -> Iterator[Row]:
    for form in ("json", "csv"):
        argv = [sys.executable, "-m", "calculus", "ledger", "export", "--store", store]
        short, long = (
            run_once(Command([*argv, "--format", form, "--name", name]))
            for name in ("short", "long")
        )
        yield {
            "back_end": back_end,
            "format": form,
            "entries": entries,
            "seconds": round(long.seconds, 1),
            "megabytes": round(long.megabytes),
            "memory_ratio_to_a_hundredth": round(long.megabytes / short.megabytes, 2),
        }


def main() -> None:
    quick = arguments(__doc__).parse_args().quick
    requests, entries = (200, 20_000) if quick else (2000, 10**6)
    results: dict[str, list[Row]] = {"burst": [], "summary": [], "export": []}
    with tempfile.TemporaryDirectory() as folder, Server() as server:
        stores = {"SQLite": f"{folder}/calc.db", "PostgreSQL": server.url()}
        budgets = {}
        # Exports come first: a child's peak memory is at least this process's when it starts.
        for back_end, store in stores.items():
            print(f"{back_end}, exports", file=sys.stderr)
            with_history(store, "short", entries // 100)
            budgets[back_end] = with_history(store, "long", entries)
            results["export"] += exports(back_end, store, entries)
        for back_end, store in stores.items():
            results["summary"].append(summary(back_end, store, budgets[back_end], entries))
        results["burst"] += bursts(stores, requests)
    save("busy_ledgers", results, ["psycopg"], quick=quick)


if __name__ == "__main__":
    main()
