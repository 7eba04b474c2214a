"""`calc caps`. Patches are applied by git, and their results run on the real SDKs."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.scan.measure import ENVIRONMENT, crewai_python

HEAD = """import agents, anthropic, crewai, functools, litellm, openai, os
from google import genai
from langchain.chat_models import init_chat_model
from langchain_ollama import ChatOllama
from langchain_openai import ChatOpenAI as Chat
"""
CHAT = "openai.OpenAI().chat.completions.create"
ASK = 'model="gpt-4o", messages=[]'
GEMINI = "genai.Client().models.generate_content"
VERDICTS = {
    f"{CHAT}({ASK})": "uncapped max_completion_tokens",
    f"{CHAT}({ASK}, max_tokens=9)": "",
    f"{CHAT}(model='o3', max_tokens=9)": "misnamed max_completion_tokens",
    f"{CHAT}(model='deepseek-chat')": "uncapped max_tokens",
    f"{CHAT}(max_tokens=openai.NOT_GIVEN)": "none",
    f"{CHAT}(max_tokens=9, n=3)": "beyond-cap",
    f"{CHAT}(max_tokens=9, n=1)": "",
    f"{CHAT}(extra_body={{'max_tokens': 9}})": "",
    f"def f(**rest): {CHAT}(**rest)": "cant-tell",
    f"def f(cap=None): {CHAT}(max_tokens=cap)": "none",
    f"CAP = None\ndef f(CAP): {CHAT}(max_tokens=CAP)": "",
    f"K = {{'max_tokens': 9}}\n{CHAT}(**K)": "",
    f"K = {{}}\nK.update(more)\n{CHAT}(**K)": "cant-tell",
    f"functools.partial({CHAT}, n=1)": "cant-tell",
    "def f(c): c.responses.create(model=m, max_tokens=9)": "misnamed max_output_tokens",
    "c.responses.create(model=m, max_output_tokens=99, tools=[{'type': 'mcp'}])": "beyond-cap",
    "c.messages.create(model=m, max_tokens=9, tools=[{'type': 'web_fetch', 'max_uses': 1}])": "",
    "anthropic.Anthropic().beta.messages.tool_runner(max_tokens=9)": "beyond-cap",
    "class A:\n def f(self): self.c = anthropic.Anthropic(); self.c.messages.stream()": "uncapped",
    "twilio.messages.create(to=number)": "",
    f"{GEMINI}(config={{'max_output_tokens': 9}})": "beyond-cap",
    f"{GEMINI}(config=dict(max_output_tokens=9, automatic_continuation=False))": "",
    "Chat().bind(max_tokens=9)": "",
    "llm = Chat().bind_tools([])\nllm.invoke('hi', max_tokens=9)": "cant-tell",
    "class Mine(Chat): pass\nMine()": "cant-tell",
    "def f(Chat): Chat()": "",
    "a = b\nb = a\na()\nChat(max_tokens=a)": "",
    "ChatOllama(max_tokens=9)": "ignored num_predict",
    "ChatOllama(num_predict=-1)": "none",
    "init_chat_model('ollama:llama3')": "uncapped num_predict",
    "agents.Agent[int](name='a')": "uncapped model_settings.max_tokens",
    "agents.Agent(model_settings=make())": "cant-tell",
    "a = agents.Agent()\nrun(a, run_config={'model_settings': {'max_tokens': 9}})": "cant-tell",
    "crewai.LLM('gemini/gemini-2.5-pro', max_tokens=9)": "ignored max_output_tokens",
    "crewai.Agent(llm='gpt-4o', max_tokens=9)": "ignored",
    "crewai.Agent(config=roles['writer'])": "cant-tell",
    "crewai.Agent(llm=crewai.LLM(model=os.getenv('MODEL'), max_tokens=9))": "",
    "litellm.acompletion('gpt-4o', [])": "uncapped max_tokens",
    "def broken(:": "unreadable",
}

CLIENT = "from openai import OpenAI\nask = OpenAI().chat.completions.create\n"
PLAIN = f"{CLIENT}ask({ASK})\n"
LAYOUTS = {
    "crlf.py": f"{CLIENT}ask(\n  {ASK},  # (a, b)\n)\n".replace("\n", "\r\n"),
    "cr.py": PLAIN.replace("\n", "\r"),
    "bom.py": "\ufeff" + PLAIN.replace("\n", "; ", 2),
    "latin.py": f"# coding: latin-1\n{CLIENT}é = 'éé'; ask({ASK})\n".encode("latin-1"),
    "sjis.py": f"# coding: shift_jis\n{CLIENT}x = '表示'; ask({ASK})\n".encode("shift_jis"),
    "wide.py": f"{CLIENT}\f\nx = '😀\u2028é'; ask({ASK})\n",
    "tabs.py": f"{CLIENT}if ask:\n\task(\n\t\t{ASK}  # no comma,\n\t)\n",
    "unended.py": f"{CLIENT}ask({ASK},)",
    "spread.py": f"{CLIENT}ask(**(dict({ASK})))\n",
    "sub/a b é.py": PLAIN,
    '-"odd"\\\tname.py': PLAIN,
}
GENAI = "from google import genai\nfrom google.genai import types\nc = genai.Client()\n"
GENERATE = "c.models.generate_content(model='gemini-2.5-pro', contents='hi'"
AGENT = "from agents import Agent, Runner\n"
RUN = "Runner.run_sync(Agent(name='a'{}), 'hi')\n"
PROGRAMS = {
    "nested.py": f"{CLIENT}ask({ASK}, user=ask({ASK}).id)\n",
    "none.py": f"{CLIENT}CAP = None\nask({ASK}, max_tokens=CAP)\nask({ASK}, max_tokens=None)\n",
    "responses.py": "import openai\nopenai.responses.create(model='o3', input='', max_tokens=77)\n",
    "claude.py": "import anthropic\nanthropic.Anthropic().messages.create(model='c', messages=[])",
    "gemini_bare.py": f"{GENAI}{GENERATE})\n{GENERATE}, config=None)\n",
    "gemini_dict.py": f"{GENAI}K = {{}}\n{GENERATE}, config=K)\n{GENERATE}, config={{'seed':(1)}})",
    "gemini_typed.py": f"{GENAI}K = types.GenerateContentConfig()\n"
    + f"{GENERATE}, config=K)\n" * 2,
    "lc_openai.py": "import langchain_openai as lc\nlc.ChatOpenAI().invoke('hi')\n",
    "lc_claude.py": "from langchain_anthropic import *\nChatAnthropic(model='c').invoke('hi')\n",
    "lc_init.py": "from langchain import chat_models as m\nm.init_chat_model(('o3')).invoke('hi')",
    "lc_agent.py": "from langchain.agents import create_agent\n"
    "create_agent('openai:gpt-4o').invoke({'messages': ['hi']})\n",
    "sdk_bare.py": AGENT + RUN.format("") * 2,
    "sdk_lazy.py": f"def f():\n    {AGENT}    {RUN.format('')}f()\n",
    "sdk_set.py": f"import agents\n{AGENT}" + RUN.format(", model_settings=agents.ModelSettings()"),
}
CREWS = {
    "llm.py": "from crewai import LLM\nLLM('gpt-4o').call('hi')\n",
    "agent.py": "from crewai import Agent\n"
    "Agent(role='r', goal='g', backstory='b', llm='gpt-4o').llm.call('hi')\n",
}
RUNNER = "import runpy, sys\nfor path in sys.argv[1:]: runpy.run_path(path)"


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def git(*arguments, **options):
    subprocess.run(["git", *arguments], check=True, **options)


def codes(calc, *paths):
    return [found["code"] for found in calc("caps", *paths, "--json").json["findings"]]


def patched(calc, text):
    path = calc.write(text, "a.py")
    calc("caps", "a.py", "--patch", "caps.diff")
    git("apply", "--allow-empty", "caps.diff")
    return path.read_bytes().decode()


def caps_sent(calc, provider, programs, python):
    paths = {calc.write(text, f"app/{name}") for name, text in programs.items()}
    before = {path: path.read_bytes() for path in paths}
    command = [sys.executable, "-m", "calculus", "caps", ".", "--patch", "-", "--cap", "77"]
    environment = ENVIRONMENT | {"HOME": str(calc.folder)}
    made = subprocess.run(command, cwd="app", env=environment, capture_output=True)
    assert made.returncode == 1 and before == {path: path.read_bytes() for path in paths}
    git("init", "-q")
    git("apply", cwd="app", input=made.stdout)  # below the repository's top
    assert set(codes(calc, "app")) <= {"beyond-cap"}

    environment |= {"GOOGLE_API_KEY": "mock"}
    environment |= {f"{name}_BASE_URL": provider.url for name in ("ANTHROPIC", "GOOGLE_GEMINI")}
    environment |= dict.fromkeys(["OPENAI_BASE_URL", "OPENAI_API_BASE"], f"{provider.url}/v1")
    subprocess.run([python, "-c", RUNNER, *paths], env=environment, check=True, timeout=120)
    return [exchange.output for exchange in provider.exchanges]


@pytest.mark.parametrize("source", VERDICTS)
def test_verdict(calc, source):
    result = calc("caps", calc.write(HEAD + source, "a.py"), "--json")
    expected = VERDICTS[source].split()
    found = [[f["code"], f["parameter"]][: len(expected)] for f in result.json["findings"]]
    assert (result.status, found) == ((1, [expected]) if expected else (0, []))


def test_patches_run_on_the_sdks(calc, provider):
    sent = caps_sent(calc, provider, LAYOUTS | PROGRAMS, sys.executable)
    assert sent == [77] * (len(LAYOUTS) + len(PROGRAMS) + 6)  # six of them call twice


def test_patches_run_on_crewai(calc, provider):
    try:
        python = crewai_python()
    except FileNotFoundError as error:
        pytest.skip(str(error))
    assert caps_sent(calc, provider, CREWS, python) == [77, 77]


def test_a_patch_keeps_the_layout(calc):
    before = "c.responses.create(\r\n\tmodel=m,  # é\r\n)"
    assert patched(calc, before) == before[:-1] + "\tmax_output_tokens=4096,\r\n)"


def test_a_cap_leaves_room_for_thinking(calc):
    call = "c.messages.create(model=m, thinking={'budget_tokens': 10_000}"
    assert patched(calc, f"{call})") == f"{call}, max_tokens=14096)"


@pytest.mark.parametrize(
    "source",
    [
        f"def f(**rest): {CHAT}(**rest)",
        f"SHARED = {{'max_output_tokens': 9}}\n{CHAT}(**SHARED)",
        "from agents import Agent\nfrom mine import ModelSettings\nAgent()",
        "crewai.LLM(model=os.getenv('MODEL'))",
        "c.responses.create(model=m, max_tokens=9, max_completion_tokens=9)",
        f"{CHAT}(model='o3', max_tokens=9, max_completion_tokens=None)",
        f"{CHAT}({ASK}, extra_body={{'max_completion_tokens': None}})",
        "Chat(model_kwargs={'max_tokens': None})",
    ],
)
def test_a_doubtful_fix_is_left_out(calc, source):
    assert patched(calc, HEAD + source) == HEAD + source
    assert calc("caps", "a.py", "--json").json["findings"][0]["fixable"] is False


def test_imports_are_followed(calc):
    calc.write("from langchain_openai import ChatOpenAI as Model\nCAP = None", "agents/base.py")
    calc.write("from .base import *\nclass Agent: pass", "agents/__init__.py")
    calc.write("from agents import Agent, Model, base\nAgent()\nModel(max_tokens=base.CAP)", "a.py")
    assert codes(calc, "a.py") == ["none"]


def test_a_patch_for_another_folder_says_where_it_applies(calc, monkeypatch):
    calc.write(PLAIN, "there/a.py")
    monkeypatch.chdir(calc.write("", "here/empty").parent)
    assert str(calc.folder / "there") in calc("caps", "../there", "--patch", "caps.diff").err
    git("apply", Path("caps.diff").resolve(), cwd="../there")
    assert codes(calc, "../there") == []


def test_a_notebook_is_reported_without_a_fix_or_its_text(calc):
    cell = {"cell_type": "code", "source": PLAIN.replace("gpt-4o", "secret")}
    result = calc("caps", calc.write(json.dumps({"cells": [cell]}), "a.ipynb"), "--json")
    (found,) = result.json["findings"]
    assert (found["cell"], found["line"], found["fixable"]) == (1, 3, False)
    assert result.json["schema"] == "calc.caps.v1" and "secret" not in result.out


@pytest.mark.parametrize(
    "flags",
    ["absent.py", "--cap 0", "--cap x", "--patch a.py", "--patch no/such", "--patch - --json"],
)
def test_wrong_usage(calc, flags):
    path = calc.write(PLAIN, "a.py")
    assert calc("caps", path, *flags.split()).status == 2
    assert path.read_text() == PLAIN


def test_a_newline_in_a_file_name_starts_no_line(calc):
    source = "import openai\nopenai.OpenAI().chat.completions.create(model='gpt-4o', messages=[])"
    result = calc("caps", calc.write(source, "a\n::notice::b.py"))
    assert result.status == 1 and "\n::" not in result.out
