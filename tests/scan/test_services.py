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


@pytest.mark.parametrize(("pinned", "status"), [(0, 0), (1, 1)])
def test_an_unseen_call_that_is_pinned_counts_against_the_budget(calc, pinned, status):
    script = calc.write(f"{ASK}import pdfkit\nask()\n{LOOP}pdfkit.render()", "main.py")
    pin = f"calls(pdfkit.render)={pinned}"
    assert calc("scan", script, "--budget", "calls=99", "--set", pin).status == status
