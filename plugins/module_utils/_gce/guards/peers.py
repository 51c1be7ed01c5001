# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The guard that restarts a VM only while all its peers are in service, whether the task selects them or not."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..._core.errors import InplaceError
from ..._core.findings import Finding, note, refusal, warning
from ..._core.options import Params
from ..._core.plan import Target
from ..._core.text import listing, suggestion
from ..._core.waiting import wait_for
from ..._rolling.consult import will_be_restored, will_restart
from ..._rolling.guards import Guard, GuardPlan, RestartContext
from ..._rolling.probes import Probes
from ..._rolling.window import Window
from ..api.client import ComputeClient
from ..api.instances import list_vms
from ..api.vm import RUNNING, Vm
from ..marker import readable_marker
from ..plan.work import VmWork
from ..properties.labels import is_legal_label_key

_PATIENCE = 10  # Seconds, so that one lost probe fails nothing.


@dataclass(frozen=True, slots=True)
class PeerStep:
    vm: Vm
    label: str
    value: str
    probes: Probes


def peer_guards(params: Params, client: ComputeClient) -> list[Guard[Any]]:
    """The guard, if the task asks for it."""
    if not (label := (params.get("peer_label") or "").strip()):
        return []
    if not is_legal_label_key(label):
        raise InplaceError(f"peer_label must be a label's key in lower case, such as cluster, not {label!r}.")
    return [PeerGuard(client, label, Probes.of(params))]


class PeerGuard(Guard[PeerStep]):
    """Its second check comes after the marker is written, so of two runs that race at least one sees the other."""

    name = "peers"
    minds_peers = True

    def __init__(self, client: ComputeClient, label: str, probes: Probes) -> None:
        self._client, self._label, self._probes = client, label, probes

    @property
    def approved_options(self) -> Mapping[str, Any]:
        return {"peer_label": self._label}

    def plan(self, targets: Sequence[Target[VmWork[Any]]], window: Window) -> Mapping[str, GuardPlan[PeerStep]]:
        restarting = [target for target in targets if target.work.stops and not target.work.wanted_stopped]
        sets: defaultdict[tuple[str, str | None], list[Vm]] = defaultdict(list)
        unknown: dict[str, GuardPlan[PeerStep]] = {}
        for project in {target.work.vm.project for target in restarting}:
            try:
                for vm in self._labelled(project, self._label):
                    sets[self._set_of(vm)].append(vm)
            except InplaceError as error:
                unknown[project] = GuardPlan(findings=(refusal(error),))
        selected = {target.id: target for target in targets}
        concerned = {self._set_of(target.work.vm) for target in restarting}
        troubles = self._probes.troubles(vm.address for key in concerned for vm in sets[key] if vm.power == RUNNING)
        return {
            target.id: unknown.get(target.work.vm.project)
            or self._plan_one(target.work.vm, sets[self._set_of(target.work.vm)], selected, troubles)
            for target in restarting
        }

    def check(self, step: PeerStep, context: RestartContext) -> None:
        absent: list[str] = []

        def all_are_ready() -> bool:
            found = self._labelled(step.vm.project, step.label)
            peers = [vm for vm in found if vm.id != step.vm.id and vm.labels.get(step.label) == step.value]
            if down := [f"{vm.name} ({why})" for vm in peers if (why := self._why_down(vm))]:
                raise InplaceError(_objection(down))
            troubles = step.probes.troubles(vm.address for vm in peers)
            absent[:] = [f"{vm.name} ({troubles[vm.address]})" for vm in peers if troubles[vm.address]]
            return not absent

        patience = min(context.timeout, _PATIENCE)
        wait_for(all_are_ready, patience, lambda: _objection(absent), interrupted=context.interrupted, first=1)

    def _set_of(self, vm: Vm) -> tuple[str, str | None]:
        return vm.project, vm.labels.get(self._label)

    def _labelled(self, project: str, label: str) -> list[Vm]:
        silent: set[str] = set()
        vms = list(list_vms(self._client, project, None, silent, filter=f"labels.{label}:*"))
        if silent:
            raise InplaceError(f"Its peers are unknown, since {listing(sorted(silent))} did not answer. Try again.")
        return vms

    def _why_down(self, vm: Vm) -> str:
        if vm.power != RUNNING:
            return vm.power or vm.raw["status"]
        marker = readable_marker(vm)
        is_held = marker and marker.expires and marker.expires > self._client.clock.now()
        return "another run is restarting it" if is_held else ""

    def _plan_one(
        self, vm: Vm, its_set: Sequence[Vm], selected: Mapping[str, Target[VmWork[Any]]], troubles: Mapping[str, str]
    ) -> GuardPlan[PeerStep]:
        if (value := vm.labels.get(self._label)) is None:
            unguarded = f"It has no label {self._label}, so peer_label does not guard it."
            return GuardPlan(findings=(warning(unguarded + suggestion(self._label, vm.labels)),))
        peers = [each for each in its_set if each.id != vm.id]
        about = f"It restarts only while these are in service: {listing(sorted(each.name for each in peers))}."
        findings = [note(about if peers else f"No other VM has {self._label}={value}, so it has no peer.")]
        findings += _doubts(peers, selected, troubles, is_ready=not troubles.get(vm.address))
        step = PeerStep(vm, self._label, value, self._probes)
        return GuardPlan(step=step, findings=tuple(findings), apart=f"{vm.project}: {self._label}={value}")


def _doubts(
    peers: Iterable[Vm], selected: Mapping[str, Target[VmWork[Any]]], troubles: Mapping[str, str], *, is_ready: bool
) -> Iterator[Finding]:
    down: list[str] = []
    unready: list[str] = []
    going_first: list[str] = []
    for vm in peers:
        target = selected.get(vm.path)
        if target and target.work.wanted_stopped:
            down.append(f"{vm.name} (this task stops it)")
        elif target and will_be_restored(target):
            continue
        elif vm.power != RUNNING:
            down.append(f"{vm.name} ({vm.power or vm.raw['status']})")
        elif troubles.get(vm.address):
            goes_first = is_ready and target and will_restart(target)
            (going_first if goes_first else unready).append(f"{vm.name} ({troubles[vm.address]})")
    if down:
        yield refusal(_objection(down))
    if unready:
        yield warning(f"It will not be stopped unless these peers are ready by then: {listing(unready)}.")
    if going_first:
        yield warning(f"These peers are not ready, so they restart before it does: {listing(going_first)}.")


def _objection(absent: Iterable[str]) -> str:
    return f"Of its peers, out of service: {listing(absent)}. Bring that back before this VM stops."
