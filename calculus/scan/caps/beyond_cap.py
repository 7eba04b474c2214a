"""Finds the arguments that let a call cost more than its output cap suggests."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping

from calculus.providers import clients
from calculus.scan.caps.calls import CallSite
from calculus.scan.caps.resolver import Resolver
from calculus.scan.caps.scopes import Ref

_ARGUMENTS = {
    "prediction": "rejected `prediction` tokens are billed as output",
    "web_search_options": "`web_search_options` adds fees and input that the cap does not bound",
    "mcp_servers": "with `mcp_servers` the provider calls the model in a loop, capping each call",
    "fallbacks": "`fallbacks` run other models, each up to its own cap",
    "multi_agent": "the cap is not known to bound `multi_agent` work",
}


def spending_beyond_cap(
    call: CallSite, given: Mapping[str, Ref], resolver: Resolver
) -> Iterator[str]:
    given = {name: ref for name, ref in given.items() if resolver.constant(ref) is not None}
    for name in clients.REPLY_COUNTS:
        if name in given and resolver.constant(given[name]) != 1:
            yield f"`{name}` replies are billed, each up to the cap"
    yield from (text for name, text in _ARGUMENTS.items() if name in given)
    if resolver.constant(resolver.options(given.get("reasoning")).values.get("mode")) == "pro":
        yield "the cap is not known to bound reasoning in `pro` mode"
    if call.dotted.endswith(".tool_runner") and "max_iterations" not in given:
        yield "the runner sends requests until the model stops; set `max_iterations`"

    tools = resolver.items(given.get("tools"))
    if "max_tool_calls" not in given and any(_unlimited(tool, resolver) for tool in tools):
        limit = call.client.tool_limit
        advice = f"; set `{limit}` if the tool takes it" if limit else ""
        yield f"a server tool adds fees and tokens that the cap does not bound{advice}"
    if call.client is clients.GEMINI:
        if resolver.constant(given.get("automatic_continuation")) is not False:
            yield "the SDK continues a reply with new requests; set `automatic_continuation=False`"
        found = [ref.node for ref in map(resolver.follow, tools) if isinstance(ref, Ref)]
        functions = any(isinstance(f, ast.FunctionDef | ast.AsyncFunctionDef) for f in found)
        if functions and "automatic_function_calling" not in given:
            yield "functions as tools send up to 10 requests; set `automatic_function_calling`"


def _unlimited(tool: Ref, resolver: Resolver) -> bool:
    """Whether the provider runs this tool, as often as the model likes."""
    fields = resolver.options(tool).values
    callee = resolver.callee(tool)
    served = (
        clients.is_server_tool(resolver.constant(fields.get("type")))
        or not clients.GEMINI_SERVER_TOOLS.isdisjoint(fields)
        or (callee.startswith("agents.") and bool(clients.AGENTS_SERVER_TOOLS.search(callee)))
    )
    return served and "max_uses" not in fields
