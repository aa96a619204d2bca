"""Shorthand for building Python syntax trees. Nothing from a rule file is ever pasted as code."""

import ast
from collections.abc import Iterable
from types import CodeType
from typing import Any


def name(identifier: str) -> ast.expr:
    return ast.Name(identifier, ast.Load())


def store(identifier: str) -> ast.Name:
    return ast.Name(identifier, ast.Store())


def constant(value: Any) -> ast.expr:
    return ast.Constant(value)


def attribute(holder: ast.expr, identifier: str) -> ast.expr:
    return ast.Attribute(holder, identifier, ast.Load())


def item(holder: ast.expr, position: int) -> ast.expr:
    return ast.Subscript(holder, constant(position), ast.Load())


def call(function: str | ast.expr, *arguments: ast.expr) -> ast.expr:
    return ast.Call(name(function) if isinstance(function, str) else function, list(arguments), [])


def tuple_of(items: Iterable[ast.expr]) -> ast.expr:
    return ast.Tuple(list(items), ast.Load())


def list_of(items: Iterable[ast.expr]) -> ast.expr:
    return ast.List(list(items), ast.Load())


def negation(operand: ast.expr) -> ast.expr:
    return ast.UnaryOp(ast.Not(), operand)


def compare(left: ast.expr, operator: ast.cmpop, right: ast.expr) -> ast.expr:
    return ast.Compare(left, [operator], [right])


def is_present(value: ast.expr) -> ast.expr:
    # Python warns of `is` beside anything that it can fold into a literal.
    if not any(isinstance(part, ast.Name) for part in ast.walk(value)):
        return constant(True)
    return compare(value, ast.IsNot(), constant(None))


def function(body: ast.expr, *parameters: str) -> ast.expr:
    return ast.Lambda(
        ast.arguments([], list(map(ast.arg, parameters)), None, [], [], None, []), body
    )


def function_code(parameter: str, body: list[ast.stmt], file: str) -> CodeType:
    module = ast.parse(f"def run({parameter}): pass")
    definition = module.body[0]
    assert isinstance(definition, ast.FunctionDef)
    definition.body = body
    code = compile(ast.fix_missing_locations(module), file, "exec")
    return next(constant for constant in code.co_consts if isinstance(constant, CodeType))
