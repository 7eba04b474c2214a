"""Admits a request, waiting a while if only other requests' holds are in its way."""

from __future__ import annotations

import threading
import time
from collections.abc import Sequence
from functools import partial

from calculus.budget.waiting import off_loop, pauses
from calculus.guarding.admission import Ticket
from calculus.guarding.charger import Charger
from calculus.providers.routes import Route


def admitted(chargers: Sequence[Charger], found: Route) -> Ticket:
    ticket, thread, wait = Ticket(chargers, found), threading.get_ident(), chargers[0].wait
    if not ticket.admit(thread, None, may_wait=wait > 0):
        for pause in pauses(wait):
            time.sleep(pause)
            if ticket.admit(thread, None, may_wait=True):
                return ticket
        ticket.admit(thread, None, may_wait=False)
    return ticket


async def aadmitted(chargers: Sequence[Charger], found: Route) -> Ticket:
    import asyncio

    counts = any(charger.count_tokens for charger in chargers)  # which may ask the provider
    ticket = await off_loop(counts, lambda: Ticket(chargers, found))
    thread, task, waits = threading.get_ident(), asyncio.current_task(), pauses(chargers[0].wait)
    while True:
        pause = next(waits, None)
        admit = partial(ticket.admit, thread, task, may_wait=pause is not None)
        if await off_loop(ticket.blocking, admit, lambda _: ticket.withdraw()):
            return ticket
        await asyncio.sleep(pause or 0)
