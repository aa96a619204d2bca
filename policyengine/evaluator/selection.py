"""Which rules run: in the whole run, with which outcomes and parameters, and on each object."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from policyengine.base.errors import Error, did_you_mean
from policyengine.base.json_paths import Path
from policyengine.evaluator.packs import is_builtin, pack_name
from policyengine.evaluator.results import Unevaluated
from policyengine.evaluator.settings.config import Config
from policyengine.facts.properties import API_SERVER, OPT_IN
from policyengine.facts.scope import CLUSTER, Scope, how_to_supply
from policyengine.language.runtime.program import Pack, Rule
from policyengine.model import selectors, workloads
from policyengine.schema import registry

DEFAULT = "default"


class Selected(NamedTuple):
    rule: Rule
    outcomes: Sequence[str]
    """By clause."""
    optional: bool
    """It is a built-in rule that was not asked for by id, so it may lack its context."""
    refuses: bool
    """Its rejection is the API server's."""

    def without_mutating(self) -> "Selected":
        """Rejects what it would have mended."""
        return self._replace(outcomes=["reject" if o == "mutate" else o for o in self.outcomes])


def as_names(given: str | Iterable[str]) -> tuple[str, ...]:
    texts = [given] if isinstance(given, str) else given
    return tuple(name.strip() for text in texts for name in text.split(",") if name.strip())


def names_of(rule: Rule) -> tuple[str, ...]:
    """Everything that names the rule, from the widest to the narrowest."""
    pack = rule.pack
    opt_in = OPT_IN in rule.properties
    return (*(() if opt_in else (DEFAULT,)), pack.name, rule.name, f"{pack.name}/{rule.name}")


def check_names(packs: Sequence[Pack], config: Config, places: dict[str, Path]) -> None:
    """Raises Error for a name that is no rule or pack. `places` has the setting that uses each."""
    known = _known_names(packs)
    for name, path in places.items():
        if name not in known:
            hint = did_you_mean(name, known) or "`policyengine rules` lists them"
            raise config.error(path, f"there is no rule or pack `{name}`", hint)


def may_concern(config: Config, others: Mapping[str, str], packs: Sequence[Pack]) -> bool:
    """Whether a setting may be about `others`, texts by file, and not only `packs`."""
    names = {*config.select, *config.ignore, *config.outcomes, *config.parameters}
    names.update(name for entry in config.exceptions for name in entry.rules)
    names.discard(DEFAULT)
    return bool(names) and (
        not names <= _known_names(packs)
        or not names.isdisjoint(map(pack_name, others))
        or any(name.rpartition("/")[2] in text for name in names for text in others.values())
    )


def _known_names(packs: Sequence[Pack]) -> set[str]:
    of_rules = {name for pack in packs for rule in pack.rules for name in names_of(rule)}
    return of_rules | {pack.name for pack in packs}


def select(
    packs: Sequence[Pack], config: Config, also: Callable[[Rule], bool] = lambda _: False
) -> list[Selected]:
    """The rules that are selected, or that `also` takes, less those that are ignored."""
    places: dict[str, Path] = {name: ("outcomes", name) for name in config.outcomes}
    for key, names in ("select", config.select), ("ignore", config.ignore):
        written = config.source.data.get(key, []) if config.source else []
        places |= {name: (key, written.index(name) if name in written else -1) for name in names}
    for index, entry in enumerate(config.exceptions):
        places |= {n: ("exceptions", index, "rules", at) for at, n in enumerate(entry.rules)}
    if places:
        check_names(packs, config, places)
    wanted, ignored = set(config.select or (DEFAULT,)), set(config.ignore)
    selected = []
    for pack in packs:
        builtin = is_builtin(pack)
        for rule in pack.rules:
            names = names_of(rule)
            if (wanted.isdisjoint(names) and not also(rule)) or not ignored.isdisjoint(names):
                continue
            outcomes = rule.outcomes
            for name in names:
                if name in config.outcomes:
                    outcomes = [config.outcomes[name]] * len(outcomes)
            optional = builtin and wanted.isdisjoint(names[-2:])
            selected.append(Selected(rule, outcomes, optional, API_SERVER in rule.properties))
    return sorted(selected, key=lambda each: not each.refuses)


def set_parameters(packs: Sequence[Pack], config: Config) -> None:
    for section, values in config.parameters.items():
        path = ("parameters", section)
        named = [pack for pack in packs if pack.name == section or pack.parameters_of(section)]
        if not named:
            owners = [p.name for p in packs if any(r.name == section for r in p.rules)]
            hint = did_you_mean(section, (pack.name for pack in packs))
            hint = f"parameters go under the rule's pack, `{owners[0]}`" if owners else hint
            raise config.error(path, f"there is no pack `{section}`", hint)
        for name, value in values.items():
            keys = {pack: pack.parameters_of(section) for pack in named}
            owning = [(pack, own[name]) for pack, own in keys.items() if name in own]
            if not owning:
                hint = did_you_mean(name, (known for own in keys.values() for known in own))
                raise config.error((*path, name), f"`{section}` has no parameter `{name}`", hint)
            for pack, key in owning if value is not None else ():
                try:
                    pack.values[key] = pack.parameters[key].read(value)
                except Error as error:
                    raise config.error((*path, name), error.message, error.help) from None


class ObjectType(NamedTuple):
    kind: str
    api_version: str | None
    workload: bool
    partial: bool


class Plan(NamedTuple):
    """The rules for one type of object in one scope."""

    alone: list[Selected]
    comparing: list[Selected]
    """Those that compare workloads."""
    unevaluated: tuple[Unevaluated, ...]


def configured_selectors(config: Config, rules: Sequence[Selected]) -> dict[str, Path]:
    """Those of injected containers and of these rules' parameters, each with its setting."""
    found: dict[str, Path] = {
        each.selector: ("injectedContainers", index, "selector")
        for index, each in enumerate(config.settings.injections)
    }
    for rule in (each.rule for each in rules if each.rule.pack.name in config.parameters):
        for name in rule.parameters:
            given = config.parameters[rule.pack.name].get(name)
            if given and rule.pack.parameters[name].type in ("selector", "[selector]"):
                texts = [given] if isinstance(given, str) else given
                found |= dict.fromkeys(texts, ("parameters", rule.pack.name, name))
    for text, path in found.items():
        try:
            selectors.from_text(text)
        except Error as error:
            raise config.error(path, error.message, error.help) from None
    return {text: path for text, path in found.items() if text}


def plan(rules: Sequence[Selected], scope: Scope, shape: ObjectType) -> Plan:
    alone, comparing, unevaluated = list[Selected](), list[Selected](), []
    for selected in rules:
        rule = selected.rule
        if not _applies(rule, shape):
            continue
        if selected.optional and (lack := lacking(rule, scope)):
            unevaluated.append(lack)
        else:
            (comparing if compares(rule) else alone).append(selected)
    return Plan(alone, comparing, tuple(unevaluated))


def compares(rule: Rule) -> bool:
    """Whether it runs last, as it reads the pods of other workloads after their mutations."""
    return "pods" in rule.globals or CLUSTER in rule.needs


def nothing_selected() -> Error:
    hint = "see whether a rule file is empty, and what `select` and `ignore` leave"
    return Error("no rule is selected, so everything would be admitted", help=hint)


def lacking(rule: Rule, scope: Scope) -> Unevaluated | None:
    for name in rule.parameters:
        if name not in rule.pack.values:
            pack, _, name = name.rpartition("/")
            reason = f"the parameter `{name}` of `{pack or rule.pack.name}` is not set"
            # A policy that nobody has stated is no gap, so the summary offers no help for it.
            return Unevaluated(rule.name, reason).with_help(None, rule.name)
    for need in rule.needs:
        if lack := scope.lacks(need):
            return Unevaluated(rule.name, lack).with_help(*how_to_supply(need))
    return None


def _applies(rule: Rule, shape: ObjectType) -> bool:
    kinds = rule.kinds or {workloads.WORKLOAD: ()}
    if shape.partial:
        return shape.workload and workloads.PATCH in kinds
    if workloads.ANY in kinds or (shape.workload and workloads.WORKLOAD in kinds):
        return True
    if shape.kind not in kinds or ("pod" in rule.globals and not shape.workload):
        return False
    return registry.is_of(shape.api_version, shape.kind, kinds[shape.kind])
