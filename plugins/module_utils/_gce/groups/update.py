# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Applies one member's plan. The group stops, changes and starts the VM, inside the usual restart sequence."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from ..._core.data import Json
from ..._core.errors import ChangedSincePlan, InplaceError, LeftDown, RolledBack, explain
from ..._core.plan import Change
from ..._core.text import listing
from ..._core.waiting import wait_for
from ..api.errors import ComputeError, describe_errors
from ..api.vm import RUNNING, short_name
from ..plan.work import Setters
from ..properties.machine_type import MACHINE_TYPE
from ..properties.registry import POWER, holds, unmet
from ..restart.lease import Lease
from ..restart.sequence import RestartSequence
from .group import NO_ACTION, REFRESH, RESTART, TEMPLATE, Member
from .group_plan import GroupPlan
from .losses import MemberLoss, require_not_recreated, require_same_boot_disk, require_same_disks
from .manager import GroupManager
from .member_plan import MemberMove
from .template import movable

_LONGEST_PAUSE = 3


class _HasLeft(InplaceError):
    """An autoscaler or a person has taken the member away, which says nothing against the template."""


class MemberUpdate:
    """Has a group update one of its members, and waits until the VM shows it.

    If the update fails, the run halts, the group is pointed at the member's old template, and the member is sent back
    to it. A member that restarts does so inside the usual sequence of marker and guards.
    """

    def __init__(self, sequence: RestartSequence, manager: GroupManager) -> None:
        self.sequence, self.manager = sequence, manager
        self.target, self.work, self.editor = sequence.target, sequence.work, sequence.editor
        self.ledger, self.context = sequence.run.ledger, sequence.context
        self.move: MemberMove = self.work.how
        self.plan: GroupPlan = self.move.group
        self.final_power = RUNNING if self.move.fails_to_start else self.work.vm.power
        self._reboots = self.move.most_disruptive_action == RESTART and self.final_power == RUNNING
        self._template = ""  # The member's, as last read.

    def apply(self) -> None:
        try:
            if self.work.stops:
                self._restart()
            else:
                self._move_then(self._leave_old_guards)
        finally:
            if shown := list(filter(self._shows, self.target.changes)):
                self.ledger.applied(self.target, shown)

    def _restart(self) -> None:
        self.editor.settle()
        self.sequence.require_unmoved(self.work.relied_on)
        before = self.editor.vm
        with self.sequence.around_stop(Setters()) as lease:
            self._move_then(partial(self._mark_again, lease))
        # Only now, since autohealing may strike while the guards wait for the member to be ready.
        with self._halting_on_loss():
            if self.work.guard_steps and (member := self.manager.roster().members.get(self.target.id)):
                require_not_recreated(member, before)
            require_same_boot_disk(self.editor.client, before, self.editor.vm)

    @contextmanager
    def _halting_on_loss(self) -> Iterator[None]:
        try:
            yield
        except MemberLoss:
            self._halt()
            raise

    def _halt(self) -> None:
        self.ledger.halt(f"The run halted when {self.target.name} could not be updated.")

    def _shows(self, change: Change) -> bool:
        if change.property == TEMPLATE:
            return self._template == self.plan.goal.path
        return holds(self.editor.state, change.property, change.after)

    def _move_then(self, afterwards: Callable[[], None]) -> None:
        """`afterwards` is for a member that is in service, on the new template or on the old."""
        try:
            with self._halting_on_loss():
                self._move()
        except LeftDown:
            raise
        except InplaceError:
            afterwards()
            raise
        afterwards()

    def _mark_again(self, lease: Lease) -> None:
        """The update dropped the marker. While the guards wait, it keeps other runs off and tells the next one."""
        if self.work.guard_steps:
            with suppress(InplaceError):
                lease.write_again()

    def _leave_old_guards(self) -> None:
        """The guards of the run that left a member failing to start can be left only now that it is up."""
        if self.work.recovers_after_update and self.editor.vm.power == RUNNING:
            self.sequence.recover(self.context.timeout)

    def _move(self) -> None:
        roster, began = self.manager.roster(), self.editor.client.clock.now()
        member = self._confirmed(roster.members.get(self.target.id))
        before = self.editor.vm
        known, booted = [*member.errors, *roster.errors_of(member)], self.editor.vm.last_start
        doubt = self._send_forward(member)
        self.ledger.wrote(self.target)
        try:
            if doubt:
                raise doubt
            self._wait(self.plan.goal.path, lambda: self._has_arrived(booted), known)
        except (_HasLeft, MemberLoss):
            raise
        except Exception as error:
            self._halt()
            raise self._put_back(explain(error), member, booted) from error
        require_same_disks(self.editor.client, before, self.editor.vm, began)
        if kept := unmet(self.editor.state, self.move.values):
            self.context.note(f"GCE did not drop {listing(kept)} after all.")

    def _send_forward(self, member: Member) -> InplaceError | None:
        """Raises only if the member is sure to be untouched. Any other failure is returned, to be put back."""
        with self.manager.going_forward():
            self.manager.confirm()
            self.context.say("restarting" if self.work.stops else "updating")
            try:
                self._ask_group(member, self.move.minimal_action)
            except InplaceError as error:
                if isinstance(error, ComputeError) and error.is_refusal:
                    raise
                return error
        return None

    def _ask_group(self, member: Member, minimal_action: str) -> None:
        """Ask for an update to the group's template. `member` and the VM must have just been read."""
        booted, keeps_template = self.editor.vm.last_start, member.template == self.manager.template

        def got_through() -> bool:
            now = self.manager.roster().members.get(self.target.id, member)
            has_begun = member.action == NO_ACTION and now.action != NO_ACTION
            if keeps_template:  # Then only the VM tells of a restart that is already over.
                return has_begun or self.editor.refresh().last_start != booted
            return has_begun or now.template != member.template

        self.manager.apply(member, minimal_action, self.move.most_disruptive_action, got_through)

    def _confirmed(self, member: Member | None) -> Member:
        """The update resets every key, so any that has changed since the plan would be lost unseen."""
        self.editor.settle()
        if member is None or member.is_leaving:
            raise InplaceError("It has left its group since the plan was made. Preview again.")
        now, planned = movable(self.editor.state) | {POWER: self.editor.vm.power}, self.work.relied_on
        if moved := sorted(key for key in now.keys() | planned.keys() if now.get(key) != planned.get(key)):
            raise ChangedSincePlan(listing(moved))
        return member

    def _has_arrived(self, booted: str) -> bool:
        # No source promises that a key of the VM's own is dropped, so nothing waits for that unless the task asks.
        due = {
            key: value
            for key, value in self.move.values.items()
            if value is not None or key not in self.move.own or key in self.plan.named
        }
        return not unmet(self.editor.state, due) and not (self.work.stops and self.editor.vm.last_start == booted)

    def _wait(self, template: str, has_arrived: Callable[[], bool], known: list[Json] | None) -> None:
        """Wait until the group has finished and the VM shows it. An error that is not `known` ends the wait."""
        doing = ""

        def is_done() -> bool:
            nonlocal doing
            roster = self.manager.roster()
            if (member := roster.members.get(self.target.id)) is None or member.is_leaving:
                raise _HasLeft("It has left its group during the update.")
            self._template = member.template
            require_not_recreated(member, self.work.vm)
            if member.action == NO_ACTION:
                doing = "The group has finished with it, but the VM is not as planned."
                return member.template == template and self.editor.refresh().power == self.final_power and has_arrived()
            errors = [*member.errors, *roster.errors_of(member)]
            if known is not None and (new := [error for error in errors if error not in known]):
                raise InplaceError(f"The group failed at {member.action} it. {describe_errors(new[:1])}")
            doing = f"The group is still {member.action} it. {describe_errors(member.errors)}".strip()
            return False

        wait_for(
            is_done,
            self.context.timeout,
            lambda: f"It was not on {short_name(template)} within {self.context.timeout:g} s (wait_timeout). {doing}",
            longest=_LONGEST_PAUSE,
        )

    def _put_back(self, cause: str, member: Member, booted: str) -> InplaceError:
        self.context.say(f"putting back. {cause}")
        try:
            if not self.move.way_back:
                raise InplaceError("Nothing tells which template it was on before.")
            old_boot = self._send_back(member, booted)
            self._wait(self.move.way_back, lambda: self.editor.vm.last_start != old_boot, None)
        except Exception as error:
            with suppress(InplaceError):
                self.editor.refresh()
            vm = self.editor.vm
            story = (
                f"{cause} Putting it back failed too: {explain(error)} At the last look the VM was {vm.raw['status']} "
                f"as {vm.machine_type}, and the group on {short_name(self.manager.template)}. The group keeps trying. "
                "Run the task again, if need be with a machine_type that can start, and see: "
                f"{self.plan.group.gcloud('list-errors')}.{self._way_forward()}"
            )
            return LeftDown(story) if self._reboots else InplaceError(story)
        with suppress(InplaceError):
            self.editor.set(self.move.own)
        story = (
            f"{cause} The VM is {self.editor.vm.power} on the template {short_name(self.move.way_back)}, "
            f"and the group is back on {short_name(self.manager.template)}.{self._way_forward()}"
        )
        before = {key: self.work.relied_on.get(key) for key in self.move.values}
        if not self.move.fails_to_start and (kept := unmet(self.editor.state, before)):
            return InplaceError(f"{story} Not put back: {listing(kept)}.")
        return RolledBack(story)

    def _way_forward(self) -> str:
        """A rerun goes by the group's template, so it does not return to one that someone else had set."""
        found = self.plan.current
        if self.manager.template == found.path:
            return ""
        return (
            f" A task with no property now takes all members back. To go on to {found.name} instead, first run: "
            f"{self.plan.group.gcloud('set-instance-template')} --template {found.path}."
        )

    def _send_back(self, member: Member, booted: str) -> str | None:
        """A member can be sent only to its group's template, so that goes first. Returns the boot that must end."""
        manager, move, plan = self.manager, self.move, self.plan
        with manager.going_back():
            manager.point(move.way_back)
            now, vm = manager.roster().members.get(self.target.id, member), self.editor.refresh()
            disturbed = vm.last_start != booted or vm.power != self.work.relied_on[POWER] or move.fails_to_start
            retyped = vm.machine_type != self.work.relied_on[MACHINE_TYPE]
            if disturbed or retyped or now.action != NO_ACTION or now.template != move.way_back:
                self._ask_group(now, move.most_disruptive_action if disturbed else REFRESH)
            if plan.repoints:
                manager.point(plan.current.path)
        return vm.last_start if disturbed and self._reboots else None
