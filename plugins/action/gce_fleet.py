# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Runs each module that changes things: with live progress, and with a way to notice that the playbook has gone.

meta/runtime.yml routes all of them here. The file bears the name of one of them because ansible-test accepts no
action plugin without a module of the same name.
"""

from __future__ import annotations

import os
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any

from ansible.plugins.action.normal import ActionModule as NormalAction
from ansible.utils.display import Display

from ..plugin_utils._progress import progress_file
from ..plugin_utils._scope import Scope

if TYPE_CHECKING:
    from ..plugin_utils._callers import Caller


class ActionModule(NormalAction):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Any:
        scope = Scope(self._task, self._templar, task_vars or {})
        caller = _find_caller(scope)
        run_module = partial(self._run_module, task_vars=task_vars, for_a_caller=caller is not None)
        outcome = caller.call(self._task.args, run_module) if caller else run_module(self._task.args)
        result = caller.result(outcome) if caller else outcome
        if caller and not caller.is_finished:
            return result
        if caller and (artifacts := caller.artifacts(outcome)):
            result["ansible_stats"] = {"data": artifacts, "per_host": False, "aggregate": False}  # As set_stats does.
        # Ansible shows a diff only for a task that changed something and did not fail, and only under --diff.
        # It shows it in one piece, and AWX cuts each piece of output at 1,024 characters.
        ansible_shows_it = self._task.diff and outcome.get("changed") and not (result.get("failed") or scope.is_in_awx)
        if (self._task.diff or (caller and caller.always_shows_diff)) and not (ansible_shows_it or self._is_private):
            for line in outcome.get("diff", {}).get("prepared", "").splitlines():
                Display().display(line)
        return result

    @property
    def _is_private(self) -> bool:
        return bool(self._task.no_log or self._play_context.no_log)

    def _run_module(
        self, options: dict[str, Any], task_vars: dict[str, Any] | None, for_a_caller: bool, shows_progress: bool = True
    ) -> Any:
        written = self._task.args, self._task.environment
        with ExitStack() as stack:
            environment = {"INPLACE_CALLER_WARNS": "true"} if for_a_caller else {}
            if self._can_watch_controller():
                # This process is a worker, forked by ansible-playbook.
                environment["INPLACE_CONTROLLER_PID"] = str(os.getppid())
            if shows_progress and self._can_show_progress():
                environment["INPLACE_PROGRESS_FILE"] = stack.enter_context(progress_file())
            self._task.args, self._task.environment = options, [*(self._task.environment or []), environment]
            try:
                return super().run(task_vars=task_vars)
            finally:
                self._task.args, self._task.environment = written

    def _can_watch_controller(self) -> bool:
        """The module must run on this machine. An async task is meant to outlive the playbook."""
        return self._connection.transport == "local" and not self._task.async_val

    def _can_show_progress(self) -> bool:
        """The module must share a private file with this process, and end before the task does."""
        shares_files = self._connection.transport == "local" and not self._connection.become
        return shares_files and not (self._task.async_val or self._is_private)


def _find_caller(scope: Scope) -> Caller | None:
    """None for a task of the user's own, which is spared the import of all that our playbooks and roles need."""
    name, role = scope.raw.get("_inplace_playbook"), str(scope.raw.get("_inplace_role", ""))
    if not (name or role):
        return None
    from ..plugin_utils._callers import Caller
    from ..plugin_utils._declarations import playbook_declaration
    from ..plugin_utils._gce_update.batch_calls import BatchCaller
    from ..plugin_utils._gce_update.first_call import InventoryCaller

    playbook = playbook_declaration(str(name)) if name else None
    if playbook and playbook.role and not role:  # Such a playbook calls a module only through its role.
        return None
    if role != "gce_update":
        return Caller(scope, playbook, role)
    return (InventoryCaller if scope.raw["_inplace_step"] == "first" else BatchCaller)(scope, playbook, role)
