# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Reads the options that select VMs, and the properties that go with each VM."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from operator import itemgetter
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ..._core.data import Json, present
from ..._core.errors import InplaceError
from ..._core.options import Params, why_misshapen
from ..._core.text import suggestion
from ..api.sign_in import origin_of
from ..not_offered import why_not_offered
from ..options import CONSENT_OPTIONS, FALLBACK_OPTIONS
from ..properties.base import non_blank
from ..properties.premise import PREMISE_KEYS, Premise
from ..properties.registry import PROPERTY_OPTIONS
from ..properties.request import VmRequest
from .query import NamedVm, VmFilter, VmQuery, clean_project, clean_tag, clean_zone, require_within_limit

_PLACE = ("name", "zone", "project")
_MACHINE_OPTIONS = PROPERTY_OPTIONS | CONSENT_OPTIONS | FALLBACK_OPTIONS
_LEAVE_ALONE = "leave_alone"
_KEYED = ("labels", "tags", "metadata")
_FOR_ALL = "never read as all VMs. For those, use the filter: name eq .*."


def parse_query(params: Params, default_project: str) -> VmQuery:
    """Checks all of the input, so that a mistake is named before anything is read."""
    machines, expression = params.get("machines"), params.get("filter")
    tags, projects = _entries(params, "with_tags"), _entries(params, "projects")
    _require_one_way(params)
    warnings: list[str] = []
    requests = _Requests(params, warnings.append)
    if machines:
        require_within_limit(len(machines))
        names = tuple(requests.wanted(entry, default_project) for entry in machines)
        return VmQuery(names=names, warnings=tuple(warnings))
    wanted = VmFilter(
        projects=tuple(dict.fromkeys(map(clean_project, projects or [default_project]))),
        zone=clean_zone(params.get("zone")),
        expression=(expression or "").strip(),
        tags=frozenset(map(clean_tag, tags)),
        request=requests.of({}),
    )
    return VmQuery(filter=wanted, warnings=tuple(warnings))


def _entries(params: Params, option: str) -> list[str]:
    """A blank entry is likely a variable that was not set, and without it other VMs would be selected."""
    entries = [(entry or "").strip() for entry in params.get(option) or ()]
    if params.get(option) is not None and not (entries and all(entries)):
        raise InplaceError(f"{option} is empty or has a blank entry. Give it a value, or leave it out.")
    return entries


def _require_one_way(params: Params) -> None:
    given = {name for name in ("machines", "filter", "with_tags", "projects") if params.get(name) is not None}
    if given == {"projects"}:
        raise InplaceError(f"Give filter or with_tags too: a list of projects alone is {_FOR_ALL}")
    if ("machines" in given) != given.isdisjoint({"filter", "with_tags"}):
        raise InplaceError("Give either machines or filter, to say which VMs are meant. with_tags counts as a filter.")
    if params.get("machines") == [] or ("filter" in given and not params["filter"].strip()):
        raise InplaceError(f"An empty machines or a blank filter is {_FOR_ALL}")
    if given == {"machines", "projects"}:
        raise InplaceError("Give either machines or projects. Each entry of machines can name its own project.")
    # One from the environment is only a default. One from the task may have been meant to narrow the list, or to add.
    project = (params.get("project") or "").strip()
    if "projects" in given and project and origin_of("project", project) == "project":
        raise InplaceError("Give either project or projects. If module_defaults sets the first, make it null here.")


class _Requests:
    """The task's properties, with those of a machine's own entry over them."""

    def __init__(self, params: Params, warn: Callable[[str], None]) -> None:
        self._zone, self._warn = params.get("zone"), warn
        self._properties = present({name: params.get(name) for name in _MACHINE_OPTIONS})
        self._parsed: dict[str, VmRequest] = {}
        self._validated: dict[str, Any] = {}

    def wanted(self, entry: Any, project: str) -> NamedVm:
        own = present(entry) if isinstance(entry, Mapping) else {"name": entry}
        if not isinstance(own.get("name"), str):
            raise InplaceError("Each entry of machines must be a VM's name, or a map with its name.")
        name, zone, project = own["name"], own.get("zone", self._zone), own.get("project") or project
        if name.lstrip().startswith(("[", "{")):  # Not quoted back, since it may hold secrets.
            raise InplaceError("machines was given as JSON text. Give the list itself, or pass it through from_json.")
        leaves_alone = own.pop(_LEAVE_ALONE, False)
        properties = {option: value for option, value in own.items() if option not in {*_PLACE, *PREMISE_KEYS}}
        try:
            request = self.of(properties)
            if leaves_alone is not False:
                if leaves_alone is not True:
                    raise InplaceError(f"{_LEAVE_ALONE} must be true or false, with no quotes.")
                request = replace(request, recover_only=True)
            if not own.keys().isdisjoint(PREMISE_KEYS):
                request = replace(request, premise=Premise.of(own))
        except InplaceError as error:
            if own.keys() <= set(_PLACE):
                raise
            raise InplaceError(f"For the machine {name}: {error}") from None
        return NamedVm.of(name, None if zone is None else str(zone), str(project), request)

    def of(self, own: Json) -> VmRequest:
        key = json.dumps(own, sort_keys=True)
        if key not in self._parsed:
            valid = {option: self._valid(option, value) for option, value in own.items()}
            self._parsed[key] = VmRequest.of(_overridden(self._properties, valid), self._warn)
        return self._parsed[key]

    def _valid(self, option: str, value: Any) -> Any:
        """Ansible cannot check entries that are names or maps. A fleet repeats its values, so each is checked once."""
        if reason := why_not_offered({option: value}) or why_misshapen({option: value}, _MACHINE_OPTIONS):
            raise InplaceError(reason)
        if option not in _MACHINE_OPTIONS:
            raise InplaceError(
                f"{option} is not a property.{suggestion(option, [*_PLACE, *PREMISE_KEYS, *_MACHINE_OPTIONS])}"
            )
        key = json.dumps([option, value], sort_keys=True)
        if key not in self._validated:
            result = ArgumentSpecValidator({option: _MACHINE_OPTIONS[option]}).validate({option: value})
            if result.error_messages:
                secret = "it must be a list of maps with key and value."
                raise InplaceError(
                    f"{option} is not valid: {secret if 'secret' in option else result.error_messages[0]}"
                )
            self._validated[key] = result.validated_parameters[option]
        return self._validated[key]


def _overridden(shared: Json, own: Json) -> Json:
    """What has keys is overridden by key, and anything else whole. If one sets and one removes, the machine wins."""
    merged = dict(shared)
    for option in _KEYED:
        for dropped, by in ((option, f"remove_{option}"), (f"remove_{option}", option)):
            if dropped in shared and by in own:
                merged[dropped] = _without(shared[dropped], set(non_blank(own[by])))
    for option, value in own.items():
        # A null among labels or metadata was written by the user; one in a nested option was filled in by Ansible.
        merged[option] = _merged(merged.get(option), value, keep_null=option in _KEYED)
    for option, key_of in (("secret_metadata", itemgetter("key")), ("hidden_metadata_keys", str)):
        if option in shared and option in own:
            merged[option] = list({key_of(entry): entry for entry in (*shared[option], *own[option])}.values())
    return merged


def _without(values: Json | list[str], keys: set[str]) -> Json | list[str]:
    if isinstance(values, dict):
        return {key: value for key, value in values.items() if key not in keys}
    return [value for value in values if value not in keys]


def _merged(shared: Any, own: Any, *, keep_null: bool) -> Any:
    if not (isinstance(shared, dict) and isinstance(own, dict)):
        return own
    given = own if keep_null else present(own)
    return shared | {key: _merged(shared.get(key), value, keep_null=keep_null) for key, value in given.items()}
