# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Finds the VMs that a task names. Whatever cannot be found for certain is a refusal, never a shorter list."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial
from itertools import islice

from ..._core.errors import InplaceError
from ..._core.plan import Target, refused_target
from ..._core.text import listing, suggestion
from ..api.client import ComputeClient
from ..api.errors import ComputeError
from ..api.instances import list_named_vms, list_vms
from ..api.vm import Vm
from ..marker import readable_marker
from .dialect import dialect_advice
from .projects import across_projects
from .query import MOST_VMS, NamedVm, VmFilter, VmQuery, require_within_limit
from .selection import SelectedVm, VmSelection

_MOST_READ_SINGLY = 16
_MOST_SUGGESTIONS = 10
_MOST_NEIGHBOURS = 500  # One page.


def find_vms(client: ComputeClient, query: VmQuery, *, left_stopped: bool = True) -> VmSelection:
    """`left_stopped` adds the VMs that a run with the same filter left down, which may no longer match it."""
    found = _by_filter(client, query.filter, left_stopped) if query.filter else find_named_vms(client, query.names)
    return replace(found, warnings=(*query.warnings, *found.warnings))


def find_named_vms(client: ComputeClient, wanted: Sequence[NamedVm]) -> VmSelection:
    require_within_limit(len(wanted))
    projects: defaultdict[str, list[NamedVm]] = defaultdict(list)
    for each in wanted:
        projects[each.project].append(each)
    silent: dict[str, set[str]] = {project: set() for project in projects}
    candidates, unanswered = across_projects(
        list(projects), lambda project: list(_candidates(client, project, projects[project], silent[project]))
    )
    known: dict[str, dict[str, dict[str, Vm]]] = {}  # By project, name and zone.
    for project, vms in candidates.items():
        known[project], its = {}, projects[project]
        for vm in vms:
            known[project].setdefault(vm.name, {})[vm.zone] = vm
        if all(each.zone for each in its):
            silent[project] &= {each.zone for each in its}
        unanswered += _unanswered(project, silent[project])

    found: dict[str, SelectedVm] = {}
    missing: dict[str, Target[None]] = {}
    named = {each.name for each in wanted}  # A misspelt name does not stand for a VM that the task names as well.
    names_in = cache(partial(_some_names, client))
    for each in (each for each in wanted if each.project in known):
        zones = known[each.project].get(each.name, {})
        matches = [vm for zone, vm in zones.items() if each.zone in {None, zone}]
        if len(matches) == 1:
            if found.setdefault(matches[0].path, SelectedVm(matches[0], each.request)).request != each.request:
                raise InplaceError(f"{each.name} is named twice, with different properties. Name it once.")
        elif each.zone not in silent[each.project]:
            path = f"projects/{each.project}/zones/{each.zone or '-'}/instances/{each.name}"
            suggests = not zones and len(missing) < _MOST_SUGGESTIONS
            others = {*known[each.project], *names_in(each.project, each.zone)} - named if suggests else set()
            missing[path] = refused_target(each.name, path, _why_not(each, sorted(zones), sorted(others)))
    return VmSelection(vms=tuple(found.values()), refused=(*unanswered, *missing.values()))


def _by_filter(client: ComputeClient, wanted: VmFilter, left_stopped: bool) -> VmSelection:
    parts, refused = across_projects(wanted.projects, lambda each: _in_project(client, each, wanted, left_stopped))
    found = {each.vm.path: each for part in parts.values() for each in part.vms}  # A project has an id and a number.
    require_within_limit(len(found))
    refused += [target for part in parts.values() for target in part.refused]
    warnings: tuple[str, ...] = ()
    if empty := [project for project, part in parts.items() if not (part.vms or part.refused)]:
        place = f"{wanted.zone} of {listing(empty)}" if wanted.zone else listing(empty)
        warnings = (f"No VM in {place} {wanted.in_words}.",)
    return VmSelection(vms=tuple(found.values()), refused=tuple(refused), warnings=warnings)


def _in_project(client: ComputeClient, project: str, wanted: VmFilter, left_stopped: bool) -> VmSelection:
    request = replace(wanted.request, selected_by=wanted.digest)
    silent: set[str] = set()
    matching = islice(_matching(client, project, wanted, silent), MOST_VMS + 1)  # One too many is enough to refuse.
    found = {vm.path: SelectedVm(vm, request) for vm in matching}
    for vm in list_vms(client, project, wanted.zone, silent, filter="status != RUNNING") if left_stopped else ():
        if (marker := readable_marker(vm)) and marker.selected_by == request.selected_by:
            found.setdefault(vm.path, SelectedVm(vm, replace(request, recover_only=True)))
    return VmSelection(vms=tuple(found.values()), refused=tuple(_unanswered(project, silent)))


def _matching(client: ComputeClient, project: str, wanted: VmFilter, silent: set[str]) -> Iterator[Vm]:
    query = {"filter": wanted.expression} if wanted.expression else {}
    try:
        yield from filter(wanted.is_tagged, list_vms(client, project, wanted.zone, silent, **query))
    except ComputeError as error:
        if error.status == 400 and "filter" in str(error):
            raise InplaceError(f"{error} {dialect_advice(wanted.expression)}") from None
        raise


def _candidates(client: ComputeClient, project: str, wanted: Sequence[NamedVm], silent: set[str]) -> Iterator[Vm]:
    zones = {each.zone for each in wanted}
    if None not in zones and len(wanted) <= _MOST_READ_SINGLY:
        paths = [f"projects/{project}/zones/{each.zone}/instances/{each.name}" for each in wanted]
        with ThreadPoolExecutor(_MOST_READ_SINGLY) as pool:
            return map(Vm, filter(None, list(pool.map(client.find, paths))))
    return list_named_vms(client, project, zones, {each.name for each in wanted}, silent)


def _some_names(client: ComputeClient, project: str, zone: str | None) -> list[str]:
    """VMs that a misspelt name may stand for."""
    try:
        return [vm.name for vm in islice(list_vms(client, project, zone, set()), _MOST_NEIGHBOURS)]
    except ComputeError:  # An account may read the VMs that it names without being allowed to list any.
        return []


def _why_not(wanted: NamedVm, zones: list[str], names: list[str]) -> str:
    if not zones:
        place = f"{wanted.zone} of the project {wanted.project}" if wanted.zone else f"the project {wanted.project}"
        return f"There is no such VM in {place}.{suggestion(wanted.name, names) or ' Check the name and the place.'}"
    if wanted.zone:
        return f"There is no such VM in {wanted.zone}, but there is in {listing(zones)}. Check zone."
    return f"There is a VM of this name in each of {listing(zones)}. Give its zone."


def _unanswered(project: str, zones: set[str]) -> list[Target[None]]:
    reason = "The zone did not answer, so its VMs are unknown. Try again, or give the zone of the VMs that you mean."
    return [refused_target(zone, f"projects/{project}/zones/{zone}", reason, skippable=False) for zone in sorted(zones)]
