# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The gate between planning and applying: which targets may not be applied, and why. Check mode passes it too."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from .approval import approval, objections, plan_id
from .ledger import Hold, Status
from .limits import Limits
from .options import Params
from .plan import Plan, Target


@dataclass(frozen=True, slots=True)
class GateOptions:
    """The options that decide how much of a plan may be applied."""

    expect_plan: str = ""
    skip_refused: bool = False
    limits: Limits = field(default_factory=Limits)
    was_left_blank: bool = False  # expect_plan was given, and holds nothing.

    @classmethod
    def of(cls, params: Params) -> GateOptions:
        given = params.get("expect_plan")
        expected, limits = (given or "").strip(), Limits.of(params, datetime.now(UTC))
        return cls(expected, bool(params.get("skip_refused")), limits, given is not None and not expected)


@dataclass(frozen=True, slots=True)
class Verdict:
    plan_id: str
    approval: str
    held_back: Mapping[str, Hold]  # The targets that are not applied, by id.
    begins_none: bool = False  # The task asks only for the plan and for recovery, so a skipped target is no news.

    @property
    def stops_the_task(self) -> bool:
        return any(hold.status is Status.REFUSED for hold in self.held_back.values())

    def will_write(self, target: Target[Any]) -> bool:
        return bool(target.recovery or (target.changes and target.id not in self.held_back))


def judge(plan: Plan[Any], options: GateOptions) -> Verdict:
    passed_over = {t.id for t in plan.targets if t.refusals and t.skippable and options.skip_refused}
    identifier = plan_id(target for target in plan.targets if target.id not in passed_over)
    due = [target for target in plan.in_order() if target.has_turn and not target.refusals]
    changing = [target for target in due if target.changes]

    refused = {t.id: " ".join(t.refusals) for t in plan.targets if t.refusals and t.id not in passed_over}
    refused = refused or objections(options.expect_plan, changing, identifier)
    if refused:
        held_back = {target.id: Hold(Status.SKIPPED, "Another target was refused.") for target in changing}
        held_back |= {key: Hold(Status.REFUSED, reason) for key, reason in refused.items()}
    else:
        held_back = options.limits.left_for_later(due)
    held_back |= {t.id: Hold(Status.SKIPPED, " ".join(t.refusals)) for t in plan.targets if t.id in passed_over}
    return Verdict(identifier, approval(changing, identifier), held_back, options.limits.max_targets == 0)
