# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The options of `k8s_node_taints`: its argument spec, and what they ask as plain data."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ..._core.errors import InplaceError
from ..._core.options import MOST_THREADS, OptionSpec, Params, at_least, concurrency_of, plan_options
from ..._core.text import listing
from ..api.selectors import Selector
from ..api.sign_in import K8S_OPTIONS
from ..api.toleration_text import MAX_ENTRIES, parse_taints
from ..api.tolerations import Taint
from ..nodes.drain_rules import DRAIN_RULE_OPTIONS, DrainRules
from ..nodes.platforms import keeper_of
from ..nodes.taints import Slot, slot_of
from ..placement.edit import State
from ..placement.entries import parse_labels
from ..placement.options import PLACEMENT_OPTIONS
from ..placement.parse import Requests, parse_placement_request
from ..placement.request import PlacementRequest
from ..workloads.parse import WorkloadQuery, each_entry, parse_object_name, parse_workload_query
from .undo import NodeUndo, parse_undo

# A later stage relies on each rollout, so it is always waited for, and `state` is the task's alone.
_TENANT: OptionSpec = {name: option for name, option in PLACEMENT_OPTIONS.items() if name not in ("state", "wait")}
_FOR_EVERY_ROLLOUT = ("wait_timeout", "rollback", "allow_unschedulable", "allow_downtime")

POOL_OPTIONS: OptionSpec = {
    **K8S_OPTIONS,
    **plan_options(wait_timeout=300),
    "name": {"type": "list", "elements": "str"},
    "node_selectors": {"type": "list", "elements": "str"},
    "taints": {"type": "list", "elements": "str"},
    "undo": {"type": "list", "elements": "dict"},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "keep_daemon_sets": {"type": "bool", "default": True},
    "workloads": {"type": "list", "elements": "dict", "options": _TENANT | {"pin": {"type": "bool", "default": True}}},
    "pin": {"type": "dict"},
    "evict": {"type": "bool", "default": False},
    **DRAIN_RULE_OPTIONS,
    "rollback": {"type": "bool", "default": True},
    "allow_unschedulable": {"type": "bool", "default": False},
    "allow_downtime": {"type": "bool", "default": False},
    "max_parallel": {"type": "int", "default": 1},
    "concurrency": {"type": "int", "default": 32},
}


@dataclass(frozen=True, slots=True, kw_only=True)
class PoolOptions:
    names: tuple[str, ...] = ()
    selector: Selector | None = None
    taints: tuple[Taint, ...] = ()
    is_absent: bool = False
    undone: tuple[NodeUndo, ...] | None = None  # With `undo`, whose workloads are the tenants.
    # Neither of these two has the tolerations for the taints yet, which depend on the Nodes.
    keeping: PlacementRequest | None = None  # For the DaemonSets.
    tenants: Requests = ()
    pin: Mapping[str, str] = field(default_factory=dict)
    evict: bool = False
    rules: DrainRules
    allow_unschedulable: bool
    wait_timeout: int
    max_parallel: int
    concurrency: int

    @classmethod
    def of(cls, params: Params) -> PoolOptions:
        how = cls(
            rules=DrainRules.of(params),
            allow_unschedulable=bool(params["allow_unschedulable"]),
            wait_timeout=at_least(params, "wait_timeout", 1),
            max_parallel=min(at_least(params, "max_parallel", 1), MOST_THREADS),
            concurrency=concurrency_of(params),
        )
        shared = {option: params[option] for option in _FOR_EVERY_ROLLOUT} | {"wait": True}
        if params["undo"] is not None:
            _require_undo_alone(params)
            undone, requests = parse_undo(params["undo"], shared)
            return replace(how, undone=undone, tenants=requests)

        names, selector = _parse_selection(params)
        taints, pin = _parse_own_taints(params["taints"]), parse_labels("pin", params["pin"] or {})
        is_absent, bars = params["state"] == "absent", any(taint.bars_pods for taint in taints)
        if pin and not params["workloads"]:
            raise InplaceError("pin is for the workloads that move onto the nodes. Select those too.")
        if params["evict"] and not (bars or is_absent):
            raise InplaceError("evict needs a NoSchedule or NoExecute taint. Without one the pods could come back.")
        shared |= {"state": State.TOLERATED}
        entries = each_entry(shared | {"workloads": params["workloads"]}) if params["workloads"] else []
        keeps = params["keep_daemon_sets"] is not False and bars and not is_absent
        return replace(
            how,
            names=names,
            selector=selector,
            taints=taints,
            is_absent=is_absent,
            keeping=parse_placement_request(shared) if keeps else None,
            tenants=tuple(_parse_tenant(each, pin, is_absent=is_absent) for each in entries),
            pin=pin,
            evict=bool(params["evict"]),
        )


def _parse_tenant(entry: Params, pin: Mapping[str, str], *, is_absent: bool) -> tuple[WorkloadQuery, PlacementRequest]:
    """with_tolerations need not match if the task removes tolerations, since a second run then finds none."""
    query, request = parse_workload_query(entry), parse_placement_request(_pinned(entry, pin))
    return replace(query, needs_match=not (is_absent or request.edit.tolerations.removals)), request


def _require_undo_alone(params: Params) -> None:
    given = [option for option in ("name", "node_selectors", "taints", "workloads", "pin", "evict") if params[option]]
    if others := listing([*given, *(["state"] if params["state"] == "absent" else [])]):
        raise InplaceError(f"undo says all that is to change, so it cannot go with {others}.")


def _parse_selection(params: Params) -> tuple[tuple[str, ...], Selector | None]:
    names, selectors = params["name"], params["node_selectors"]
    if (names is None) == (selectors is None):
        raise InplaceError("Give either name or node_selectors. Leaving both out is never read as 'all'.")
    if names is None:
        return (), Selector.parse(selectors, "node_selectors")
    if not names:
        raise InplaceError("name is empty. An empty list is never read as 'all'.")
    return tuple(dict.fromkeys(parse_object_name("name", name) for name in names)), None


def _parse_own_taints(written: list[str] | None) -> tuple[Taint, ...]:
    if not written or len(written) > MAX_ENTRIES:
        raise InplaceError(f"taints takes from 1 to {MAX_ENTRIES} entries, such as dedicated=infra:NoSchedule.")
    by_slot: dict[Slot, Taint] = {}
    for taint in parse_taints(written):
        if keeper := keeper_of(taint):
            raise InplaceError(
                f"The taint {taint} belongs to {keeper}, so it is neither set nor removed here. "
                "Use a key of your own, such as dedicated."
            )
        if (other := by_slot.setdefault(slot_of(taint), taint)) != taint:
            raise InplaceError(f"A Node cannot have both {other} and {taint}. Keep one value for a key and effect.")
    return tuple(by_slot.values())


def _pinned(entry: Params, pin: Mapping[str, str]) -> Params:
    if entry.get("pin") is False:
        return entry
    own = parse_labels("node_selector", entry.get("node_selector") or {})
    if keys := listing(key for key, value in pin.items() if own.get(key, value) != value):
        raise InplaceError(f"pin and an entry's node_selector give {keys} different values. Keep one.")
    return {**entry, "node_selector": {**own, **pin}}
