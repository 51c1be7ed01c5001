# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The argument specs of `k8s_tolerations` and `k8s_placement`, which the fragment `_k8s_placement` documents."""

from __future__ import annotations

from ..._core.options import OptionSpec, plan_options
from ..api.sign_in import K8S_OPTIONS
from ..workloads.parse import WORKLOAD_QUERY_OPTIONS, with_defaults

_TEXTS = {"type": "list", "elements": "str"}
_SOURCE: OptionSpec = {
    "api_version": {"type": "str", "required": True},
    "kind": {"type": "str", "required": True},
    "name": {"type": "str"},
    "namespace": {"type": "str"},
    "path": _TEXTS | {"required": True},
    "fallback_path": {"type": "str"},
    "timeout": {"type": "int", "default": 30},
    "optional": {"type": "bool", "default": False},
    "settle_time": {"type": "int"},
    "allow_other_changes": {"type": "bool", "default": True},
    "allow_loss_at_restart": {"type": "bool", "default": True},
}
PREMISE_OPTIONS: OptionSpec = {"expect": {"type": "dict"}, "keep": {"type": "dict"}, "warning": {"type": "str"}}

# What can be given for the task as a whole, and for each entry of `workloads`.
TOLERATION_OPTIONS: OptionSpec = {
    **WORKLOAD_QUERY_OPTIONS,
    "tolerations": {"type": "list", "elements": "raw"},
    "remove_tolerations": {"type": "list", "elements": "raw"},
    "state": {"type": "str"},
    "source": {"type": "dict", "options": _SOURCE},
    "wait": {"type": "bool"},
    "rollback": {"type": "bool"},
    "allow_unschedulable": {"type": "bool"},
    "allow_downtime": {"type": "bool"},
}
PLACEMENT_OPTIONS: OptionSpec = {
    **TOLERATION_OPTIONS,
    "node_selector": {"type": "dict"},
    "remove_node_selector": _TEXTS,
    "node_affinity": _TEXTS,
    "remove_node_affinity": _TEXTS,
    "source": {
        "type": "dict",
        "options": _SOURCE | dict.fromkeys(("path", "node_selector_path", "affinity_path"), _TEXTS),
    },
}


def placement_spec(entry: OptionSpec, **defaults: object) -> OptionSpec:
    """A module's whole argument spec, with the defaults in which the modules differ."""
    spec = {
        **K8S_OPTIONS,
        **plan_options(wait_timeout=300),
        **entry,
        "workloads": {"type": "list", "elements": "dict", "options": entry | PREMISE_OPTIONS},
        "max_parallel": {"type": "int"},
        "concurrency": {"type": "int", "default": 32},
    }
    shared = {"kind": ["Deployment"], "state": "present", "wait": True, "rollback": True, "allow_unschedulable": False}
    return with_defaults(spec, **shared, **defaults)
