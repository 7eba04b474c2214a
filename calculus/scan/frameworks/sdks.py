"""OpenAI's and Anthropic's own SDKs, and LiteLLM."""

from __future__ import annotations

from functools import partial

from calculus.providers import clients
from calculus.providers.clients import SDK_CLASSES, SDK_METHODS, SDK_RESOURCES
from calculus.scan import costs
from calculus.scan.frameworks.common import (
    REPLY,
    Model,
    any_hosted,
    call_back,
    cost_of,
    for_each_tool_call,
    members,
    output_cap,
    plain_call,
    replies,
    reply,
)
from calculus.scan.python import declared, libraries, opaque
from calculus.scan.python.containers import Dict
from calculus.scan.python.libraries import External, means
from calculus.scan.python.machine import Machine
from calculus.scan.python.values import NONE, Args, Opaque, Value, join, options, text_of

_MAKES_CALLS_ELSEWHERE = {
    "runs",
    "batches",
    "realtime",
    "create_and_run",
    "create_and_run_poll",
    "compact",
    "sessions",
    "evals",
}


def _model(m: Machine, client: clients.Client, args: Args, retries: Value) -> Model:
    name, caps = args.get(None, "model"), client.caps
    if client is clients.CHAT:  # a cap that one of the models rejects is no cap
        taken = [clients.openai_chat(text_of(o) or "", "").caps for o in options(name)]
        caps = min(taken, key=len, default=caps)
    hosted = any_hosted(m, args.get(None, "tools"))
    hosted |= not args.named.keys().isdisjoint(("web_search_options", "mcp_servers"))
    model = Model(client, name, output_cap(args, caps), replies(args), retries, hosted)
    return model.with_body(m, args.named.get("extra_body", NONE))


class Client(Value):
    """A client, or what its attributes lead to."""

    is_live = True

    def __init__(self, framework: str, retries: Value = NONE, path: tuple[str, ...] = ()) -> None:
        self._framework, self._retries, self._path = framework, retries, path
        self.is_routine = bool(path) and path[-1] in SDK_METHODS

    def attr(self, m: Machine, name: str) -> Value:
        return (
            self
            if name in clients.SDK_VIEWS
            else Client(self._framework, self._retries, (*self._path, name)[-4:])
        )

    def call(self, m: Machine, args: Args) -> Value:
        *_, parent, owner, verb = ("", "", "", *self._path)
        if verb in ("with_options", "copy"):
            return Client(self._framework, args.get(None, "max_retries", default=self._retries))
        if verb == "tool_runner":
            return plain_call(m, self._framework, lambda: self._run_tools(m, args))
        calls_model = owner in SDK_RESOURCES and verb in (*SDK_METHODS, "acreate")
        if calls_model and "threads" not in self._path:
            client = clients.CHAT if parent == "chat" else SDK_RESOURCES[owner]
            model = partial(_model, m, client, args, self._retries)
            return plain_call(m, self._framework, lambda: reply(m, model()))
        if _MAKES_CALLS_ELSEWHERE.intersection(self._path) and verb not in (
            "retrieve",
            "list",
            "cancel",
        ):
            return plain_call(
                m,
                self._framework,
                lambda: m.unseen(
                    f"{owner}.{verb}", why="the model calls that the provider makes for it"
                ),
            )
        if self._path == ("post",):
            return plain_call(m, self._framework, lambda: m.unseen("post", args))
        if owner in ("embeddings", "images", "speech", "transcriptions"):
            m.assume("embeddings, images and audio are not counted")
        return opaque.escape(m, args)

    def _run_tools(self, m: Machine, args: Args) -> Value:
        tools = [tool for tool in members(m, args.get(None, "tools")) if not isinstance(tool, Dict)]
        used = for_each_tool_call(m, cost_of(m, (partial(call_back, m, tool) for tool in tools)))
        limit = args.get(None, "max_iterations")
        rounds = (
            m.unknown("max_iterations", "how long a tool runner with no limit goes on", "endless")
            if NONE in options(limit)
            else m.most(limit, "max_iterations")
        )
        request = _model(m, SDK_RESOURCES["messages"], args, self._retries).request(m)
        m.spend(costs.repeat(rounds, costs.seq([costs.step("turn"), request, used])))
        return REPLY


def _other(dotted: str) -> libraries.Meaning:
    package, *path = dotted.split(".")
    if path and SDK_CLASSES[package].fullmatch(path[-1]):
        return lambda m, args: Client(package, args.get(None, "max_retries"))
    if path[-1:] in (["beta_tool"], ["beta_async_tool"]):
        return lambda m, args: args.get(0, default=libraries.external("calc.first"))
    legacy = {"ChatCompletion": ("chat", "completions"), "Completion": ("completions",)}
    return Client(package, NONE, tuple(p for part in path for p in legacy.get(part, [part]))).call


libraries.fallbacks.update(openai=_other, anthropic=_other)


@means("litellm.completion", "litellm.acompletion")
def _litellm(m: Machine, args: Args) -> Value:
    args = Args([], {"model": args.get(0, "model"), **args.named}, None, args.more_named)
    model = _model(m, clients.LITELLM["completion"], args, args.get(None, "num_retries"))
    if "fallbacks" in args.named:
        model = model._replace(name=join(model.name, Opaque("model")))
    return plain_call(m, "litellm", lambda: reply(m, model))


def _typical(m: Machine, kind: External, name: str) -> Value | None:
    classes = SDK_CLASSES.get(kind.package)
    return Client(kind.package, Opaque()) if classes and classes.fullmatch(kind.name) else None


declared.typical.append(_typical)


@means("groq.Groq", "groq.AsyncGroq")
def _groq(m: Machine, args: Args) -> Value:
    m.assume("a model at another address costs what the table lists for its name")
    return Client("openai", args.get(None, "max_retries"))
