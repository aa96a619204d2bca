"""Typed expressions to Python expressions."""

import ast
from collections.abc import Sequence

from policyengine.base.quantity import Quantity
from policyengine.language import typed, types
from policyengine.language.compile import joins
from policyengine.language.compile import python_ast as py
from policyengine.language.source import Source
from policyengine.language.typed import Node, Variable
from policyengine.language.types import UNTYPED, Field, Type

_ITEMS = "loop items"
ROOT = "root"
PARAMETERS = "parameters"

_ORDERINGS = {"<": ast.Lt, "<=": ast.LtE, ">": ast.Gt, ">=": ast.GtE}
_ARITHMETIC = {"+": ast.Add, "-": ast.Sub, "*": ast.Mult, "/": ast.Div, "%": ast.Mod}


class ExpressionCompiler:
    """Compiles the expressions of one declaration, and notes what they need at run time."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.imports: set[tuple[str, str]] = set()
        """Module, and the function to take from it; "" if it only has to be imported."""
        self.numbers: dict[str, tuple[int, str]] = {}
        self.needs: set[str] = set()
        self.reads: set[str] = set()
        self.secrets: bool | None = None
        """Whether the other objects that it reads may be Secrets; None if it reads none."""
        self.parameters: set[str] = set()
        self.globals: set[str] = set()
        self._in_lookup = False
        self._variables: dict[Variable, str] = {}

    def identifier(self, variable: Variable) -> str:
        return self._variables.setdefault(variable, f"v{len(self._variables)}")

    def __call__(self, node: Node) -> ast.expr:
        match node:
            case typed.Literal(value):
                return self._literal(value)
            case typed.VariableRef(variable):
                return py.name(self.identifier(variable))
            case typed.ParameterRef(name):
                self.parameters.add(name)
                return py.call("parameter", py.name(PARAMETERS), py.constant(name))
            case typed.GlobalRef(fact):
                self.globals.add(fact.name)
                return self._using(fact, py.attribute(py.name(ROOT), fact.name))
            case typed.Objects():
                return self._objects(node)
            case typed.AsText(operand):
                return py.call("spelt", self(operand))
            case typed.Filled(operand):
                return ast.BoolOp(ast.Or(), [self(operand), py.constant(None)])
            case typed.FieldAccess(holder, field):
                return self._field(holder, field)
            case typed.KeyAccess(holder, key):
                if holder.optional or holder.type.raw or holder.type == UNTYPED:
                    return py.call("lookup", self(holder), self(key), self._written(holder))
                return py.call(py.attribute(self(holder), "get"), self(key))
            case typed.ItemAccess(holder, position):
                return py.call("item", self(holder), self(position))
            case typed.Convert():
                return self._convert(node)
            case typed.Entries(operand):
                return py.call("entries", self(operand), self._written(node))
            case typed.Keys(operand):
                return py.call("keys", self(operand), self._written(node))
            case typed.Template(parts):
                return py.call("interpolate", *map(self, parts))
            case typed.ListOf(items):
                return py.tuple_of(map(self, items))
            case typed.MappingOf(values, keys):
                return ast.Dict(list(map(py.constant, keys)), list(map(self, values)))
            case typed.AsJson(operand, number_form):
                return py.call("as_json", self(operand), py.constant(number_form))
            case typed.Choice(operand, choices):
                return py.call(
                    "as_choice", self(operand), self._written(node), py.constant(choices)
                )
            case typed.Each(element):
                return ast.ListComp(self(element), self.generators(node))
            case typed.Call():
                return self._call(node)
            case typed.Aggregate(typed.Each() as each, name):
                deciding = {"any": True, "all": False}.get(name)
                lazy = ast.GeneratorExp(self(each.element), self.generators(each, deciding))
                return py.call(f"aggregate_{name}", lazy)
            case typed.Aggregate(collection, name):
                return py.call(f"aggregate_{name}", self.iterable(collection))
            case typed.Conditional(condition, then, otherwise):
                return ast.IfExp(self(condition), self(then), self(otherwise))
            case typed.Exists(operand):
                return py.is_present(self(operand))
            case typed.Not(operand):
                return py.negation(self(operand))
            case typed.Negate(operand):
                return ast.UnaryOp(ast.USub(), self(operand))
        assert isinstance(node, typed.Binary)
        return self._binary(node.operator, node.left, node.right)

    def iterable(self, source: Node) -> ast.expr:
        return _counted(self._items(source))

    def _items(self, source: Node) -> ast.expr:
        items = self(source)
        if isinstance(source.type, types.Record):
            return py.call("as_mapping", items, self._written(source))
        return items

    def outer_loop(self, bound: joins.Bound, conditions: Sequence[joins.Condition]) -> ast.expr:
        """Most rules loop over faults, and most objects have none, which then costs no call."""
        items = ast.NamedExpr(py.store(_ITEMS), self._candidates(bound, conditions))
        return ast.IfExp(items, _counted(py.name(_ITEMS)), py.constant(()))

    def _candidates(self, bound: joins.Bound, conditions: Sequence[joins.Condition]) -> ast.expr:
        """What the first of these variables goes through, given what must hold afterwards."""
        objects = joins.objects_in(bound[0].origin)
        if objects is None or self._in_lookup:
            return self._items(bound[0].origin)
        lookups = []
        self._in_lookup = True  # A lookup repeats its values, which would multiply if they nested.
        for relation, theirs, ours in joins.lookups(bound, conditions):
            their_values = py.function(self._values(theirs), self.identifier(bound[0]))
            parts = [py.constant(relation), their_values, py.function(self._values(ours))]
            lookups.append(py.tuple_of(parts))
        self._in_lookup = False
        return self._objects(objects, *lookups)

    def generators(self, each: typed.Each, only: bool | None = None) -> list[ast.comprehension]:
        """With `only`, items for which the element has the other value may be left out."""
        conditions = [(each.condition, True), *([] if only is None else [(each.element, only)])]
        loops = [
            self._clause(variable, _counted(self._candidates(each.variables[at:], conditions)))
            for at, variable in enumerate(each.variables)
        ]
        loops[-1].ifs.append(self(each.condition))
        return loops

    def _clause(self, variable: Variable, items: ast.expr) -> ast.comprehension:
        return ast.comprehension(py.store(self.identifier(variable)), items, [], 0)

    def _values(self, side: joins.Side) -> ast.expr:
        clauses = [
            self._clause(v, self.iterable(v.source) if v.source else py.tuple_of([self(v.origin)]))
            for v in side.variables
        ]
        value = self(side.value)
        return ast.ListComp(value, clauses) if clauses else py.list_of([value])

    def _objects(self, node: typed.Objects, *lookups: ast.expr) -> ast.expr:
        self.secrets = self.secrets or node.fact.public is not None
        kinds, everywhere = py.constant(node.kinds), py.constant(node.everywhere)
        return self._fact_call(node.fact, kinds, everywhere, py.tuple_of(lookups))

    def sortable(self, node: Node, type: Type) -> ast.expr:
        if isinstance(type, types.Text) and type.ordered:
            return py.call(py.attribute(py.constant(type.choices), "index"), self(node))
        if isinstance(type, types.Record):
            return py.attribute(self(node), "order")
        return py.attribute(self(node), "nano") if isinstance(type, types.Number) else self(node)

    def _binary(self, operator: str, left: Node, right: Node) -> ast.expr:
        if operator in _ORDERINGS:
            ordered = isinstance(right.type, types.Text) and right.type.ordered
            type = right.type if ordered else left.type
            sides = self.sortable(left, type), self.sortable(right, type)
            return py.compare(sides[0], _ORDERINGS[operator](), sides[1])
        one, other = self(left), self(right)
        match operator:
            case "and" | "or":
                return ast.BoolOp(ast.And() if operator == "and" else ast.Or(), [one, other])
            case "matches":
                return py.call("matches", one, other)
            case "==":
                plain = types.is_scalar(left.type) and types.is_scalar(right.type)
                if plain and not (left.optional and right.optional):
                    return py.compare(one, ast.Eq(), other)
                return py.call("same", one, other)
            case "in":
                item = right.type.item if isinstance(right.type, types.List) else right.type
                plain = types.is_scalar(item) or (
                    isinstance(item, types.Map) and item is right.type
                )
                if plain and types.is_scalar(left.type) and not (left.optional or right.optional):
                    return py.compare(one, ast.In(), other)
                return py.call("contains", other, one)
            case "??" if isinstance(right, typed.Literal):
                return py.call("either", one, other)
            case "??":
                choice = ast.IfExp(py.is_present(py.name("value")), py.name("value"), other)
                return py.call(py.function(choice, "value"), one)
            case "+" if isinstance(left.type, types.List):
                return py.call("concatenate", one, other)
            case "+" if isinstance(left.type, types.Text):
                return py.call("interpolate", one, other)
        result = ast.BinOp(one, _ARITHMETIC[operator](), other)
        return py.call("bounded", result) if operator in "*/" else result

    def _literal(self, value: object) -> ast.expr:
        if not isinstance(value, Quantity):
            return py.constant(value)
        identifier = f"{value.notation} {value.nano}"
        self.numbers[identifier] = (value.nano, value.notation)
        return py.name(identifier)

    def _field(self, holder: Node, field: Field) -> ast.expr:
        value = self(holder)
        if field.access == "function":
            return self._fact_call(field, value)
        if field.access != "key":
            name = "data" if field.access == "data" else field.name
            if holder.optional:
                value = py.call("attribute", value, py.constant(name))
            else:
                value = py.attribute(value, name)
        if field.access == "data" and not holder.optional:
            value = py.call(py.attribute(value, "get"), py.constant(field.name))
        elif field.access != "attribute":
            value = py.call("lookup", value, py.constant(field.name), self._written(holder))
        return self._using(field, value)

    def _call(self, node: typed.Call) -> ast.expr:
        function = node.function
        assert function.result.module is not None
        self.imports.add((function.result.module, function.name))
        pairs = zip(node.labels, node.arguments, strict=True)
        arguments = [ast.keyword(label, self(value)) for label, value in pairs]
        call = ast.Call(py.name(f"function {function.name}"), [], arguments)
        return self._using(function.result, call)

    def _fact_call(self, fact: Field, *arguments: ast.expr) -> ast.expr:
        assert fact.module is not None
        self.imports.add((fact.module, fact.name))
        return self._using(fact, py.call(f"function {fact.name}", py.name(ROOT), *arguments))

    def _using(self, field: Field, value: ast.expr) -> ast.expr:
        if field.module is not None:
            self.imports.add((field.module, ""))
        self.needs.update(field.needs)
        self.reads.update(field.reads)
        need = py.attribute(py.name(ROOT), "need")
        checks = [py.call(need, py.constant(each)) for each in field.needs]
        return ast.BoolOp(ast.Or(), [*checks, value]) if checks else value

    def _convert(self, node: typed.Convert) -> ast.expr:
        value, type = self(node.operand), node.type
        if not isinstance(type, types.List):
            return py.call(converter(type), value, self._written(node))
        each = [py.name(converter(type.item))] if types.is_scalar(type.item) else []
        return py.call("as_list", value, self._written(node), *each)

    def _written(self, node: Node) -> ast.expr:
        return py.constant(self.source.quote(node.span))


def converter(type: Type) -> str:
    if isinstance(type, types.Text):
        return "as_text"
    if isinstance(type, types.Number):
        return "as_number"
    return "as_boolean" if type == types.BOOLEAN else "as_mapping"


def _counted(items: ast.expr) -> ast.expr:
    return py.call(py.attribute(py.name(ROOT), "each"), items)
