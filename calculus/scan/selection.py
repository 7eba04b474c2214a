"""Searches each file's text to choose those worth analysing: the ones that may lead to a model."""

from __future__ import annotations

import re
from typing import NamedTuple

from calculus.scan.notebooks import MAGIC_CALL
from calculus.scan.outside import IMPORT, imports_outside
from calculus.scan.project import File, Unreadable
from calculus.scan.python.machine import Machine
from calculus.scan.python.operators import MODEL_URL

BUILDS = (
    r"StateGraph|MessageGraph|create_\w*(agent|supervisor|swarm)\(|Crew\(|AgentExecutor"
    r"|@entrypoint|\(Flow\b|\.add_node\("
)
RUNS = (
    r"Runner\.|\.a?(invoke|stream|stream_events|batch)\b|kickoff|(completions|messages"
    r"|responses)\.(create|parse|stream)|tool_runner|litellm\.a?completion|from litellm"
    r"|generate_content|on_invoke_tool"
)
# In a file that imports a model's library or names its route, these may run a model too.
MAY_RUN = (
    r"\.a?(invoke|run|run_sync|run_streamed|predict|generate|call|create|parse|chat|post"
    r"|request)\b|llm\("
)
_LIBRARY = (
    r"^\s*(from|import) (lang(chain|graph)|crewai|(openai|anthropic|litellm|groq|together)\b)"
)
_RENAMED_RUNNER = r"Runner(\(\)| as )"
_DIRECT = re.compile(f"{_LIBRARY}|{_RENAMED_RUNNER}|{MODEL_URL.pattern}", re.MULTILINE)
_MARKERS = re.compile(f"{BUILDS}|{RUNS}|{MAGIC_CALL}|import_module|__import__")
_SCRIPT = re.compile(r"^(if __name__|for |while |with |try:|asyncio\.run|[\w.]+\()", re.MULTILINE)
_REGISTERS = re.compile(r"^@?[\w.]*(register|append|add_)\w*\b(?! =)", re.MULTILINE)
_MODEL_LIBRARY = re.compile(
    r"lang(chain|graph)|crewai|agents$|openai|anthropic|litellm|genai|generativeai|vertexai"
    r"|ollama|llama|autogen|dspy|boto3|groq|mistral|cohere|instructor|pydantic_ai|transformers"
)


def is_direct(file: File) -> bool:
    return bool(_DIRECT.search(file.text))


def _has_markers(file: File) -> bool:
    try:
        return bool(_MARKERS.search(file.text)) or is_direct(file)
    except Unreadable:
        return True  # so that it is reported


def imported_words(file: File) -> set[str]:
    return set(re.findall(r"\w+", " ".join(IMPORT.findall(file.text))))


def module_name(file: File) -> str:
    return file.folder.name if file.path.stem == "__init__" else file.path.stem


class Selection(NamedTuple):
    scripts: list[File]
    borrowers: set[File]  # these import unscanned modules that lead to a model


def choose_scripts(m: Machine) -> Selection:
    """The files that build or run a workflow, and the scripts that import them, directly or not.

    It also tells the machine which modules to run as soon as they are imported (`eager`), and
    which lead to no model library (`far`).
    """
    wanted, outside = set(m.project.files), imports_outside(m.project)
    marked = [file for file in outside if _has_markers(file)]
    found, texts = list(marked), {}
    for file in outside.keys() - marked:
        try:
            texts[file] = imported_words(file)
        except Unreadable:
            continue
    fresh = marked
    while fresh:
        names = set(map(module_name, fresh))
        fresh = [file for file, imported in texts.items() if imported & names]
        for file in fresh:
            del texts[file]
        found += [file for file in fresh if _SCRIPT.search(file.text)]
    borrowers = {file for file in wanted if outside[file] - texts.keys()}
    # What only imports a workflow has no effect on it, unless it has statements of its own.
    m.eager = {
        *found,
        *(file for file in outside.keys() - texts.keys() if file.path.stem == "__init__"),
        *(f for f in texts if _REGISTERS.search(f.text)),
    }
    near = [file for file, imported in texts.items() if any(map(_MODEL_LIBRARY.match, imported))]
    while near:
        names = set(map(module_name, near))
        texts = {file: imported for file, imported in texts.items() if file not in near}
        near = [file for file, imported in texts.items() if imported & names]
    m.far = set(texts)
    scripts = sorted(wanted.intersection(found) | borrowers, key=lambda file: file.name)
    return Selection(scripts, borrowers)
