"""However a module is imported, its calls count in the units of the code that imports it."""

import pytest

from tests.scan.test_in_projects import ASK, calls, scan

LOOP = "for _ in range(100): "
PLUG_IN = "from app.base import HANDLERS, ask\nHANDLERS[__name__] = lambda: ask({})"


def units(folder, files):
    (folder / "pyproject.toml").touch()
    return list(map(calls, scan(folder, files)["units"]))


@pytest.mark.parametrize(
    "init",
    [
        "from app.llm import ask",
        "from app.llm import *",
        "from app import llm\nask = llm.ask",
        "import app.llm\nask = app.llm.ask",
        "import app.llm as inner\nask = inner.ask",
        "def __getattr__(name):\n    from . import llm\n    return getattr(llm, name)",
        "from importlib import import_module\n"
        "def __getattr__(name):\n"
        "    if name == 'ask': return import_module('.llm', __name__).ask\n"
        "    raise AttributeError(name)",
    ],
)
def test_a_package_passes_on_a_name(init, tmp_path):
    main = f"from app import ask\n{LOOP}ask()"
    assert units(tmp_path, {"main.py": main, "app/__init__.py": init, "app/llm.py": ASK}) == [100]


@pytest.mark.parametrize(
    "load",
    [
        "for name in ('one', 'five'): importlib.import_module(f'{__name__}.{name}')",
        "for name in ('one', 'five'): importlib.import_module('.' + name, __package__)",
        "for name in ('one', 'five'): __import__('app.' + name)",
        "for x in pkgutil.iter_modules(__path__): importlib.import_module(f'{__name__}.{x.name}')",
        "for _, x, _ in pkgutil.walk_packages(__path__, 'app.'): importlib.import_module(x)",
        "for x in input().split(): importlib.import_module(f'.{x}', package=__name__)",
    ],
)
def test_a_registry_has_what_its_modules_put_there(load, tmp_path):
    files = {
        "main.py": f"from app import HANDLERS\n{LOOP}HANDLERS[input()]()",
        "app/__init__.py": f"import importlib, pkgutil\nfrom .base import HANDLERS\n{load}",
        "app/base.py": f"{ASK}HANDLERS = {{}}",
        "app/one.py": PLUG_IN.format(1),
        "app/five.py": PLUG_IN.format(5),
    }
    assert units(tmp_path, files) == [500]


@pytest.mark.parametrize(
    "source",
    [
        "import importlib\nllm = importlib.import_module('lib.llm')",
        "import importlib\nllm = importlib.import_module('lib.' + input())",
        "llm = __import__('lib.llm', fromlist=['ask'])",
        "import sys\nsys.path.insert(0, 'lib')\nimport llm",
    ],
)
def test_a_module_that_is_found_at_run_time_is_followed(source, tmp_path):
    assert units(tmp_path, {"main.py": f"{source}\n{LOOP}llm.ask()", "lib/llm.py": ASK}) == [100]


@pytest.mark.parametrize("script", ["main.py", "adapters/main.py"])
def test_a_module_that_wraps_a_package_of_its_name_does_not_hide_it(script, tmp_path):
    ask = "litellm.completion(model='gpt-4o', messages=[])"
    files = {
        script: f"import sys, litellm\nsys.path.append('.')\n{LOOP}{ask}",
        "adapters/__init__.py": "",
        "adapters/litellm.py": "def speak():\n    from litellm import speech\n",
    }
    assert 100 in units(tmp_path, files)
