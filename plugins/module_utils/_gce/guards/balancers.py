# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The guard that takes a VM out of its load balancers for the restart, and puts it back."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any

from ..._core.data import Json
from ..._core.errors import InplaceError, Interrupted
from ..._core.plan import Target
from ..._core.waiting import wait_for, wait_until_untroubled
from ..._rolling.guards import Guard, GuardPlan, Outcome, RestartContext, cannot_look
from ..._rolling.window import Window
from ..api.client import ComputeClient
from ..api.errors import ComputeError
from ..plan.work import VmWork
from .backends import GROUP, NEG, POOL, Balancer, Membership, in_words, kind_of
from .balancer_plan import BALANCERS, BalancerPlanner, BalancerStep, Removal
from .topology import Topology, read_topology

_READERS = 8
_OVERRUN_SECONDS = 60  # By how much GCE may outlast a load balancer's draining time.
_OVERRUN_VARIABLE = "INPLACE_DRAIN_OVERRUN_SECONDS"  # Tests shorten it.


class BalancerGuard(Guard[BalancerStep]):
    """It puts back what the marker says was taken out, so a failure, a kill and a success all end the same way."""

    name = BALANCERS

    def __init__(self, client: ComputeClient, *, wanted: bool, only_waits: bool) -> None:
        """`only_waits` is for the members of a managed group, which drains them by itself."""
        self._client, self._wanted, self._only_waits = client, wanted, only_waits
        self._overrun = timedelta(seconds=float(os.environ.get(_OVERRUN_VARIABLE, _OVERRUN_SECONDS)))
        self.gates_readiness = wanted

    @property
    def approved_options(self) -> Mapping[str, Any]:
        return {"drain_load_balancers": self._wanted or None}

    def plan(self, targets: Sequence[Target[VmWork[Any]]], window: Window) -> Mapping[str, GuardPlan[BalancerStep]]:
        """Project by project, so that one whose balancers cannot be read refuses only its own VMs."""
        plans: dict[str, GuardPlan[BalancerStep]] = {}
        for project in dict.fromkeys(target.work.vm.project for target in targets):
            plans |= self._plan_project([target for target in targets if target.work.vm.project == project], window)
        return plans

    def _plan_project(
        self, targets: Sequence[Target[VmWork[Any]]], window: Window
    ) -> Mapping[str, GuardPlan[BalancerStep]]:
        works = [target.work for target in targets]
        drains = self._wanted and any(work.stops or work.recovery for work in works)
        if not (drains or any(self.name in work.left_by_guards for work in works)):
            return {}
        planner = partial(
            BalancerPlanner, targets=targets, max_unavailable=window.max_unavailable, only_waits=self._only_waits
        )
        try:
            topology = read_topology(self._client, [work.vm for work in works])
            healthy = self._healthy(topology, [work for work in works if drains and work.stops])
        except InplaceError as error:
            # The marker says enough to put a VM back.
            plans = planner(topology=Topology({}, {}), healthy={}, wanted=False).plans()
            return {
                target.id: replace(plan, findings=(*plan.findings, cannot_look(target.work, error)))
                for target in targets
                if (plan := plans[target.id]).step or (self._wanted and target.work.stops)
            }
        return planner(topology=topology, healthy=healthy, wanted=self._wanted).plans()

    def record(self, step: BalancerStep) -> Json | None:
        return step.inherited.stored() if step.inherited.memberships else None

    def permissions(self, step: BalancerStep) -> Sequence[str]:
        return ["compute.instances.use"] if step.leaves else []

    def check(self, step: BalancerStep, context: RestartContext) -> None:
        for balancer in step.needed_by:
            if not any(vm != step.vm.path for vm in balancer.healthy(self._client)):
                raise InplaceError(f"No other VM of {in_words(balancer.path)} is healthy now, so it was not stopped.")

    def enter(self, step: BalancerStep, context: RestartContext) -> BalancerStep:
        # Afresh, so that it does not go back into a backend that someone has taken it out of since the plan.
        leaving = [now for each in step.leaves if (now := each.read_again(self._client, step.vm))]
        if not leaving:
            return step
        self._remember(step, leaving, context)
        for number, membership in enumerate(leaving):
            context.say(f"leaving {in_words(membership.backend)}")
            try:
                self._write(step, membership, context, member=False)
            except ComputeError as error:
                if error.is_refusal:
                    self._remember(step, leaving[:number], context)
                raise
        # From the end of the operations, since nothing says whether they cover the drain.
        if seconds := max(step.drain_seconds(each.backend) for each in leaving):
            context.say(f"draining for {seconds} s")
            if context.interrupted.wait(seconds):
                raise Interrupted
        for membership in leaving:
            wait_for(
                partial(self._has_left, step, membership),
                self._overrun.total_seconds(),
                f"It is still in {in_words(membership.backend)}. Its owner, such as Terraform, may have put it back.",
                interrupted=context.interrupted,
            )
        return step

    def exit(self, step: BalancerStep, outcome: Outcome, context: RestartContext) -> None:
        removal = Removal.of(context.recall(self.name), step.vm)
        problems = []
        for membership in removal.memberships:
            context.say(f"rejoining {in_words(membership.backend)}")
            try:
                self._put_back(step, membership, removal, context)
            except InplaceError as error:
                problems.append(str(error))
        if problems:
            raise InplaceError(" ".join(problems))
        if outcome.stays_down or not (outcome.restarted or (removal.memberships and step.needed_by)):
            return
        rejoined, since = {each.backend for each in removal.memberships}, time.monotonic()
        for balancer, backend in step.awaited:
            try:
                if backend in rejoined or Membership(backend).read_again(self._client, step.vm):
                    context.say(f"waiting until it is healthy in {in_words(balancer.path)}")
                    doubt = (balancer.stale_seconds or 0) if outcome.restarted else 0
                    self._wait_until_healthy(step, balancer, backend, since + doubt, context.timeout)
            except ComputeError as error:
                if not any(self._is_deleted(path, error) for path in (balancer.path, backend)):
                    raise
                context.note(f"Its health in {in_words(balancer.path)} was not awaited: that or its backend is gone.")

    def _healthy(self, topology: Topology, stopping: Sequence[VmWork[Any]]) -> dict[Balancer, frozenset[str]]:
        backends = {each.backend for work in stopping for each in topology.memberships.get(work.vm.path, ())}
        balancers = list({balancer: None for backend in sorted(backends) for balancer in topology.balancers[backend]})
        with ThreadPoolExecutor(_READERS) as pool:
            found = pool.map(lambda balancer: frozenset(balancer.healthy(self._client)), balancers)
            return dict(zip(balancers, found, strict=True))

    def _remember(self, step: BalancerStep, leaving: Sequence[Membership], context: RestartContext) -> None:
        places = {each.backend: each for each in (*step.inherited.memberships, *leaving)}
        context.remember(self.name, Removal(tuple(places.values()), self._client.clock.now()).stored())

    def _is_deleted(self, path: str, error: ComputeError) -> bool:
        return error.status == 404 and self._client.find(path) is None

    def _has_left(self, step: BalancerStep, membership: Membership) -> bool:
        return membership.read_again(self._client, step.vm) is None

    def _write(self, step: BalancerStep, membership: Membership, context: RestartContext, *, member: bool) -> None:
        draining = step.drain_seconds(membership.backend) + self._overrun.total_seconds()
        self._client.write(membership.call(step.vm, member=member), context.timeout + draining)

    def _put_back(self, step: BalancerStep, membership: Membership, removal: Removal, context: RestartContext) -> None:
        """A backend may list a VM that is still draining. A NEG takes that one back at once, and a group may not."""
        kind, name = kind_of(membership.backend), in_words(membership.backend)
        longest = timedelta(seconds=step.drain_seconds(membership.backend)) + self._overrun
        drained = (removal.begun or self._client.clock.now()) + longest

        def is_back() -> bool:
            try:
                if kind == POOL and not self._has_left(step, membership):  # It might list the VM twice.
                    return True
                self._write(step, membership, context, member=True)
            except ComputeError as error:
                if self._is_deleted(membership.backend, error):
                    context.note(f"It was not put back into {name}, which has been deleted.")
                    return True
                if not error.is_refusal or self._has_left(step, membership):
                    raise
                return kind != GROUP or self._client.clock.now() > drained
            now = membership.read_again(self._client, step.vm)
            if now is None or (kind == NEG and len(now.endpoints) < len(membership.endpoints)):
                raise InplaceError(f"GCE accepted its return to {name}, but does not list it there.")
            return True

        wait_for(is_back, longest.total_seconds() + context.timeout, f"It could not be put back into {name}.", first=1)

    def _wait_until_healthy(
        self, step: BalancerStep, balancer: Balancer, backend: str, trusted_from: float, timeout: float
    ) -> None:
        """A result has no time, so HEALTHY counts only after something else, or once an old one must have lapsed."""

        def trouble() -> str:
            nonlocal trusted_from
            if not any(is_well for vm, is_well in balancer.health_in(self._client, backend, step.vm.path)):
                trusted_from = 0
            elif time.monotonic() >= trusted_from:
                return ""
            return f"{in_words(balancer.path)} did not call it healthy"

        wait_until_untroubled(trouble, max(timeout, round(trusted_from - time.monotonic()) + 1), "It runs, but")
