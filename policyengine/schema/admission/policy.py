"""A ValidatingAdmissionPolicy: its compiled expressions, and what they say of a request."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from policyengine.base.errors import NotEvaluated, Problem
from policyengine.base.json_paths import Json, Path
from policyengine.schema.admission.request import NAMES, REQUEST_FIELDS, WHO_ASKS, Request
from policyengine.schema.cel.expression import Expression, Failed, Invalid, compiled
from policyengine.schema.cel.failure_message import failure_message
from policyengine.schema.cel.values import bindable

_REASONS = ("Forbidden", "Invalid", "RequestEntityTooLarge", "Unauthorized")
_UNTYPED = ("object", "oldObject", "params")
_ALWAYS_KNOWN = (("kind",), ("metadata",))


class Objection(NamedTuple):
    message: str
    path: Path = ("spec",)
    """Where in the policy it comes from."""
    expression: Expression | None = None
    fields: tuple[Path, ...] = ()
    """Those of the object that the expression reads."""
    denies: bool = False
    """Whatever the binding's actions are."""


class Policy:
    """`spec` has passed the kind's schema. Nothing else may be used unless `faults` is empty."""

    def __init__(self, spec: Json) -> None:
        self.constraints: Json = spec.get("matchConstraints") or {}
        self.param_kind: Json | None = spec.get("paramKind")
        self.ignores_errors = spec.get("failurePolicy") == "Ignore"
        self.faults = list(_faults(spec))
        self._spec = spec
        self._names: tuple[str, ...] = (*NAMES, "params") if self.param_kind else NAMES
        self._optional: tuple[str, ...] = ()
        self._expressions: dict[Path, Expression] = {}
        self._variables: dict[str, Expression] = {}
        self._compile("matchConditions", "expression", "bool")
        for index, variable in enumerate(spec.get("variables") or ()):
            self._declare(variable, ("spec", "variables", index, "expression"))
        self._compile("validations", "expression", "bool")
        self._compile("validations", "messageExpression", "string")
        self._compile("auditAnnotations", "valueExpression", None)
        self.words = {w for e in self._expressions.values() for w in re.findall(r"\w+", e.text)}
        """Every variable and field that its expressions name."""

    def _declare(self, variable: Json, path: Path) -> None:
        name = f"variables.{variable.get('name')}"
        if expression := self._compiled(variable.get("expression") or "", path, None):
            self._variables[name] = expression
            self._optional += (name,) if expression.type == "optional" else ()
        self._names += (name,)

    def _compile(self, section: str, key: str, result: str | None) -> None:
        for index, entry in enumerate(self._spec.get(section) or ()):
            if text := entry.get(key):
                self._compiled(text, ("spec", section, index, key), result)

    def _compiled(self, text: str, path: Path, result: str | None) -> Expression | None:
        try:
            expression = compiled(text, self._names, self._optional)
            asked = {chain[1] for chain in expression.chains if chain[1:] and chain[0] == "request"}
            # A loop can have a variable of that name too.
            if "request" not in expression.declared and (unknown := asked - {*REQUEST_FIELDS}):
                raise Invalid(f"`request` has no field `{min(unknown)}`")
            if result and expression.is_selection and expression.names[0] in _UNTYPED:
                help = f"write `{result}({expression})`"
                message = f"`{path[-1]}` must give a {result}, and a field has no known type"
                self.faults.append(Problem(path, message, help))
            self._expressions[path] = expression.giving(result) if result else expression
        except Invalid as error:
            self.faults.append(Problem(path, f"`{path[-1]}` does not compile: {error.message}"))
        return self._expressions.get(path)

    def review(
        self, request: Request, params: Json | None, is_secret: bool
    ) -> list[Objection | NotEvaluated]:
        """With `is_secret`, no message holds anything that an expression has computed."""
        review = _Review(self, request, params, is_secret)
        doubts = list(review.failing("matchConditions"))
        if any(isinstance(outcome, bool) for _, outcome in doubts):
            return []
        if unknown := [outcome for _, outcome in doubts if isinstance(outcome, NotEvaluated)]:
            # If it would pass anyway, then whether it applies does not matter.
            may_object = len(unknown) < len(doubts) or any(review.objections())
            return [unknown[0]] if may_object else []
        if doubts:
            return list(review.errors(*doubts[0]))
        return list(review.objections())


class _Review:
    def __init__(
        self, policy: Policy, request: Request, params: Json | None, is_secret: bool
    ) -> None:
        self._policy = policy
        self._request = request
        self._is_secret = is_secret
        self._values: dict[str, Any] = {"params": bindable(params)}

    def _value_of(self, name: str) -> Any:
        if name not in self._values:
            variable = self._policy._variables.get(name)
            if variable is None:
                return self._request.value_of(name)
            self._values[name] = self._outcome(variable)
        if isinstance(value := self._values[name], Failed | NotEvaluated):
            raise value.with_traceback(None)
        return value

    def _outcome(self, expression: Expression) -> Any:
        """Its value, or why it has none."""
        doubt = self._request.doubt
        read = (chain for chain in expression.chains if chain[0] in ("object", "oldObject"))
        if doubt and any(chain[1:2] not in _ALWAYS_KNOWN for chain in read):
            return doubt
        try:
            return expression.evaluate(self._value_of)
        except Failed as error:
            # `request.userInfo` was read indirectly, as through a variable that holds `request`.
            return WHO_ASKS if error.message == "no such key: userInfo" else error
        except NotEvaluated as error:
            return error

    def failing(self, section: str, key: str = "expression") -> Iterator[tuple[Path, Any]]:
        """The expressions there that are not true, each with False or an exception."""
        for path, expression in self._policy._expressions.items():
            if path[1::2] == (section, key) and (outcome := self._outcome(expression)) is not True:
                yield path, outcome if isinstance(outcome, Exception) else False

    def objections(self) -> Iterator[Objection | NotEvaluated]:
        expressions = self._policy._expressions
        for path, outcome in self.failing("validations"):
            if outcome is not False:
                yield from self.errors(path, outcome)
                continue
            expression = expressions[path]
            wording = (
                None if self._is_secret else expressions.get((*path[:-1], "messageExpression"))
            )
            fixed = self._policy._spec["validations"][path[2]].get("message")
            message = failure_message(wording, self._value_of, fixed)
            message = message or f"`{expression}` is false"
            yield Objection(message, path, expression, self._fields(expression))
        for path, outcome in self.failing("auditAnnotations", "valueExpression"):
            if isinstance(outcome, Failed):
                yield from self.errors(path, outcome, denies=True)

    def errors(
        self, path: Path, error: Failed | NotEvaluated, denies: bool = False
    ) -> Iterator[Objection | NotEvaluated]:
        if isinstance(error, NotEvaluated):
            yield error
        elif not self._policy.ignores_errors:
            expression = self._policy._expressions[path]
            why = "" if self._is_secret else f" ({error.message})"
            message = f"an expression ends in an error{why}, and the `failurePolicy` is Fail"
            yield Objection(message, path, expression, self._fields(expression), denies)

    def _fields(self, expression: Expression) -> tuple[Path, ...]:
        variables, read = self._policy._variables, [expression]
        for each in read:
            read += [variables[n] for n in each.names if variables.get(n) not in (None, *read)]
        return tuple(chain[1:] for each in read for chain in each.chains if chain[0] == "object")


def _faults(spec: Json) -> Iterator[Problem]:
    path = ("spec", "matchConstraints", "resourceRules")
    if not (spec.get("matchConstraints") or {}).get("resourceRules"):
        yield Problem(path, "a policy needs `matchConstraints.resourceRules`", "say what it is for")
    yield from rule_faults(spec.get("matchConstraints") or {}, path[:2])
    if not (spec.get("validations") or spec.get("auditAnnotations")):
        yield Problem(("spec", "validations"), "a policy needs `validations` or `auditAnnotations`")
    kind = spec.get("paramKind")
    if kind is not None and not (kind.get("apiVersion") and kind.get("kind")):
        yield Problem(("spec", "paramKind"), "`paramKind` needs `apiVersion` and `kind`")
    for index, variable in enumerate(spec.get("variables") or ()):
        if not ((name := variable.get("name") or "").isidentifier() and name.isascii()):
            message = "a variable's name can hold only letters, digits and `_`"
            yield Problem(("spec", "variables", index, "name"), message)
    for index, validation in enumerate(spec.get("validations") or ()):
        at = ("spec", "validations", index)
        if "\n" in (validation.get("message") or "").strip():
            yield Problem((*at, "message"), "`message` must be one line", "fold it with `>-`")
        if (validation.get("reason") or _REASONS[0]) not in _REASONS:
            yield Problem((*at, "reason"), f"`reason` must be one of {', '.join(_REASONS)}")


def rule_faults(resources: Json, path: Path) -> Iterator[Problem]:
    """In the rules of a policy's or a binding's MatchResources."""
    for section in "resourceRules", "excludeResourceRules":
        for index, rule in enumerate(resources.get(section) or ()):
            for key in "apiGroups", "apiVersions", "operations", "resources":
                at, items = (*path, section, index, key), (rule or {}).get(key)
                if not items:
                    yield Problem(at, f"a resource rule needs `{key}`", 'list them, or write ["*"]')
                elif "*" in items and len(items) > 1 and key != "resources":
                    yield Problem(at, f"`*` must stand alone in `{key}`", "remove the others")
