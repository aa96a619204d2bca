"""Typed declarations to code objects, packed as the plain data that `runtime.program` loads."""

import ast
import marshal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from policyengine.base.errors import Error
from policyengine.language import messages, syntax, typed, types
from policyengine.language.check.declarations import Checked, check_file
from policyengine.language.compile import joins
from policyengine.language.compile import python_ast as py
from policyengine.language.compile.evidence import EvidenceCompiler
from policyengine.language.compile.expressions import ROOT, ExpressionCompiler, converter
from policyengine.language.parser import parse
from policyengine.language.runtime import values
from policyengine.language.source import Imports, Source
from policyengine.language.vocabulary import Vocabulary

Packed = dict[str, Any]


def compile_file(
    text: str, file: str, vocabulary: Vocabulary, imports: Imports | None = None
) -> Packed:
    """Raises Errors, holding every error in the file."""
    source = Source(text, file)
    checked = check_file(source, parse(source), vocabulary, imports)
    source.raise_errors()
    packed = compile_checked(source, checked)
    source.raise_errors()
    return packed


def compile_checked(source: Source, checked: Checked) -> Packed:
    """For what the checker found no fault in. Further errors are reported to `source`."""
    return {
        "rules": [_rule(source, rule) for rule in checked.rules],
        "evictions": [_eviction(source, eviction) for eviction in checked.evictions],
        "parameters": [_parameter(source, parameter) for parameter in checked.parameters],
        "tests": [_test(source, test) for test in checked.tests],
    }


def _rule(source: Source, rule: typed.Rule) -> Packed:
    """A generator of `program.Failure` tuples."""
    expression = ExpressionCompiler(source)
    steps = _StepCompiler(expression)
    body, outcomes = steps.compile(rule.steps, []), steps.outcomes
    if ("pods" in expression.globals or "cluster" in expression.needs) and "mutate" in outcomes:
        source.report(rule.span, messages.mutation_across_workloads())
    own = {"kinds": rule.kinds, "outcomes": outcomes, "properties": rule.properties}
    return _declaration(expression, rule, body) | own | {"link": rule.link, "tags": rule.tags}


class _StepCompiler:
    def __init__(self, expression: ExpressionCompiler) -> None:
        self._expression = expression
        self._evidence = EvidenceCompiler(expression)
        self.outcomes: list[str] = []
        self._has_begun = False

    def compile(self, steps: Sequence[typed.Step], loops: list[typed.Variable]) -> list[ast.stmt]:
        """A `for` or a `when` holds the steps that follow it, up to the end of these."""
        block = body = list[ast.stmt]()
        for at, step in enumerate(steps):
            with self._loading(block):
                block = self._step(steps, at, loops, block)
            if isinstance(step, typed.Variable) and step.source is not None:
                loops = [*loops, step]
        return body

    def _step(
        self,
        steps: Sequence[typed.Step],
        at: int,
        loops: list[typed.Variable],
        block: list[ast.stmt],
    ) -> list[ast.stmt]:
        """Adds one step to the block, and returns the block that takes the next."""
        expression = self._expression
        match step := steps[at]:
            case typed.Variable(source=typed.Node()):
                target = py.store(expression.identifier(step))
                items = expression.outer_loop(*joins.after(steps[at:]))
                block.append(loop := ast.For(target, items, [], []))
                return loop.body
            case typed.Variable():
                block.append(_assignment(expression, step))
            case typed.Guard():
                block.append(guard := ast.If(expression(step.condition), [], []))
                return guard.body
            case typed.Block():
                block += self.compile(step.steps, loops)
            case typed.Requirement():
                block.append(failed := ast.If(py.negation(expression(step.condition)), [], []))
                with self._loading(failed.body):
                    failure = _failure(expression, self._evidence, step, len(self.outcomes), loops)
                    failed.body.append(ast.Expr(ast.Yield(failure)))
                self.outcomes.append(step.outcome)
        return block

    @contextmanager
    def _loading(self, block: list[ast.stmt]) -> Iterator[None]:
        """What is added to the block imports its facts' modules only if the rule gets that far."""
        imports, start = self._expression.imports, len(block)
        if not self._has_begun:  # Every run gets as far as the first step.
            self._has_begun = True
            yield
            return
        before = set(imports)
        yield
        modules = sorted(module for module, function in imports - before if not function)
        imports.difference_update((module, "") for module in modules)
        block[start:start] = [ast.Expr(py.call("load", py.constant(each))) for each in modules]


def _failure(
    expression: ExpressionCompiler,
    evidence: EvidenceCompiler,
    requirement: typed.Requirement,
    clause: int,
    loops: list[typed.Variable],
) -> ast.expr:
    remarks, absent = requirement.remarks, py.constant(None)
    span = requirement.condition.span
    bound = [typed.VariableRef(loop, type=loop.type, span=span) for loop in reversed(loops)]
    edits = []
    for edit in requirement.edits:
        value = absent if edit.value is None else evidence.writable(edit.value)
        target = evidence.trail(edit.target, written=True)
        edits.append(py.tuple_of([py.constant(edit.action), target, value]))
    return py.tuple_of(
        [
            py.constant(clause),
            evidence.printable(requirement.message),
            evidence.printable(remarks["help"]) if "help" in remarks else absent,
            evidence.printable(remarks["because"]) if "because" in remarks else absent,
            evidence.why_false(requirement.condition),
            evidence.trail(remarks["at"]) if "at" in remarks else absent,
            py.tuple_of(map(evidence.trail, bound)),
            py.tuple_of(edits),
        ]
    )


def _eviction(source: Source, eviction: typed.Eviction) -> Packed:
    """A function that returns the `exempt` condition that holds, and `program.Key` tuples."""
    expression = ExpressionCompiler(source)
    body: list[ast.stmt] = []
    # `exempt` applies wherever it is written, so the orderings are tried last.
    for step in sorted(eviction.steps, key=lambda step: isinstance(step, typed.Ordering)):
        if isinstance(step, typed.Variable):
            body.append(_assignment(expression, step))
            continue
        exempt, keys = None, []
        if isinstance(step, typed.Guard):
            exempt = source.quote(step.condition.span)
        else:
            for key, descending in step.keys:
                written, order = (
                    py.constant(source.quote(key.span)),
                    expression.sortable(key, key.type),
                )
                keys.append(py.tuple_of([written, expression(key), order, py.constant(descending)]))
        result = ast.Return(py.tuple_of([py.constant(exempt), py.tuple_of(keys)]))
        body.append(ast.If(expression(step.condition), [result], []) if step.condition else result)
    return _declaration(expression, eviction, body)


def _assignment(expression: ExpressionCompiler, variable: typed.Variable) -> ast.stmt:
    assert variable.definition is not None
    return ast.Assign([py.store(expression.identifier(variable))], expression(variable.definition))


def _declaration(
    expression: ExpressionCompiler, declared: typed.Rule | typed.Eviction, body: list[ast.stmt]
) -> Packed:
    source, span = expression.source, declared.span
    body = [ast.Assign([ast.Attribute(py.name(ROOT), "steps", ast.Store())], py.constant(0)), *body]
    return {
        "name": declared.name,
        "line": source.line(span),
        "doc": source.comment_above(span),
        "text": source.text[span.start : span.end],
        # Most rules do not run in a given run, and loading code is most of loading a pack.
        "code": marshal.dumps(py.function_code(ROOT, body, "<rule>")),
        "imports": sorted(expression.imports),
        "numbers": expression.numbers,
        "needs": sorted(expression.needs),
        "reads": sorted(expression.reads),
        "secrets": expression.secrets,
        "parameters": sorted(expression.parameters),
        "globals": sorted(expression.globals),
    }


def _parameter(source: Source, parameter: typed.Parameter) -> Packed:
    type, shape, default = parameter.type, [], parameter.default
    while isinstance(type, types.List | types.Map):
        shape.append("list" if isinstance(type, types.List) else "map")
        type = type.item if isinstance(type, types.List) else type.value
    try:
        written = _constant(default)
    except Error as error:
        source.report(parameter.span, error)
        written = None
    return {
        "name": parameter.name,
        "key": parameter.key,
        "doc": source.comment_above(parameter.span),
        "type": parameter.type.name,
        "shape": shape,
        "converter": None if type in (types.UNTYPED, types.INT_OR_STRING) else converter(type),
        "choices": type.choices if isinstance(type, types.Text) else (),
        "required": default is None and not parameter.optional,
        "default": written,
    }


def _constant(node: typed.Node | None) -> object:
    match node:
        case typed.AsJson(operand, form):
            return values.as_json(_constant(operand), form)
        case typed.ListOf(items):
            return list(map(_constant, items))
        case typed.MappingOf(entries, keys):
            return dict(zip(keys, map(_constant, entries), strict=True))
    return node.value if isinstance(node, typed.Literal) else None


def _test(source: Source, test: syntax.Test) -> Packed:
    setups = [step for step in test.steps if isinstance(step, syntax.Setup)]
    expectations = [step for step in test.steps if isinstance(step, syntax.Expectation)]
    return {
        "name": test.name,
        "line": source.line(test.span),
        "setups": [(s.keyword, s.text, s.inline, source.line(s.span)) for s in setups],
        "expectations": [(e.outcome, e.rule, e.words, source.line(e.span)) for e in expectations],
    }
