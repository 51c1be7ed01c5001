# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The one path that every module takes: plan, recover, gate, apply stage by stage, report."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any, Generic, Protocol, TypeVar

from .data import Json
from .errors import explain
from .gate import GateOptions, Verdict, judge
from .ledger import Hold, Ledger, Status
from .limits import Limits
from .plan import Batch, Change, Plan, Stage, Target
from .report import Result, bare_result, report
from .schedule import BatchQueue, batches_of, run_queue
from .text import counted, listing

_Work = TypeVar("_Work")


class Executor(ABC, Generic[_Work]):
    """Carries out one plan. It is made from the plan and the API clients, and holds whatever state that takes.

    `recover` and `apply` are called from many threads. They tell the ledger what they write, and raise if they fail.
    """

    def recover(self, target: Target[_Work]) -> None:
        """Restore what an interrupted run left on the target. One that fails here is not applied."""

    @abstractmethod
    def apply(self, batch: Batch[_Work]) -> None:
        """Make the changes, and verify them."""

    def queue(self, stage: Stage, batches: Sequence[Batch[_Work]]) -> BatchQueue[_Work]:
        """What decides when each batch of this stage begins."""
        return BatchQueue(batches, stage.concurrency)

    def finish(self) -> None:
        """Called after the last stage, however the stages ended."""

    def undo(self, target: Target[_Work], applied: Sequence[Change]) -> Json | None:
        """The entry of the result `undo` that takes these changes back. None if the module takes no such list."""
        return None


class Job(Protocol[_Work]):
    """What a module does. It holds typed options and API clients, and neither method leaves anything on it."""

    def plan(self) -> Plan[_Work]:
        """Read the targets and hand them to a pure planner. Never writes, and is all that check mode calls."""

    def executor(self, plan: Plan[_Work], ledger: Ledger) -> Executor[_Work]: ...


def execute(
    job: Job[_Work],
    options: GateOptions,
    *,
    check_mode: bool,
    progress: Callable[[str], object] | None = None,
    on_first_write: Callable[[threading.Event], None] | None = None,
) -> Result:
    """Run a job and return the module's result. `on_first_write` gets the event that asks the run to stop early."""
    started = datetime.now(UTC)
    plan = job.plan()
    verdict = judge(plan, options)
    ledger = Ledger(sum(map(verdict.will_write, plan.targets)), progress, place=plan.place)
    error, undo = "", []
    if check_mode:
        for target in filter(verdict.will_write, plan.targets):
            ledger.wrote(target)
    else:
        if on_first_write:
            on_first_write(ledger.interrupted)
        executor = job.executor(plan, ledger)
        try:
            _carry_out(plan, verdict, options.limits, executor, ledger)
        except Exception as failure:  # Whatever it is, the result must still say what was changed.
            error = explain(failure)
        plan = replace(plan, targets=tuple(_as_it_went(target, ledger) for target in plan.targets))
        applied = ((target, ledger.entry(target).applied) for target in plan.targets)
        undo = list(filter(None, (executor.undo(target, changes) for target, changes in applied if changes)))
        if options.was_left_blank and any(t.changes and ledger.entry(t).written for t in plan.targets):
            ledger.warn("expect_plan is blank, so these changes were not checked against any preview.")

    for target in plan.targets:
        entry = ledger.entry(target)
        if target.id in verdict.held_back and not entry.has_failed:
            ledger.hold([target], verdict.held_back[target.id])
        elif entry.status is None:
            ledger.finish(target, *_unfinished(target, entry.written, check_mode))
    return bare_result(started, check_mode) | report(plan, verdict, ledger, check_mode, error) | {"undo": undo}


def empty_result(check_mode: bool) -> Result:
    """The result of a plan that has no targets."""
    plan: Plan[None] = Plan(targets=())
    verdict = judge(plan, GateOptions())
    return bare_result(datetime.now(UTC), check_mode) | report(plan, verdict, Ledger(), check_mode, "")


def _carry_out(plan: Plan[_Work], verdict: Verdict, limits: Limits, executor: Executor[_Work], ledger: Ledger) -> None:
    # All at once, and whatever the gate says: they may be down, and waiting for one must not keep the others down.
    interrupted = BatchQueue((target,) for target in plan.targets if target.recovery)
    run_queue(interrupted, lambda batch: _recover(batch[0], executor, ledger), ledger)
    if verdict.stops_the_task:
        return
    due = [t for t in plan.in_order() if t.has_turn and t.id not in verdict.held_back and not ledger.entry(t).status]
    for position, stage in enumerate(plan.stages):
        queue = executor.queue(stage, batches_of(target for target in due if target.stage == position))
        why_halt = partial(_why_halt, ledger, position, stage, limits)
        run_queue(queue, partial(ledger.attempt, work=executor.apply), ledger, why_halt)
        if (failed := ledger.failed_in(position)) and position + 1 < len(plan.stages):
            ledger.halt(f"The run halted when {listing(failed)} failed.")
    executor.finish()


def _recover(target: Target[_Work], executor: Executor[_Work], ledger: Ledger) -> None:
    ledger.begin(target, "restoring what an interrupted run left")
    try:
        executor.recover(target)
    except Exception as error:
        ledger.fail(target, error)
    else:
        if not target.has_turn:
            ledger.succeed(target)


def _why_halt(ledger: Ledger, position: int, stage: Stage, limits: Limits) -> Hold | None:
    """Why no further batch of the stage may begin."""
    if ledger.interrupted.is_set():
        return Hold(Status.SKIPPED, "The run was interrupted before its turn.")
    if ledger.halted:
        return Hold(Status.SKIPPED, ledger.halted)
    if stage.max_failures is not None and (failures := len(ledger.failed_in(position))) > stage.max_failures:
        return Hold(Status.SKIPPED, f"Not begun after {counted(failures, 'failure')} (max_failures).")
    return limits.past_deadline()


def _as_it_went(target: Target[_Work], ledger: Ledger) -> Target[_Work]:
    """The target with each fallback that was applied in the place of its change."""

    def actual(change: Change) -> Change:
        return next((each for each in change.fallbacks if each in ledger.entry(target).applied), change)

    return replace(target, changes=tuple(map(actual, target.changes)), recovery=tuple(map(actual, target.recovery)))


def _unfinished(target: Target[Any], written: bool, check_mode: bool) -> tuple[Status, str]:
    if check_mode:
        return Status.PLANNED if written else Status.UNCHANGED, ""
    if target.changes:
        return Status.FAILED if written else Status.SKIPPED, "The task ended before this target was done."
    return Status.UPDATED if written else Status.UNCHANGED, ""
