"""What a function's syntax alone says that it may name, change and give back."""

from __future__ import annotations

import ast
import re
from functools import cache
from typing import Any

_LOOP_WEIGHT = 3  # a loop's body is interpreted about so often
_DISPLAYS = (ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp)
_COLLECTIONS = {"list", "dict", "set", "sorted", "deque", "defaultdict", "Counter", "OrderedDict"}
_PLAIN_TYPES = {"str", "int", "float", "bool", "bytes", "None", "Path", "datetime", "Optional"}
# The functions and methods that give text, a number or a truth value, and keep nothing.
_PLAIN_CALLS = set(
    """
    str int float bool len repr round abs print isinstance hasattr any all range format join strip
    lstrip rstrip lower upper replace startswith endswith dumps isoformat hexdigest encode decode
    debug info warning error exception critical
    """.split()  # noqa: SIM905
)
# These give an object's parts, and leave the object alone.
_UNPACKING = {"list", "tuple", "set", "dict", "sorted", "enumerate", "zip", "sum", "min", "max"}
_EDITING = set(
    """
    append appendleft extend extendleft insert add update setdefault pop popleft popitem remove
    discard clear sort reverse rotate move_to_end put put_nowait get_nowait send difference_update
    intersection_update symmetric_difference_update __setitem__ __delitem__ __iadd__ __ior__
    """.split()  # noqa: SIM905
)
_EDITING_MODULES = {"heapq", "bisect", "random", "operator"}
_REFLECTIVE = {"vars", "globals", "locals", "exec", "eval"}
_REFLECTIVE |= {"__dict__", "getmembers", "attrgetter", "methodcaller"}
# These may make another instance of an object's class, or reach the class itself.
_CLASS_USES = {"type", "__class__", "replace", "copy", "deepcopy", "model_copy", "evolve"}
_LISTS = (ast.List, ast.ListComp, ast.Tuple)
_BY_NAME = {"getattr": ast.Load, "setattr": ast.Store, "delattr": ast.Store}


class CodeFacts:
    """Of a function and all that is defined in it. An attribute's name has a leading dot."""

    def __init__(self, function: Any) -> None:
        self.variables: set[str] = set()  # that it reads from around it
        self.attributes: set[str] = set()  # that it reads, without the dot
        self.methods: set[str] = set()  # those that it calls
        self.exposed: set[str] = set()  # the names whose objects it may change, keep or hand on
        self.assigned: set[str] = set()  # attributes, and `global` or `nonlocal` variables
        self.imports: list[ast.Import | ast.ImportFrom] = []
        self.weight = 0  # about how many statements it takes to follow
        self.edits = False  # a collection that it has not made, or stores an object in another
        self.is_reflective = False  # it uses attributes whose names it computes
        self.uses_classes = False  # of the objects that it has
        self.calls_a_value = False  # one that a parameter, a variable or an expression holds
        self._given: dict[str, list[ast.AST | None]] = {}  # what each of its variables is given
        self._edited: list[ast.expr] = []
        self._called: set[str] = set()
        self._has_scopes = False
        self._results: list[ast.expr | None] = []
        self._visit(function.args, 1, False)
        if isinstance(function, ast.Lambda):
            self._visit(ast.Return(function.body), 1, False)
        else:
            self._visit_all(function.body, 1, False)
        if not self._has_scopes:  # or a name may be its own in one and not in another
            self.variables -= self._given.keys() - self.assigned
        self.edits |= not all(map(self._is_own_collection, self._edited))
        self.calls_a_value |= not self._called.isdisjoint(self._given)
        annotation = getattr(function, "returns", None)
        self.gives_data = _names_plain_type(annotation) or all(map(self._is_plain, self._results))
        self.may_give_list = any(map(self._may_be_list, self._results))
        self.gives_nothing = not any(self._results)

    def _visit_all(self, nodes: Any, weight: int, is_exposed: bool) -> None:
        for node in nodes:
            if isinstance(node, ast.AST):
                self._visit(node, weight, is_exposed)

    def _visit(self, node: Any, weight: int, is_exposed: bool) -> None:
        kind = type(node)
        if kind is ast.Name:
            if type(node.ctx) is ast.Load:
                self.variables.add(node.id)
                self._use(node.id, is_exposed)
            else:
                self._given.setdefault(node.id, []).append(None)
        elif kind is ast.Attribute:
            self._attribute(node.attr, type(node.ctx), is_exposed)
            self._visit(node.value, weight, False)
        elif kind is ast.Call:
            self._call(node, weight)
        elif kind is ast.Subscript:
            is_edit = type(node.ctx) is not ast.Load
            self._edited += [node.value] if is_edit else []
            self._visit(node.value, weight, is_edit)
            self._visit(node.slice, weight, False)
        elif kind is not ast.Constant:
            self.weight += weight if isinstance(node, ast.stmt) else 0
            self._other(node, weight)

    def _use(self, name: str, is_exposed: bool) -> None:
        self.is_reflective |= name.lstrip(".") in _REFLECTIVE
        self.uses_classes |= name.lstrip(".") in _CLASS_USES
        self.edits |= name in _EDITING_MODULES or name.lstrip(".") in _EDITING
        if is_exposed:
            self.exposed.add(name)

    def _attribute(self, name: str, context: type, is_exposed: bool) -> None:
        if context is ast.Load:
            self.attributes.add(name)
            self._use(f".{name}", is_exposed)
        else:
            self.assigned.add(f".{name}")

    def _call(self, node: ast.Call, weight: int) -> None:
        callee = node.func
        name = getattr(callee, "attr", None) or getattr(callee, "id", "")
        if isinstance(callee, ast.Attribute):
            self.attributes.add(name)
            self.methods.add(name)
            self._use(f".{name}" if name not in _EDITING else "", False)
            self._edited += [callee.value] if name in _EDITING else []
            self._visit(callee.value, weight, name in _EDITING or name.startswith("__"))
        else:
            self._called.add(name)
            self.calls_a_value |= not name
            self._visit(callee, weight, True)
        if name == "format" and isinstance(template := getattr(callee, "value", 0), ast.Constant):
            self.attributes.update(re.findall(r"\.(\w+)", str(template.value)))
        if name in _BY_NAME:
            attribute = getattr(node.args[1], "value", None) if node.args[1:] else None
            self.is_reflective |= not isinstance(attribute, str)
            self._attribute(str(attribute), _BY_NAME[name], True)
        keeps = name not in _PLAIN_CALLS and name not in _UNPACKING
        self._visit_all([*node.args, *(keyword.value for keyword in node.keywords)], weight, keeps)

    def _other(self, node: Any, weight: int) -> None:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                self._given.setdefault(name, []).append(value)
                return self._visit_all([value], weight, True)
            case ast.Assign(_, value) | ast.AnnAssign(_, _, value):
                self.edits |= not self._is_plain(value) and not isinstance(value, _DISPLAYS)
            case ast.AugAssign(target, _, value):
                self._visit(type(target)(**{**vars(target), "ctx": ast.Load()}), weight, True)
                if not self._is_plain(value) or type(node.op) is ast.Mult:
                    self._edited.append(target)
                if isinstance(target, ast.Name):
                    return self._visit(value, weight, True)
            case ast.Return(value) | ast.Yield(value) | ast.YieldFrom(value):
                self._results.append(value)
            case ast.For(target, source) | ast.AsyncFor(target, source):
                self._visit_all([target, source], weight, False)
                return self._visit_all([*node.body, *node.orelse], weight * _LOOP_WEIGHT, True)
            case ast.comprehension(target, source, tests):
                self.weight, self._has_scopes = self.weight + weight * _LOOP_WEIGHT, True
                return self._visit_all([target, source, *tests], weight, False)
            case ast.While():
                weight *= _LOOP_WEIGHT
            case ast.If(test, body, otherwise):
                self._visit(test, weight, False)
                return self._visit_all([*body, *otherwise], weight, True)
            case ast.Compare() | ast.FormattedValue() | ast.UnaryOp():
                return self._visit_all(ast.iter_child_nodes(node), weight, False)
            case ast.Global(names) | ast.Nonlocal(names):
                self.assigned.update(names)
                self.variables.update(names)
            case ast.Import() | ast.ImportFrom():
                self.imports.append(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda() | ast.ClassDef():
                self._has_scopes = True
            case ast.arg(name):
                return self._given.setdefault(name, []).append(None)
        self._visit_all(ast.iter_child_nodes(node), weight, True)

    def _is_own_collection(self, node: ast.expr) -> bool:
        given = self._given.get(getattr(node, "id", ""), [None])
        return getattr(node, "id", "") not in self.assigned and all(
            isinstance(value, _DISPLAYS)
            or _callee(value) in _COLLECTIONS
            or (value and self._is_plain(value))
            for value in given
        )

    def _may_be_list(self, node: ast.AST | None) -> bool:
        given = self._given.get(getattr(node, "id", ""), [node])
        return any(isinstance(each, (*_LISTS, ast.Call, ast.IfExp, ast.BinOp)) for each in given)

    def _is_plain(self, node: ast.AST | None) -> bool:
        """Whether it is surely text, a number, a truth value or None."""
        match node:
            case None | ast.Constant() | ast.JoinedStr() | ast.Compare() | ast.UnaryOp():
                return True
            case ast.BoolOp(_, parts):
                return all(map(self._is_plain, parts))
            case ast.IfExp(_, first, second) | ast.BinOp(first, _, second):
                return self._is_plain(first) and self._is_plain(second)
        return _callee(node) in _PLAIN_CALLS


def _callee(node: ast.AST | None) -> str:
    callee = getattr(node, "func", None)
    return getattr(callee, "attr", None) or getattr(callee, "id", "")


def _names_plain_type(annotation: ast.expr | None) -> bool:
    words = ast.unparse(annotation).translate(str.maketrans("[]|'", "    ")) if annotation else "?"
    return _PLAIN_TYPES.issuperset(words.split())


facts_of = cache(CodeFacts)
