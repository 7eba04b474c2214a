"""Who sells a request, since one model's name has a different price at each seller.

A seller is named as `genai-prices` names it. One that the table lacks is still known here, so that
its models are unpriced and never get another seller's price.
"""

from __future__ import annotations

import ipaddress
import re
from functools import cache, lru_cache
from typing import NamedTuple

from calculus.providers import regions, table

OLLAMA, OLLAMA_CLOUD, HUGGING_FACE = "ollama", "ollama-cloud", "huggingface"
OLLAMA_PORT = ":11434"

# Hosts that the table's own patterns miss. The resellers' are the defaults in litellm 1.115.1. The
# wildcards, and Azure's hosts other than `api.cognitive`, are not checked against any source.
_HOSTS = {
    "together": r"api\.together\.ai",
    "openai": r".+\.api\.openai\.com",
    "anthropic": r"aws-external-anthropic\..+\.api\.aws",
    "aws": r"(.+\.)?bedrock[\w-]*\..+\.(amazonaws\.com|api\.aws)",
    "azure": r".+\.(openai\.azure\.(us|cn)|(inference|models)\.ai\.azure\.com"
    r"|api\.cognitive\.microsoft\.com)",
    "mistral": r".+\.mistral\.ai",
    "x-ai": r".+\.api\.x\.ai",
    "openrouter": r".+\.openrouter\.ai",
    HUGGING_FACE: r".+\.huggingface\.(co|cloud)",
    OLLAMA_CLOUD: r"(.+\.)?ollama\.com",
    "dashscope": r"dashscope[\w-]*\.aliyuncs\.com",
    "deepinfra": r"api\.deepinfra\.com",
    "featherless": r"api\.featherless\.ai",
    "friendli": r"api\.friendli\.ai",
    "hyperbolic": r"api\.hyperbolic\.(ai|xyz)",
    "nebius": r"api\.\w+\.nebius\.(ai|com)",
    "nscale": r"inference\.api\.nscale\.com",
    "nvidia": r"integrate\.api\.nvidia\.com",
    "sambanova": r"api\.sambanova\.ai",
}
_BEDROCK_NAMES = ("bedrock", "bedrock_converse", "anthropic_bedrock", "aws-bedrock")
_VERTEX_NAMES = ("vertex_ai", "google_vertexai", "google_anthropic_vertex", "google-vertex-ai")
# What LiteLLM, LangChain, CrewAI and Cloudflare's gateway call the sellers that we name otherwise.
_OTHER_NAMES = {
    "aws": _BEDROCK_NAMES,
    "azure": ("azure_openai", "azure_ai", "azure-openai"),
    "cloudflare": ("workers-ai",),
    "cohere": ("cohere_chat",),
    "fireworks": ("fireworks_ai",),
    "google": ("gemini", "google_genai", "google-ai-studio", *_VERTEX_NAMES),
    "mistral": ("mistralai",),
    "moonshotai": ("moonshot",),
    "nvidia": ("nvidia_nim",),
    OLLAMA: ("ollama_chat",),
    "perplexity": ("perplexity-ai",),
    "together": ("together_ai",),
    "x-ai": ("xai", "grok"),
}
_AZURE_DEPLOYMENT = re.compile(r"(?:/openai/deployments|/azure-openai/[^/]+)/([^/]+)/")
_VERTEX = re.compile(r"/locations/([^/]+)/(?:publishers|endpoints)/")
_OPAQUE_ARN = re.compile(r"arn:(?!.*:(foundation-model|inference-profile)/)")


class Sale(NamedTuple):
    """What a request's address and its model's name say about its price."""

    seller: str | None  # None if only the model's name can tell
    model: str
    is_deployment: bool = False  # `model` is a name that the customer chose
    regional: bool = False  # OpenAI's regional processing
    region: str | None = None  # one of `regions`
    on_vertex: bool = False
    is_guess: bool = False  # the host is remote, and nothing says whose prices it charges


@cache
def _names() -> dict[str, str]:
    own = (*(provider.id for provider in table.providers()), *_HOSTS, OLLAMA)
    others = {name: seller for seller, names in _OTHER_NAMES.items() for name in names}
    return {seller: seller for seller in own} | others


def named(name: str) -> str | None:
    """The seller that a user or a library means by `name`."""
    return _names().get(name.lower())


def split(name: str) -> tuple[str | None, str]:
    """The seller and the model in `seller:model` or `seller/model`, or None and all of `name`."""
    start, *rest = re.split("[:/]", name, maxsplit=1)
    seller = named(start) if rest else None
    if seller == HUGGING_FACE and "/" in rest[0]:  # LiteLLM's `huggingface/PROVIDER/MODEL`
        provider, model = rest[0].split("/", 1)
        if routed := named(f"{seller}_{provider}"):
            return routed, model
    return (seller, rest[0]) if seller else (None, name)


def region(name: str) -> str | None:
    """The dearest region that `seller:model` may be served in. `aws:` and `google:` mean the
    table's own prices, and the names of Bedrock and Vertex mean any region."""
    start = re.split("[:/]", name.lower(), maxsplit=1)[0]
    if start in _VERTEX_NAMES:
        return regions.VERTEX
    if start in _BEDROCK_NAMES:
        return regions.on_bedrock("", name) or regions.BEDROCK
    return regions.on_bedrock("", name) if start == "aws" else None


def prefix(sale: Sale) -> str:
    """What stands before a model's name for its seller and its region."""
    if sale.region:
        return _VERTEX_NAMES[0] if sale.region == regions.VERTEX else _BEDROCK_NAMES[0]
    return sale.seller or ""


def qualified(seller: str, model: str) -> str:
    """The table's name for `model` at `seller`."""
    if seller == HUGGING_FACE and ":" in model:
        seller, model = _routed(model)
    return f"{seller}:{model}"


def _routed(model: str) -> tuple[str, str]:
    """The seller and the model in `model:provider`, at Hugging Face's router."""
    model, _, provider = model.rpartition(":")
    return f"{HUGGING_FACE}_{provider}", model


def at(host: str, path: str) -> str | None:
    """The seller at an address, if it is a known one."""
    if host == "gateway.ai.cloudflare.com":  # /v1/ACCOUNT/GATEWAY/SELLER/
        return named("".join(path.split("/")[4:5]))
    url = f"https://{host}{path}/"
    listed = (p.id for p in table.providers() if re.match(p.api_pattern, url))
    others = (seller for seller, pattern in _HOSTS.items() if re.fullmatch(pattern, host))
    return next(listed, None) or next(others, None)


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified


@lru_cache(maxsize=1024)
def sale(host: str, path: str, model: str, implied: str | None, stated: str | None) -> Sale:
    """The seller is the one that the user `stated`, the host's, or the one `implied` by the API."""
    deployment, location = _AZURE_DEPLOYMENT.search(path), _VERTEX.search(path)
    seller = stated or at(host, path) or implied
    seller = seller or ("azure" if deployment else "google" if location else None)
    if deployment or seller == "azure":  # it runs the deployment, whatever the body names
        return Sale(seller, deployment[1] if deployment else model, is_deployment=True)
    if seller == HUGGING_FACE and ":" in model:
        seller, model = _routed(model)
    elif seller == OLLAMA and re.search("[-:]cloud$", model):  # a local server passes these on
        seller = OLLAMA_CLOUD
    elif seller == "aws":
        is_opaque = bool(_OPAQUE_ARN.match(model))
        return Sale(seller, model, is_opaque, region=regions.on_bedrock(host, model))
    elif seller == "google" and (location or "aiplatform" in host):
        is_regional = location[1] != "global" if location else not host.startswith("aiplatform.")
        return Sale(seller, model, region=regions.VERTEX if is_regional else None, on_vertex=True)
    regional = host.endswith(".api.openai.com")
    return Sale(seller, model, regional=regional, is_guess=not (seller or is_loopback(host)))
