# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The role gce_update: joins the hosts' variables into one call of gce_fleet, and splits its result by host."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ansible.errors import AnsibleUndefinedVariable

from ...module_utils._gce.api.vm import short_name
from .._declarations import Variable, VariableError, role_defaults, role_variables
from .._scope import Scope

ROLE = "gce_update"
CALL = "gce_update_private_call"  # Where the role registers each call.
PROPERTIES = Variable(name=f"{ROLE}_properties", kind="dict", option="machines", default={}, secret=True)
# The role's other variables, as the module's options, each with the kind that it is read as.
PER_HOST = {
    "name": "text",
    "zone": "text",
    "project": "text",
    "allow_restart": "bool",
    "allow_irreversible": "bool",
    "local_ssd": "text",
    "keep_external_ip": "bool",
    "fallback_machine_types": "list",
}
FLEET_WIDE = {
    "max_unavailable": "text",
    "max_failures": "int",
    "concurrency": "int",
    "ready_port": "int",
    "ready_http": "dict",
    "ready_delay": "int",
    "drain_load_balancers": "bool",
    "peer_label": "text",
    "drain": "bool",
    "drain_timeout": "int",
    "drain_unmanaged": "bool",
    "drain_emptydir": "bool",
    "skip_refused": "bool",
    "wait_timeout": "int",
    "expect_plan": "text",
    "deadline": "time",
    "max_targets": "int",
}
_NO_PLAN = {"status": "failed", "changes": [], "changed": False}  # The call failed before it made one.
SUCCEEDED = ("planned", "updated", "unchanged")


@dataclass(frozen=True)
class Host:
    """What one host's variables ask for."""

    machine: dict[str, Any]  # Its entry in the module's `machines`.
    fleet_wide: dict[str, Any]
    warnings: list[str]


def role_values(scope: Scope, host: str) -> dict[str, Any]:
    """The value of each of the role's variables on one host.

    Three defaults copy a variable of the host. Those are read directly, since templating them is slow in a large fleet.
    """
    own, values = scope.raw["hostvars"][host], {}
    for option, otherwise in {"name": host, "zone": "", "project": ""}.items():
        if scope.raw.get(variable := f"{ROLE}_{option}") == role_defaults(ROLE)[variable]:
            values[variable] = own.get(option, otherwise)
    for variable in [each for each in role_variables(ROLE) if each not in values]:
        try:
            values[variable] = scope.strict_value(variable)
        except AnsibleUndefinedVariable:
            raise VariableError(f"For the host {host}: {variable} refers to a variable that is not defined.") from None
    return values


def read_host(name: str, values: Mapping[str, Any]) -> Host:
    try:
        properties = PROPERTIES.read(values.get(PROPERTIES.name))
        own, fleet_wide = _read_options(PER_HOST, values), _read_options(FLEET_WIDE, values)
    except VariableError as error:
        raise VariableError(f"For the host {name}: {error}") from None
    warnings = [
        f"{option} in {PROPERTIES.name} is not used. Give {ROLE}_{option}."
        for option, value in own.items()
        if properties.get(option) not in (None, value)
    ]
    return Host(properties | own, fleet_wide, warnings)


def _read_options(kinds: Mapping[str, str], values: Mapping[str, Any]) -> dict[str, Any]:
    options = {}
    for option, kind in kinds.items():
        variable = Variable(name=f"{ROLE}_{option}", kind=kind, option=option)
        default = variable.read(role_variables(ROLE)[variable.name].get("default"))
        value = variable.read(values.get(variable.name))
        options[option] = default if value is None else value
    return options


def fleet_options(hosts: Mapping[str, Host]) -> dict[str, Any]:
    (first_name, first), *others = hosts.items()
    for name, host in others:
        if differing := [option for option in FLEET_WIDE if host.fleet_wide[option] != first.fleet_wide[option]]:
            variables = " and ".join(f"{ROLE}_{option}" for option in differing)
            raise VariableError(
                f"The hosts are one fleet, so they need one value of {variables}, and {name} differs from "
                f"{first_name}. Set it for the whole play, or use one play for each group."
            )
    given = {option: value for option, value in first.fleet_wide.items() if value is not None}
    return given | {"machines": [host.machine for host in hosts.values()]}


def host_outcomes(result: Mapping[str, Any], machines: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    """The task result of each host: its target, whose `changed` Ansible counts."""
    targets = targets_by_host(result["targets"], machines)
    outcomes = {host: dict(targets.get(host, _NO_PLAN)) for host in machines}
    # Ansible prints a diff only for a host that changed.
    changed = next((each for each in outcomes.values() if each["changed"]), None)
    if changed and "diff" in result:
        changed["diff"] = result["diff"]
    return outcomes


def host_failures(result: Mapping[str, Any], outcomes: Mapping[str, Mapping[str, Any]]) -> dict[str, str]:
    """The message of each host that fails. A cause that many share is given once."""
    if not result["failed"]:
        lost = [host for host, outcome in outcomes.items() if "id" not in outcome]
        return dict.fromkeys(lost, "The module's result has no target for this host.")
    failed = [host for host, outcome in outcomes.items() if outcome["status"] not in SUCCEEDED]
    failed.sort(key=lambda host: outcomes[host]["status"] == "skipped")  # Those only waited for their turn.
    # One host gives the module's whole message, which may name a cause that is no host's own.
    first, *others = failed or list(outcomes)[:1] or [""]
    messages = {first: str(result["msg"])}
    told_by: dict[str, str] = {}
    for host in others:
        status, reason = outcomes[host]["status"].replace("_", " "), outcomes[host].get("reason", "")
        teller = first if reason in messages[first] else told_by.setdefault(reason, host)
        messages[host] = f"{status}: {reason}" if teller == host else f"{status}: see the message of {teller}."
    return messages


def targets_by_host(targets: list[Any], machines: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    by_name = defaultdict(list)
    for target in targets:
        by_name[target["name"]].append(target)
    candidates = {}
    for host, machine in machines.items():
        name, path_parts = _address(machine)
        candidates[host] = [target for target in by_name[name] if all(part in target["id"] for part in path_parts)]
    # A host that gives no project or zone also matches the namesakes that other hosts gave in full.
    taken = {found[0]["id"] for found in candidates.values() if len(found) == 1}
    return {host: min(found, key=lambda target: target["id"] in taken) for host, found in candidates.items() if found}


def _address(machine: Mapping[str, Any]) -> tuple[str, list[str]]:
    """The VM's name, and the pieces that its target's id must hold. Each value may be a link."""
    link, _slash, name = (machine.get("name") or "").rpartition("/")
    if link:
        return name, ["/".join(link.split("/")[-5:]) + "/"]
    project, zone = (short_name(machine.get(key) or "") for key in ("project", "zone"))
    parts = [f"projects/{project}/" if project else "", f"/zones/{zone.lower()}/" if zone else ""]
    return name, [*parts, "/instances/"]
