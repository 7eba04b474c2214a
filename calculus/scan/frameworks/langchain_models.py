"""LangChain's chat models."""

from __future__ import annotations

from collections.abc import Hashable

from calculus.providers import clients, prices
from calculus.providers.apis import TOKENS
from calculus.providers.clients import CAP_NAMES, REPLY_COUNTS, UNLISTED_LANGCHAIN
from calculus.scan import costs
from calculus.scan.frameworks import selling
from calculus.scan.frameworks.common import REPLY, Model, any_hosted, output_cap, replies
from calculus.scan.frameworks.langchain import Runnable
from calculus.scan.python.classes import Class, Instance
from calculus.scan.python.containers import Entries, entries_of
from calculus.scan.python.framework import Meanings
from calculus.scan.python.machine import Machine
from calculus.scan.python.values import (
    DATA,
    FALSE,
    NONE,
    TRUE,
    Args,
    Opaque,
    Trust,
    Value,
    join,
    options,
    text_of,
)

means = Meanings()

_SETTINGS = {*CAP_NAMES, *REPLY_COUNTS}


class ToolBindings(set[bool]):
    """For each model that was given tools, whether it calls one at a time."""


class ChatModel(Runnable):
    name = "model"

    def __init__(self, model: Model, schema: Value = NONE) -> None:
        self.model, self._schema = model, schema

    def run(self, m: Machine, given: Value, config: Entries) -> Value:
        m.spend(self.model.request(m))

        def shaped(schema: Value) -> Value:
            if isinstance(schema, Class) and not schema.extends("TypedDict"):
                return Instance(m, schema, is_typical=True)
            return REPLY if schema == NONE else DATA

        return join(*map(shaped, options(self._schema)))

    do_generate_prompt = do_agenerate_prompt = Runnable.do_batch
    do__generate = do__agenerate = do_call_as_llm = Runnable.do_invoke
    do__stream = do__astream = Runnable.do_stream

    def other_attr(self, m: Machine, name: str) -> Value:
        if name.endswith("client"):  # the provider's own
            return Opaque(name, Trust.FOREIGN, self.name)
        return super().other_attr(m, name)

    def do_bind(self, m: Machine, args: Args) -> ChatModel:
        model = self.model
        return ChatModel(
            Model(
                model.client,
                args.get(None, "model", default=model.name),
                output_cap(args, model.client.call_caps, model.output),
                replies(args, model.replies),
                model.retries,
                model.has_hosted_tools or any_hosted(m, args.get(None, "tools")),
                model.selling.asking(args.named),
            ).with_body(m, args.named.get("extra_body", NONE)),
            self._schema,
        )

    def do_bind_tools(self, m: Machine, args: Args) -> Value:
        m.libraries.state(ToolBindings).add(args.get(None, "parallel_tool_calls") == FALSE)
        return self.do_bind(m, Args([], {**args.named, "tools": args.get(0, "tools")}))

    def do_with_structured_output(self, m: Machine, args: Args) -> Value:
        model = self.do_bind(m, Args([], args.named)).model
        # Some classes ignore this method's keywords, so the earlier cap may still be the one sent.
        model = model._replace(output=join(model.output, self.model.output))
        return ChatModel(model, DATA if "include_raw" in args.named else args.get(0, "schema"))

    def do_configurable_fields(self, m: Machine, args: Args) -> Value:
        return unknown_model()

    do_model_copy = do_configurable_fields

    def set_attr(self, m: Machine, name: str, value: Value) -> None:
        if name in (*_SETTINGS, "model", "model_name"):
            unknown = Opaque("model"), Opaque("output_tokens")
            self.model = Model(
                self.model.client, *unknown, retries=self.model.retries, selling=self.model.selling
            )
        elif name in selling.TERMS:
            self.model = self.model._replace(selling=self.model.selling.asking({name: value}))

    def signature(self, m: Machine) -> Hashable:
        return self.model, self._schema


def unknown_model() -> ChatModel:
    return ChatModel(Model(UNLISTED_LANGCHAIN, Opaque("model"), Opaque("output_tokens")))


def _client(m: Machine, args: Args, class_name: str) -> clients.Client:
    """Without a class, `init_chat_model` chooses one by the provider or the model's name."""
    provider = args.get(None, "model_provider")
    name = args.get(0, "model") if provider == NONE else provider
    texts = [text_of(option) for option in options(name)]
    classes = {class_name or clients.langchain_class(f"{text}:") for text in texts}
    if not class_name and (None in texts or len(classes) > 1) and "ChatOllama" not in classes:
        if TOKENS in args.named:
            m.assume("the provider that `init_chat_model` chooses takes `max_tokens`")
        return UNLISTED_LANGCHAIN._replace(caps=(TOKENS,))
    chosen = classes.pop() if len(classes) == 1 else class_name
    return clients.langchain(chosen, args.get(None, "use_responses_api") == TRUE)


def chat_model(m: Machine, args: Args, class_name: str = "") -> Value:
    client = _client(m, args, class_name)
    hidden = entries_of(m, args.get(None, "model_kwargs")).updated(
        entries_of(m, args.get(None, "extra_body"))
    )
    output = output_cap(args, client.caps)
    if hidden.rest or hidden.known.keys() & _SETTINGS or "configurable_fields" in args.named:
        output = Opaque("output_tokens")
    name = args.get(0, "model", "model_name", "model_id")
    if "configurable_fields" in args.named:
        name = Opaque("model")
    if args.named.keys() & {"base_url", "openai_api_base", "azure_endpoint"}:
        m.assume(costs.MAKERS_PRICE)
    if class_name and "LiteLLM" not in class_name:
        sold = selling.of_class(m, class_name, args.named)
    else:
        provider = args.named.get("model_provider", args.named.get("custom_llm_provider", NONE))
        sold = selling.of_router(m, provider, args.named)
    deployment = args.named.get("azure_deployment", args.named.get("deployment_name", NONE))
    # `model` only describes an Azure deployment, so one that is named for another may run that.
    name = join(name, *(o for o in options(deployment) if prices.find_model(text_of(o) or "")))
    retries, sold = args.get(None, "max_retries"), sold.asking(hidden.known)
    return ChatModel(Model(client, name, output, replies(args), retries, selling=sold))


means("langchain.init_chat_model")(chat_model)


def shown_to_be_a_model(m: Machine, callee: Opaque, args: Args) -> Value:
    m.assume(f"what has a `{callee.name}` method is a chat model")
    return unknown_model().attr(m, callee.name).call(m, args)
