"""Finds mistyped settings without the seconds that it takes to import torch, MuJoCo and Numba.

A config's dataclass sits beside the code that needs those. Its outline is the same class without its methods, made by
running only those statements of the project's modules that its fields refer to. So it has the same keys, types,
defaults and limits, but no `check()`.
"""

import ast
import copy
import sys
from collections.abc import Iterable
from functools import cache
from typing import Any

from icarus_mj.config import Layer, load_config
from icarus_mj.paths import ROOT


def check_early(schema: str, *layers: Layer, overrides: Iterable[str] = ()) -> None:
    """Raises what `load_config` would for any one setting of `schema`, which is `module:Class`."""
    module, name = schema.split(":")
    if module in sys.modules:  # there is no wait to spare
        return
    try:
        config = outline(module, name)
        config()
    except Exception:  # a default that cannot be outlined only costs time, since the full check follows
        return
    load_config(config, *layers, overrides=overrides)


@cache
def outline(module: str, name: str) -> Any:
    """What a module of the project means by `name`."""
    statement = _statements(module)[name]
    if isinstance(statement, ast.ImportFrom) and _statements(str(statement.module)):
        return outline(str(statement.module), statement.names[0].name)
    if isinstance(statement, ast.ClassDef) and statement.decorator_list:
        statement = copy.copy(statement)
        statement.body = [part for part in statement.body if not isinstance(part, ast.FunctionDef)] or statement.body
    elif isinstance(statement, ast.ClassDef | ast.FunctionDef):
        return _Deferred(module, statement)
    return _run(module, statement)[name]


class _Deferred:
    """A function or a plain class, defined only if it is called. Tables of choices hold kernels and networks."""

    def __init__(self, module: str, statement: ast.ClassDef | ast.FunctionDef) -> None:
        self._module, self._statement = module, statement

    def __call__(self, *args: Any, **options: Any) -> Any:
        return _run(self._module, self._statement)[self._statement.name](*args, **options)

    def __getattr__(self, name: str) -> Any:
        """A constant of the class."""
        for part in self._statement.body:
            if name in _bound(part):
                return _run(self._module, part)[name]
        raise AttributeError(name)


def _run(module: str, statement: ast.stmt) -> dict[str, Any]:
    known = _statements(module)
    used = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
    scope = {name: outline(module, name) for name in used if name in known and name not in _bound(statement)}
    scope["__name__"] = __name__
    exec(compile(ast.Module([statement], []), module, "exec"), scope)
    return scope


@cache
def _statements(module: str) -> dict[str, ast.stmt]:
    """The top-level statement that binds each name. A library's module has none."""
    file, found = ROOT / f"{module.replace('.', '/')}.py", dict[str, ast.stmt]()
    if module.partition(".")[0] in ("eval", "icarus_mj", "randomization", "train") and file.is_file():
        for whole in ast.parse(file.read_bytes()).body:
            found |= {name: part for part in _split(whole) for name in _bound(part)}
    return found


def _split(statement: ast.stmt) -> Iterable[ast.stmt]:
    """An import of several names as one for each."""
    if not isinstance(statement, ast.Import | ast.ImportFrom):
        yield statement
        return
    for alias in statement.names:
        single = copy.copy(statement)
        single.names = [alias]
        yield single


def _bound(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.Import(names=[alias]) | ast.ImportFrom(names=[alias]):
            return [alias.asname or alias.name.partition(".")[0]]
        case ast.ClassDef(name=name) | ast.FunctionDef(name=name):
            return [name]
        case ast.Assign(targets=[target]) | ast.AnnAssign(target=target):
            return [node.id for node in ast.walk(target) if isinstance(node, ast.Name)]
    return []
