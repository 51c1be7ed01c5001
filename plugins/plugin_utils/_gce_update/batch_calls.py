# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The later calls of the role gce_update, which roll the first call's plan in batches around the user's own tasks."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from ...module_utils._core.data import Json
from ...module_utils._gce.api.sign_in import SIGN_IN_OPTIONS
from ...module_utils._gce.marker import TASKS_KEY
from .._callers import RunModule
from .._declarations import Declaration, VariableError
from .._playbooks import report_files
from .._report.results import warnings_of
from .._scope import Scope
from .first_call import InventoryCaller
from .hosts import CALL
from .roll import OWED, PLAIN, Roll, restarts


class BatchCaller(InventoryCaller):
    """Each later call. `next` ends the batch before and begins one, and `apply` comes between the user's tasks."""

    _roll: Roll

    def __init__(self, scope: Scope, playbook: Declaration | None, role: str) -> None:
        super().__init__(scope, playbook, role)
        earlier = json.loads(json.dumps({key: scope.raw[CALL][key] for key in ("roll", "spent")}))
        self._roll = Roll(**earlier["roll"])
        self._spent, self._was_finished = earlier["spent"], self.is_finished
        self._warnings: list[str] = []

    @property
    def always_shows_diff(self) -> bool:
        return super().always_shows_diff and not self._was_finished

    def call(self, written: Mapping[str, Any], run_module: RunModule) -> Json:
        self._written, self._run_module = written, run_module
        try:
            if self._scope.raw["_inplace_step"] == "apply":
                self._apply()
            else:
                self._end_batch()
                self._begin_batch()
        except VariableError as error:
            self._roll.error = str(error)
        result = self._roll.whole_result()
        is_last = self.is_finished and not self._was_finished
        result["warnings"] = self._warnings + (result["warnings"] if is_last else [])
        self._translate(result)
        if is_last and self._playbook:
            report_files(self._playbook, self._scope).write(self._module, result, check_mode=False)
        return result

    def _hosts(self) -> list[str]:
        return list(self._scope.raw[CALL]["hosts"])

    def _begin_batch(self) -> None:
        roll = self._roll
        if not (batch := roll.next_batch()):
            return
        batch |= {"id": datetime.now(UTC).isoformat(), "tasks": {}}
        if batch["kind"] == PLAIN:
            return
        if batch["kind"] == OWED:
            self._read_hosts(batch["hosts"])  # For their task files.
            batch["tasks"] = {host: {"before": "", "after": self._tasks[host].after} for host in batch["hosts"]}
            return
        # Ask again first, so that no task runs for a host that would then be refused, or that no longer restarts.
        plan = self._call(batch["hosts"], max_targets=0)
        if plan.get("failed"):
            roll.take_in(plan)
            batch["hosts"] = []
            return
        planned = {target["id"]: target for target in plan["targets"] if "remains" in target and restarts(target)}
        tasks = {host: asdict(self._tasks[host]) for host in batch["hosts"] if roll.ids[host] in planned}
        owing = [host for host, files in tasks.items() if files["after"]]
        record = json.dumps({"version": 1, "time": datetime.now(UTC).isoformat(timespec="seconds")})
        for host, problem in self._set_record(owing, record).items():
            roll.fail(host, f"Its tasks were not begun, since that could not be recorded on the VM. {problem}")
            batch["hosts"].remove(host)
            del tasks[host]
        batch["tasks"] = tasks

    def _apply(self) -> None:
        roll, batch = self._roll, self._roll.open
        unready = self._fail_the_unprepared()
        if batch["kind"] != OWED and (hosts := [host for host in batch["hosts"] if host not in unready]):
            outcome = self._call(hosts, deadline=roll.deadline if batch["kind"] == PLAIN else None)
            self._warnings += warnings_of(outcome)
            roll.take_in(outcome, but=unready)

    def _end_batch(self) -> None:
        roll, done = self._roll, []
        untouched = self._fail_the_unprepared()  # Again, since `apply` is skipped if no host got that far.
        for host, files in roll.open.get("tasks", {}).items():
            # One that is left in a bad state gets its after-restart tasks again, from the run that restores it.
            is_settled = host in untouched or roll.target(host)["status"] != "failed"
            if files["after"] and (failure := self._failure(host, "after")):
                roll.fail(host, f"{failure} The next run begins with them.")
            elif files["after"] and is_settled:
                done.append(host)
        problems = self._set_record(done, None)
        for host in done:
            if host in problems:
                roll.fail(host, f"The next run will repeat its after-restart tasks. {problems[host]}")
            else:
                roll.settle_debt(host)

    def _fail_the_unprepared(self) -> list[str]:
        """The hosts of the open batch whose before-restart tasks have not succeeded."""
        roll, hosts = self._roll, []
        for host, files in roll.open.get("tasks", {}).items():
            if files["before"] and (failure := self._failure(host, "before")):
                hosts.append(host)
                if roll.target(host)["status"] != "failed":
                    roll.fail(host, f"{failure} So the VM was not touched.")
        return hosts

    def _failure(self, host: str, when: str) -> str:
        """Empty if the host has come through those tasks. It reports in tasks/around.yml, unless it was unreachable."""
        report = self._scope.raw["hostvars"][host].get(f"gce_update_private_{when}") or {}
        if report.get("batch") != self._roll.open["id"]:
            return f"Its {when}-restart tasks did not finish: the host could not be reached, or has failed."
        return f"Its {when}-restart tasks failed at {str(report['failed_at'])!r}." if "failed_at" in report else ""

    def _call(self, hosts: list[str], **limits: Any) -> Json:
        """For these hosts, under the plan's approval. The others are named too, so that they count for the window."""
        roll, options = self._roll, {**self._written, **self._read_hosts(hosts)}
        others = [
            {"name": key, "leave_alone": True}
            for host, key in roll.ids.items()
            if host not in hosts and _exists(roll.target(host))
        ]
        options["machines"] += others
        gate = {"expect_plan": roll.result["approval"], "deadline": None, "max_targets": None} | limits
        return self._run_module(options | gate)

    def _set_record(self, hosts: list[str], text: str | None) -> dict[str, str]:
        """Set or remove the metadata that says that after-restart tasks are owed. Returns what went wrong, by host."""
        if not hosts:
            return {}
        ids = self._roll.ids
        change = {"metadata": {TASKS_KEY: text}} if text else {"remove_metadata": [TASKS_KEY]}
        sign_in = {option: value for option, value in self._written.items() if option in SIGN_IN_OPTIONS}
        options = sign_in | change | {"machines": [ids[host] for host in hosts], "max_failures": len(hosts)}
        outcome = self._run_module(options, shows_progress=False)  # Its "updated" would be taken for the restart's.
        by_id = {target["id"]: target for target in outcome.get("targets", ())}
        return {
            host: by_id.get(ids[host], {}).get("reason") or outcome["msg"]
            for host in hosts
            if by_id.get(ids[host], {}).get("status") not in {"updated", "unchanged"}
        }


def _exists(target: Mapping[str, Any]) -> bool:
    """One that skip_refused passed over may not."""
    return target["status"] != "skipped" or bool(target["changes"])
