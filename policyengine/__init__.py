"""Predicts what Kubernetes will do with a workload, and whether your policy allows it."""

TYPE_CHECKING = False  # Ctrl-C while `typing` loads would print a traceback: see __main__.py.
if TYPE_CHECKING:
    from typing import Any

    from policyengine.base.errors import Error as Error
    from policyengine.cluster.connection import Cluster as Cluster
    from policyengine.commands.evict import Evictions as Evictions
    from policyengine.commands.explain import Explanation as Explanation
    from policyengine.commands.fix import fix as fix
    from policyengine.commands.fmt import Formatted as Formatted
    from policyengine.commands.fmt import format_rules as format_rules
    from policyengine.commands.init import FirstConfig as FirstConfig
    from policyengine.commands.init import init as init
    from policyengine.commands.nodes import NodeProfile as NodeProfile
    from policyengine.commands.nodes import node_profiles as node_profiles
    from policyengine.commands.place import Placements as Placements
    from policyengine.commands.resize import Resizes as Resizes
    from policyengine.commands.rules import RuleInfo as RuleInfo
    from policyengine.commands.startup import Startup as Startup
    from policyengine.commands.startup import StartupTimeline as StartupTimeline
    from policyengine.commands.test import TestReport as TestReport
    from policyengine.commands.test import TestResult as TestResult
    from policyengine.commands.test import run_tests as run_tests
    from policyengine.engine.engine import Engine as Engine
    from policyengine.evaluator.baseline import write_baseline as write_baseline
    from policyengine.evaluator.results import Excepted as Excepted
    from policyengine.evaluator.results import Finding as Finding
    from policyengine.evaluator.results import Report as Report
    from policyengine.evaluator.results import Result as Result
    from policyengine.evaluator.results import RoleResult as RoleResult
    from policyengine.evaluator.results import Unevaluated as Unevaluated
    from policyengine.manifests.manifest import Manifest as Manifest
    from policyengine.manifests.reader import Skipped as Skipped
    from policyengine.manifests.reader import read as read

__version__ = "0.2.0"

# Imported on first use, so that each command loads only what it needs.
_MODULES = {
    "Cluster": "cluster.connection",
    "Engine": "engine.engine",
    "Error": "base.errors",
    "Evictions": "commands.evict",
    "Excepted": "evaluator.results",
    "Explanation": "commands.explain",
    "Finding": "evaluator.results",
    "FirstConfig": "commands.init",
    "Formatted": "commands.fmt",
    "Manifest": "manifests.manifest",
    "NodeProfile": "commands.nodes",
    "Placements": "commands.place",
    "Report": "evaluator.results",
    "Resizes": "commands.resize",
    "Result": "evaluator.results",
    "RoleResult": "evaluator.results",
    "RuleInfo": "commands.rules",
    "Skipped": "manifests.reader",
    "Startup": "commands.startup",
    "StartupTimeline": "commands.startup",
    "TestReport": "commands.test",
    "TestResult": "commands.test",
    "Unevaluated": "evaluator.results",
    "fix": "commands.fix",
    "format_rules": "commands.fmt",
    "init": "commands.init",
    "node_profiles": "commands.nodes",
    "read": "manifests.reader",
    "run_tests": "commands.test",
    "write_baseline": "evaluator.baseline",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> "Any":
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import importlib

    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
