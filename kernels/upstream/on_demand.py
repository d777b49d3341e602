"""A module whose top-level statements run only when a name that they define is first used.

A kernel's file often imports half of its project for the sake of other functions. Loaded this
way, it imports only what the functions that are called really use.
"""

import __future__

import ast
import builtins
import contextlib
import importlib
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from lanecheck import AdapterError

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_TRITONS_DECORATORS = ("jit", "constexpr_function")


class OnDemand(ModuleType):
    def __getattr__(self, name: str) -> Any:
        namespace = vars(self)
        pending = namespace.get("__builtins__")
        if pending is not None and not name.startswith("__"):
            if pending.define(name):
                return namespace[name]
            if pending.define("__getattr__"):
                return namespace["__getattr__"](name)
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")


def prepare(module: OnDemand, file: Path) -> None:
    """Stands in for running the file. Names that the module has already keep their values."""
    pending = _PendingStatements(vars(module), file)
    vars(module).update(__builtins__=pending, __file__=str(file))
    pending.import_standard_library()


class _PendingStatements(dict[str, Any]):
    """Serves as a module's builtins, because Python asks those for a global that is missing."""

    def __init__(self, namespace: dict[str, Any], file: Path) -> None:
        self._namespace = namespace
        self._file = file
        self._statements = list(_one_import_each(ast.parse(file.read_bytes(), file).body))
        self._futures = [each for each in self._statements if _source_of(each) == "__future__"]
        self._started: set[ast.stmt] = set()
        self._by_name: dict[str, list[ast.stmt]] = defaultdict(list)
        imported = {name for each in self._imports() for name in _bound_names(each)}
        for statement in self._statements:
            for name in {*_bound_names(statement), *(_changed_names(statement) - imported)}:
                self._by_name[name].append(statement)
        kept = vars(builtins).keys() - self._by_name.keys()
        super().__init__({name: getattr(builtins, name) for name in kept})

    def __missing__(self, name: str) -> Any:
        return self._namespace[name] if self.define(name) else vars(builtins)[name]

    def import_standard_library(self) -> None:
        """`dataclasses` and `typing` look names up in a module's dict, where we are not asked."""
        for statement in self._imports():
            if _source_of(statement).partition(".")[0] in sys.stdlib_module_names:
                self._run(statement)

    def define(self, name: str) -> bool:
        if name not in self._namespace:
            for statement in self._by_name.get(name, []):
                self._run(statement)
        if name not in self._namespace and name not in self._by_name:
            self._import_through_a_star(name)
        return name in self._namespace

    def _imports(self) -> list[ast.stmt]:
        return [each for each in self._statements if isinstance(each, ast.Import | ast.ImportFrom)]

    def _run(self, statement: ast.stmt) -> None:
        if statement in self._started:
            return
        self._started.add(statement)
        body = ast.Module([*self._futures, statement], type_ignores=[])
        # To evaluate a class's annotations would load all that they name.
        flags = __future__.annotations.compiler_flag if isinstance(statement, ast.ClassDef) else 0
        try:
            exec(compile(body, self._file, "exec", flags, dont_inherit=True), self._namespace)
        except Exception as error:
            self._started.remove(statement)
            where = f"{self._file}:{statement.lineno}"
            raise AdapterError(f"cannot load {where}: {type(error).__name__}: {error}") from error
        for name in _names_in_kernels(statement):  # Triton, too, reads the dict
            self.define(name)

    def _import_through_a_star(self, name: str) -> None:
        for statement in self._by_name.get("*", []):
            if isinstance(statement, ast.ImportFrom):
                source = "." * statement.level + (statement.module or "")
                module = importlib.import_module(source, self._namespace["__package__"])
                with contextlib.suppress(AttributeError):
                    self._namespace[name] = getattr(module, name)


def _one_import_each(statements: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in statements:
        if isinstance(statement, ast.Import):
            for alias in statement.names:
                yield ast.copy_location(ast.Import([alias]), statement)
        elif isinstance(statement, ast.ImportFrom):
            for alias in statement.names:
                single = ast.ImportFrom(statement.module, [alias], statement.level)
                yield ast.copy_location(single, statement)
        else:
            yield statement


def _source_of(statement: ast.stmt) -> str:
    """The module that an absolute import names, and otherwise nothing."""
    if isinstance(statement, ast.ImportFrom) and statement.level == 0:
        return statement.module or ""
    return statement.names[0].name if isinstance(statement, ast.Import) else ""


def _bound_names(node: ast.AST) -> Iterator[str]:
    if isinstance(node, _DEFINITIONS):
        yield node.name
    elif isinstance(node, ast.alias):
        yield node.asname or node.name.partition(".")[0]
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    elif not isinstance(node, ast.comprehension):
        for child in ast.iter_child_nodes(node):
            yield from _bound_names(child)


def _changed_names(node: ast.AST) -> set[str]:
    """`table` in `table[key] = value` and in `table.update(...)`, also in a loop or a branch."""
    if isinstance(node, _DEFINITIONS):
        return set()
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        target = node.value.func
    elif isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
        target = node
    else:
        return {name for child in ast.iter_child_nodes(node) for name in _changed_names(child)}
    owner = target
    while isinstance(owner, ast.Attribute | ast.Subscript):
        owner = owner.value
    return {owner.id} if isinstance(owner, ast.Name) and owner is not target else set()


def _names_in_kernels(statement: ast.stmt) -> Iterator[str]:
    for function in ast.walk(statement):
        if isinstance(function, ast.FunctionDef) and _is_kernel(function):
            local = {argument.arg for argument in function.args.args}
            local |= {name for line in function.body for name in _bound_names(line)}
            names = (node.id for node in ast.walk(function) if isinstance(node, ast.Name))
            yield from (name for name in names if name not in local)


def _is_kernel(function: ast.FunctionDef) -> bool:
    decorators = (ast.unparse(each).partition("(")[0] for each in function.decorator_list)
    return any(each.endswith(_TRITONS_DECORATORS) for each in decorators)
