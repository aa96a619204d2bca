"""Compiles and evaluates a CEL expression as the API server would.

    rule = compiled("self.replicas <= self.most", ("self",))
    rule.evaluate({"self": spec}.__getitem__)

What cannot be evaluated here, though the server might, raises NotEvaluated.
"""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import product
from typing import Any

from policyengine.base.english import shortened
from policyengine.base.errors import BadValue, MissingContext, NotEvaluated
from policyengine.schema.cel import tokens
from policyengine.schema.cel.functions import FUNCTIONS, LARGEST, MOST_ITERATIONS, TOO_LARGE
from policyengine.schema.cel.rewriting import identifier, rewritten
from policyengine.schema.cel.values import bindable

MOST_GROWTH = 10_000
_LONGEST = 100_000
_SHOWN = 200
_EXTENSIONS = ("bindings", "lists", "optional", "sets", "strings", "two-var-comprehensions")
ASK_THE_CLUSTER = "try it on a cluster, with --dry-run=server"
_NUMBERS = r"'_[<>]=?_' applied to '\((u?int|double), (u?int|double)\)'"


class Invalid(BadValue):
    """The server would not compile the expression."""


class Failed(BadValue):
    """The expression ends in an error, as it would in the server. That may quote a value."""


class Expression:
    def __init__(self, text: str, names: tuple[str, ...], optional: tuple[str, ...]) -> None:
        self.text = text
        self.type = "dyn"
        """Of its result: `bool`, `string`, `optional` and so on, or `dyn` if that depends."""
        self.chains: list[tuple[str, ...]] = []
        """Each variable that it reads, with the fields that it selects from it."""
        self.names: list[str] = []
        """Those of the given names that it reads."""
        self.declared: set[str] = set()
        """The variables of its loops, which may hide those."""
        self.is_selection = False
        """Whether it is no more than a variable, or a field of one."""
        self._program: Any = None
        self._obstacle: NotEvaluated | None = None
        try:
            self._compile(names, optional)
        except NotEvaluated as obstacle:
            self._obstacle = obstacle

    def _compile(self, names: tuple[str, ...], optional: tuple[str, ...]) -> None:
        if len(self.text) > _LONGEST:
            raise Invalid(f"it is longer than {_LONGEST:,} characters")
        try:
            nested = tokens.nested(self.text)
        except tokens.TooDeep:
            raise _too_deep() from None
        self.chains, self.declared = list(tokens.chains(nested)), set(tokens.declared(nested))
        read = {".".join(c[:2]) if ".".join(c[:2]) in names else c[0] for c in self.chains}
        self.names = [name for name in names if name in read]
        self.is_selection = (
            bool(self.names) and len(nested) == 2 * len(tokens.chain_at(nested, 0)) - 1
        )
        if tokens.growth(nested) > MOST_GROWTH:
            raise _past_limit(f"a value in it may grow more than {MOST_GROWTH:,} times")
        source = rewritten(nested, names, optional)
        environment = _environment(tuple(self.names))
        self._program = _program(environment, source)
        self.type = self._program.return_type().name().lower().partition("<")[0]
        if self.type.startswith("optional"):
            self.type, self._program = "optional", _program(environment, f"[?({source})]")

    def __str__(self) -> str:
        """On one line, and cut short if it is long."""
        return shortened(" ".join(self.text.split()), _SHOWN)

    def giving(self, wanted: str) -> "Expression":
        """Itself. Raises Invalid if its result is known to have another type."""
        if self.type not in (wanted, "dyn"):
            raise Invalid(f"it must give a {wanted}, and gives a value of type {self.type}")
        return self

    def evaluate(self, value_of: Callable[[str], Any]) -> Any:
        """An optional result is a list of at most one item, as an optional variable is.

        `value_of` gives `values.bindable` values. It may raise Failed or NotEvaluated, which comes
        through only if the result depends on that variable.
        """
        if self._obstacle:
            raise self._obstacle.with_traceback(None)
        data: dict[str, Any] = {}
        unbound: dict[str, Failed | NotEvaluated] = {}
        for name in self.names:
            try:
                data[identifier(name)] = value_of(name)
            except (Failed, NotEvaluated) as error:
                unbound[identifier(name)] = error
        try:
            result = self._program.eval(data=data)
            kind, value = result.type().name(), result.plain_value()
        except (RuntimeError, ValueError) as error:
            if "budget" in str(error):
                # The server may allow some ten times as many, so this is no ground for a refusal.
                message = f"a CEL expression loops more than the limit of {MOST_ITERATIONS:,} times"
                raise MissingContext(message, help=ASK_THE_CLUSTER) from None
            raise _unsupported() from None
        if kind == "ERROR":
            raise self._error(value, unbound)
        if kind != "BOOL" and len(str(value)) > LARGEST:
            raise _past_limit(TOO_LARGE)
        return bindable(value)

    def _error(self, status: str, unbound: dict[str, Failed | NotEvaluated]) -> Exception:
        # The library gives one error of several, and `||` or `&&` on an unknown value may hide it.
        unknown = [error for error in unbound.values() if isinstance(error, NotEvaluated)]
        named = [error for name, error in unbound.items() if f'"{name}"' in status]
        if causes := [*unknown, *named]:
            return causes[0].with_traceback(None)
        message = status.partition("\n")[0].partition(": ")[2]
        if message == TOO_LARGE:
            return _past_limit(TOO_LARGE)
        # The server finds no field in null or a scalar, where the library finds an error.
        tests_presence = "Applying SELECT" in message and re.search(r"has\s*\(|\.\s*\?", self.text)
        if tests_presence or re.search(r"_\[\?_\]|Non-CEL value|overloads found : or$", message):
            return _unsupported()
        return Failed(re.sub('^Key not found in map : "(.*)"$', r"no such key: \1", message))


@lru_cache(maxsize=8192)
def compiled(text: str, names: tuple[str, ...], optional: tuple[str, ...] = ()) -> Expression:
    """Raises Invalid. A name may have one dot. Those in `optional` hold optional values."""
    return Expression(text, names, optional)


def _past_limit(reason: str) -> NotEvaluated:
    return NotEvaluated(f"a CEL expression is past the limit on work: {reason}", help="simplify it")


def _too_deep() -> NotEvaluated:
    message = f"a CEL expression nests deeper than the limit of {tokens.DEEPEST} levels"
    return MissingContext(message, help=ASK_THE_CLUSTER)


def _unsupported() -> NotEvaluated:
    # The library's words may quote a value, so they are left out.
    return MissingContext("a CEL expression does what is not modelled", help=ASK_THE_CLUSTER)


def _program(environment: Any, source: str) -> Any:
    try:
        return environment.compile(source)
    except (RuntimeError, TypeError) as error:
        if re.search("recursion (limit|depth)", str(error).partition("\n")[0]):
            raise _too_deep() from None
        faults = re.findall(r"ERROR: <input>:-?\d+:-?\d+: (.*)", str(error))
    if not faults:
        raise _unsupported()
    # Its checker does not compare numbers of different types, though its evaluator does.
    faults = [fault for fault in faults if not re.search(_NUMBERS, fault)]
    if not faults:
        return environment.compile(source, disable_check=True)
    fault = faults[0].removesuffix(" (in container '')").replace("variables__", "variables.")
    raise Invalid(re.sub(r"'_(?=[a-z]{3})", "'", fault[0].lower() + fault[1:]))


@lru_cache(maxsize=512)
def _environment(names: tuple[str, ...]) -> Any:
    cel, configuration, functions = _library()
    variables = dict.fromkeys(map(identifier, names), cel.Type.DYN)
    return cel.NewEnv(config=configuration, variables=variables, functions=functions)


@cache
def _library() -> tuple[Any, Any, list[Any]]:
    try:
        from cel_expr_python import cel
    except ImportError:
        message = "CEL expressions need the package cel-expr-python, which is not installed"
        raise MissingContext(message, help="it has no build for Windows on ARM") from None

    overloads: dict[str, list[Any]] = {}
    for signature, implementation in FUNCTIONS.items():
        name, parameters, result = re.split(r"\(|\) ", signature)
        for types in product(*(each.split("|") for each in parameters.split(", ") if each)):
            overload = cel.Overload(
                f"kubernetes {name}{types}",
                getattr(cel.Type, result.upper()),
                [getattr(cel.Type, each.upper()) for each in types],
                is_member=name.startswith("."),
                impl=_adapted(implementation),
            )
            overloads.setdefault(name.removeprefix("."), []).append(overload)
    extensions = "".join(f"- name: {name}\n" for name in _EXTENSIONS)
    functions = [cel.FunctionDecl(name, each) for name, each in overloads.items()]
    return cel, cel.NewEnvConfigFromYaml(f"extensions:\n{extensions}"), functions


def _adapted(implementation: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        plain = (bytes(each) if isinstance(each, bytearray) else each for each in arguments)
        return bindable(implementation(*plain))

    return call
