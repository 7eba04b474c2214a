"""Jobs for other processes, in a module that is quick to import."""

import httpx2

from calculus import guard


def ask(url):
    body = {"model": "gpt-4o", "messages": [], "max_tokens": 100}
    httpx2.post(f"{url}/v1/chat/completions", json=body, verify=False).raise_for_status()


def ask_under(budget, url):
    with guard(budget):
        ask(url)
