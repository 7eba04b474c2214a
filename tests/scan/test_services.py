"""A service's routes, tasks and plug-ins can make more calls than its files show at first."""

import pytest

from tests.scan.test_imports import LOOP
from tests.scan.test_in_projects import ASK

APP = f"{ASK}from fastapi import FastAPI\napp = FastAPI()\n"
SERVICES = {
    "a list that another route fills": APP + "DOCS = ['a']\n"
    "@app.post('/')\ndef add(doc: str): DOCS.append(doc)\n"
    "@app.get('/')\ndef read(): [ask() for _ in DOCS]\n"
    "if __name__ == '__main__': print(app)",
    "an object that another route fills": APP + "class Store:\n"
    "    def __init__(self): self.docs = ['a']\n    def keep(self, doc): self.docs.append(doc)\n"
    "store = Store()\n@app.post('/')\ndef add(doc: str): store.keep(doc)\n"
    "@app.get('/')\ndef read(): [ask() for _ in store.docs]",
    "a list on a class": APP + "class Store: docs = []\n"
    "@app.post('/')\ndef add(doc: str): Store.docs.append(doc)\n"
    "@app.get('/')\ndef read(): [ask() for _ in Store.docs]",
    "a list in an app's factory": APP + "def create():\n    docs = []\n"
    "    @app.post('/')\n    def add(doc: str): docs.append(doc)\n"
    "    @app.get('/')\n    def read(): [ask() for _ in docs]\ncreate()",
    "a number that another route sets": APP + "class Limits: pass\n"
    "limits = Limits()\nlimits.n = 1\n@app.post('/')\ndef change(n: int): limits.n = n\n"
    "@app.get('/')\ndef read(): [ask() for _ in range(limits.n)]",
    "a flag that an earlier request sets": APP + "class Chat:\n"
    "    def __init__(self): self.is_old = False\n    def say(self):\n"
    "        for _ in range(100 if self.is_old else 1): ask()\n        self.is_old = True\n"
    "chat = Chat()\n@app.get('/')\ndef read(): chat.say()",
    "a list that outlasts a rerun": f"{ASK}import streamlit as st\n"
    "@st.cache_resource\ndef kept(): return []\ndocs = kept()\ndocs.append('a')\n"
    "for _ in docs: ask()",
    "a signal": f"{ASK}from django.dispatch import receiver\n@receiver(0)\ndef saved(): ask()",
    "a limit that is replaced": f"{ASK}from tenacity import retry, stop_after_attempt\n"
    "@retry(stop=stop_after_attempt(2))\ndef work(): ask()\n"
    "work.retry_with(stop=stop_after_attempt(100))()",
    "a task queue": f"{ASK}from celery import shared_task\n"
    f"@shared_task\ndef work(): ask()\n{LOOP}work.delay()",
    "entry points": f"{ASK}from importlib.metadata import entry_points\n"
    f"for point in entry_points(group='x'):\n    work = point.load()\n    {LOOP}work()",
    "a dotted name": f"{ASK}from importlib import import_module\n"
    f"work = getattr(import_module(input()), input())\n{LOOP}work()",
    "a module from a file": f"{ASK}import importlib.util as util\n"
    f"plug_in = util.module_from_spec(util.spec_from_file_location('p', input()))\n"
    f"{LOOP}plug_in.handle()",
    "a library that calls an override": f"{ASK}from chatkit.server import ChatKitServer\n"
    "class Desk(ChatKitServer):\n    def respond(self): ask()\n"
    f"desk = Desk()\n{LOOP}desk.process('')",
}


@pytest.mark.parametrize("name", SERVICES)
def test_a_budget_that_it_can_pass_fails(calc, name):
    result = calc("scan", calc.write(SERVICES[name], "main.py"), "--budget", "calls=99")
    assert result.status == 1


ROUTE = "@app.get('/')\ndef read(): ask()"
EACH_REQUEST = [
    "@app.get('/', dependencies=[Depends(check)])\ndef read(): ask()",
    f"app = FastAPI(dependencies=[Depends(check)])\n{ROUTE}",
    "User = Annotated[str, Depends(check)]\n@app.get('/')\ndef read(user: User): ask()",
    "class Check:\n    def __call__(self): ask()\n"
    "@app.get('/')\ndef read(user=Depends(Check())): ask()",
    f"@app.middleware('http')\ndef before(request): ask()\n{ROUTE}",
    "class Body(BaseModel):\n    text: str\n"
    "    @field_validator('text')\n    def safe(cls, text): ask()\n"
    "@app.post('/')\ndef read(body: Body): ask()",
]


@pytest.mark.parametrize("source", EACH_REQUEST)
def test_what_runs_for_each_request_counts_in_the_route(calc, source):
    head = f"{APP}from fastapi import Depends\nfrom pydantic import BaseModel, field_validator\n"
    head += "from typing import Annotated\ndef check(): ask()\n"
    (unit,) = calc("scan", calc.write(head + source, "main.py"), "--json").json["units"]
    assert unit["bound"]["calls"] == 2


def test_a_setting_that_another_module_assigns_is_unknown(calc):
    calc.write("ROUNDS = 1", "settings.py")
    source = "import settings\n@app.post('/')\ndef change(): settings.ROUNDS = 100\n"
    source += "@app.get('/')\ndef read(): [ask() for _ in range(settings.ROUNDS)]"
    assert calc("scan", calc.write(APP + source, "main.py"), "--budget", "calls=99").status == 1


URL = "'https://api.openai.com/v1/chat/completions'"
THREE_CALLS = [
    "from langfuse.openai import openai\nask = lambda: openai.chat.completions.create()",
    "import httpx\nclient = httpx.Client(base_url='https://api.anthropic.com/v1')\n"
    "ask = lambda: client.post('/messages')",
    f"import httpx\nclient = httpx.Client()\nmade = client.build_request('POST', {URL})\n"
    "ask = lambda: client.send(made)",
    f"from urllib.request import Request, urlopen\nmade = Request({URL})\n"
    "ask = lambda: urlopen(made)",
    "import requests\nask = lambda: requests.post(input(), json={'model': 'm', 'messages': []})",
    "import requests\nfrom pydantic_settings import BaseSettings\n"
    f"class Settings(BaseSettings):\n    url: str = {URL}\n"
    "ask = lambda: requests.post(Settings().url)",
    "from langchain.chains import LLMChain\nfrom langchain_openai import ChatOpenAI\n"
    "ask = lambda: LLMChain(llm=ChatOpenAI()).apply([{}])",
]


@pytest.mark.parametrize("source", THREE_CALLS)
def test_a_request_counts_however_it_is_sent(calc, source):
    script = calc.write(f"{source}\nfor _ in range(3): ask()", "main.py")
    assert [unit["bound"]["calls"] for unit in calc("scan", script, "--json").json["units"]] == [3]


@pytest.mark.parametrize(("pinned", "status"), [(0, 0), (1, 1)])
def test_an_unseen_call_that_is_pinned_counts_against_the_budget(calc, pinned, status):
    script = calc.write(f"{ASK}import pdfkit\nask()\n{LOOP}pdfkit.render()", "main.py")
    pin = f"calls(pdfkit.render)={pinned}"
    assert calc("scan", script, "--budget", "calls=99", "--set", pin).status == status
