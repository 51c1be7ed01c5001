# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The options that select workloads, which the fragment `_k8s_workloads` documents."""

from __future__ import annotations

from dataclasses import dataclass

from ..._core.errors import InplaceError
from ..._core.options import OptionSpec, Params
from ..api.resources import Kind
from ..api.selectors import Selector, is_object_name
from ..api.toleration_text import parse_tolerations
from ..api.tolerations import Tolerations
from .kinds import parse_kind

WORKLOAD_QUERY_OPTIONS: OptionSpec = {
    "namespace": {"type": "str"},
    "all_namespaces": {"type": "bool"},
    "kind": {"type": "list", "elements": "str"},
    "name": {"type": "list", "elements": "str"},
    "label_selectors": {"type": "list", "elements": "str"},
    "all_workloads": {"type": "bool"},
    "with_tolerations": {"type": "list", "elements": "raw"},
    "exclude": {"type": "list", "elements": "str"},
    "skip_missing": {"type": "bool"},
}
# A `workloads` entry that gives one option of a group overrides them all.
_ALTERNATIVES = (("namespace", "all_namespaces"), ("name", "label_selectors", "all_workloads"))


@dataclass(frozen=True, slots=True)
class WorkloadQuery:
    """Which workloads to look for. With neither names nor a selector, all of those kinds."""

    kinds: tuple[Kind, ...]
    namespace: str | None  # None is every namespace.
    names: tuple[str, ...] = ()
    selector: Selector | None = None
    with_tolerations: Tolerations = ()  # Patterns. If there are any, a workload must have an entry that fits one.
    needs_match: bool = False  # Whether it is an error if with_tolerations leaves no workload.
    exclude: tuple[str, ...] = ()  # Each is a name, or namespace/name.
    skip_missing: bool = False
    may_be_empty: bool = False  # Finding nothing is an answer, as for a task that only reads.


def with_defaults(options: OptionSpec, **defaults: object) -> OptionSpec:
    """The shared form of options that `workloads` can override: there a default would always win."""
    return options | {name: {**options[name], "default": default} for name, default in defaults.items()}


def each_entry(params: Params) -> list[Params]:
    """The options of each entry of `workloads` over the shared ones, or the shared ones alone."""
    if params.get("workloads") is None:
        return [params]
    if not params["workloads"]:
        raise InplaceError("workloads is empty. Give it at least one entry.")
    merged: list[Params] = []
    for entry in params["workloads"]:
        given = {option: value for option, value in entry.items() if value is not None}
        for group in _ALTERNATIVES:
            if any(given.get(option, False) is not False for option in group):
                given = dict.fromkeys(group) | given
        merged.append({**params, **given})
    return merged


def parse_workload_query(options: Params, *, may_select_all: bool = False) -> WorkloadQuery:
    namespace, names, selectors = map(options.get, ("namespace", "name", "label_selectors"))
    if (namespace is not None) == bool(options.get("all_namespaces")):
        raise InplaceError("Give either namespace or all_namespaces: true.")
    if names is not None and selectors is not None:
        raise InplaceError("Give either name or label_selectors, not both.")
    is_narrowed, patterns = names is not None or selectors is not None, options.get("with_tolerations")
    if is_narrowed and options.get("all_workloads"):
        raise InplaceError("all_workloads: true cannot go with name or label_selectors. Keep one.")
    if not (is_narrowed or options.get("all_workloads") or patterns is not None or may_select_all):
        raise InplaceError(
            "Give name or label_selectors, or else with_tolerations or all_workloads: true. "
            "Leaving them all out is never read as 'all'."
        )
    for option in ("kind", "name", "with_tolerations"):
        if options.get(option) == []:
            raise InplaceError(f"{option} is empty. An empty list is never read as 'all'.")
    return WorkloadQuery(
        kinds=tuple(dict.fromkeys(map(parse_kind, options.get("kind") or ["Deployment"]))),
        namespace=None if namespace is None else parse_object_name("namespace", namespace),
        names=tuple(dict.fromkeys(parse_object_name("name", name) for name in names or ())),
        selector=None if selectors is None else Selector.parse(selectors),
        with_tolerations=parse_tolerations("with_tolerations", patterns, as_patterns=True),
        exclude=tuple(map(_parse_exclusion, options.get("exclude") or ())),
        skip_missing=bool(options.get("skip_missing")),
        may_be_empty=may_select_all,
    )


def _parse_exclusion(text: str) -> str:
    return "/".join(parse_object_name("exclude", part) for part in text.split("/", 1))


def parse_object_name(option: str, text: str | None) -> str:
    if not (name := (text or "").strip()):
        raise InplaceError(f"{option} is blank. A blank is never read as 'all'.")
    if not is_object_name(name):
        raise InplaceError(
            f"{option}: {name!r} is not a Kubernetes name, which has only lower-case letters, digits, '-' and '.'."
        )
    return name
