"""Names from installed packages: those that we know, those that call no model, and the rest."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Hashable
from functools import cache
from typing import TypeAlias

from calculus.scan.python import opaque
from calculus.scan.python.machine import Machine
from calculus.scan.python.values import Args, Opaque, Trust, Value

Meaning: TypeAlias = Callable[[Machine, Args], Value]

_meanings: dict[str, Meaning] = {}
constants: dict[str, Value] = {}
fallbacks: dict[str, Callable[[str], Meaning | None]] = {}
"""For a package, what any other of its dotted names means."""

# Well-known packages that call no model themselves.
_HARMLESS = sys.stdlib_module_names | set(
    """
    aiofiles aiohttp aiosqlite agentops alembic anyio arxiv asyncpg attr attrs backoff bs4
    cachetools calc celery chainlit chardet chromadb click colorama cryptography cv2 dateutil
    ddgs django docker docx dotenv duckduckgo_search elasticsearch faiss fastapi feedparser fitz
    flask flask_cors git github gradio graphviz httpx httpx2 IPython jinja2 joblib jose json5
    json_repair jsonschema jwt langfuse langsmith logfire loguru lxml markdown markdownify
    matplotlib mlflow motor neo4j nest_asyncio networkx nltk numpy openpyxl opentelemetry orjson
    pandas passlib pdfplumber PIL pinecone playwright plotly polars pptx prometheus_client
    psutil psycopg psycopg2 psycopg_pool pydantic pydantic_core pydantic_settings pymongo
    pymupdf pypdf PyPDF2 pytest pytz qdrant_client questionary redis regex reportlab requests
    rich scipy seaborn selenium sentry_sdk sklearn sqlalchemy sqlmodel sse_starlette starlette
    streamlit structlog sympy tabulate tavily tenacity termcolor tiktoken toml tomli tqdm typer
    typing_extensions urllib3 uvicorn weave weaviate websockets werkzeug wikipedia yaml yfinance
    """.split()  # noqa: SIM905
)
_NEVER_LOCAL = re.compile(
    r"(langchain|langgraph)(_(core|openai|anthropic|community|swarm|supervisor)(_.*)?)?"
    r"|crewai|openai|anthropic|typing|os|asyncio|json|logging"
)
_HOLDS_ANYTHING = {"session_state", "user_session", "g", "current_app", "modules"}


def family(package: str) -> str:
    return next((name for name in ("langchain", "langgraph") if package.startswith(name)), package)


def is_never_local(package: str) -> bool:
    return bool(_NEVER_LOCAL.fullmatch(package)) or package in sys.builtin_module_names


def is_harmless(package: str) -> bool:
    return package in _HARMLESS


def means(*names: str) -> Callable[[Meaning], Meaning]:
    """Each is a package's family, then the last one or two parts of a name in it."""

    def register(meaning: Meaning) -> Meaning:
        _meanings.update(dict.fromkeys(names, meaning))
        return meaning

    return register


@cache
def external(dotted: str) -> Value:
    package, *parts = dotted.split(".")
    keys = [".".join([family(package), *parts[-length:]]) for length in (2, 1)]
    if constant := next(filter(None, map(constants.get, keys)), None):
        return constant
    meaning = next(filter(None, map(_meanings.get, keys)), None)
    if meaning is None and (fallback := fallbacks.get(family(package))):
        meaning = fallback(dotted)
    return External(dotted, meaning)


class External(Value):
    def __init__(self, dotted: str, meaning: Meaning | None) -> None:
        self.dotted, self.meaning, self.name = dotted, meaning, dotted.rpartition(".")[2]
        self.package = dotted.partition(".")[0]
        self.is_harmless = is_harmless(self.package)

    def _as_data(self) -> Opaque:
        return Opaque(self.name, Trust.DATA if self.is_harmless or self.meaning else Trust.FOREIGN)

    def attr(self, m: Machine, name: str) -> Value:
        if name in _HOLDS_ANYTHING and self.is_harmless:
            return Opaque(name, Trust.LOOSE)
        return external(f"{self.dotted}.{name}") if self.dotted.count(".") < 12 else self._as_data()

    def item(self, m: Machine, key: Value) -> Value:
        return self if self.name[:1].isupper() else self._as_data().item(m, key)

    def truth(self, m: Machine) -> bool | None:
        return None

    def signature(self, m: Machine) -> Hashable:
        return self

    def call(self, m: Machine, args: Args) -> Value:
        if self.meaning:
            return self.meaning(m, args)
        if not self.is_harmless:
            if self.name[:1].isupper():  # making an object is taken to be free; using it is not
                m.assume("constructors from other packages call no model")
                return opaque.escape(m, args, foreign=True)
            name = self.name if "." not in self.dotted else f"{self.package}.{self.name}"
            return opaque.unseen_run(m, self.name, name, args)
        if self.package not in sys.stdlib_module_names and self.package != "calc":
            m.assume(f"`{self.package}` calls no model")
        return opaque.library_call(m, self.name, args)
