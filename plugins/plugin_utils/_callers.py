# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What this collection's own playbooks and roles add around their call of a module.

They call the module by its real name, so that `module_defaults` reaches it, and say who they are in a private
variable: `_inplace_playbook` on the play, `_inplace_role` on the task. The modules' action plugin does the rest.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Protocol

from ..module_utils._core.approval import is_approval
from ..module_utils._core.run import empty_result
from ._declarations import (
    Declaration,
    ModuleCall,
    NothingToDo,
    VariableError,
    module_options,
    role_variables,
    source_options,
)
from ._input_check import InputCheck
from ._playbooks import common_options, read_call, report_files
from ._record import ARTIFACT, packed_record
from ._renaming import rename_in_result
from ._report.results import warnings_of
from ._scope import Scope

GATE = ("expect_plan", "deadline", "max_targets")  # A role leaves these blank when they are not wanted.


class RunModule(Protocol):
    def __call__(self, options: dict[str, Any], *, shows_progress: bool = True) -> dict[str, Any]: ...


class Caller:
    """A playbook, a role, or a playbook that works through a role."""

    def __init__(self, scope: Scope, playbook: Declaration | None, role: str) -> None:
        self._scope, self._playbook, self._role = scope, playbook, role
        self._module = str(scope.task.action).rpartition(".")[2]
        self._check = InputCheck(scope, playbook, role, self._module)

    @property
    def is_finished(self) -> bool:
        """False if more calls will follow, so that this one's result is not yet the run's."""
        return True

    @property
    def always_shows_diff(self) -> bool:
        return self._playbook is not None

    def call(self, written: Mapping[str, Any], run_module: RunModule) -> dict[str, Any]:
        """The module's result, given the options that are written in the task. Bad input makes a failed one."""
        reports, check_mode = None, bool(self._scope.task.check_mode)
        try:
            reports = report_files(self._playbook, self._scope) if self._playbook else None
            call = self._read(written)
            if call.module != self._module:
                return {"skipped": True, "msg": f"The targets are for {call.module}."}
            result = self._run(self._with_common_options(call.options), run_module)
            result["warnings"] = list(dict.fromkeys(warnings_of(result)))
            self._translate(result)
            result["warnings"] = [*call.warnings, *result["warnings"]]
        except VariableError as error:
            result = {"failed": True, "msg": str(error)}
        except NothingToDo as why:
            result = empty_result(check_mode) | {"warnings": [str(why)]}
        if reports and self.is_finished:
            reports.write(self._module, result, check_mode)
        return result

    def _read(self, written: Mapping[str, Any]) -> ModuleCall:
        self._check.see(self._scope)
        self._check.enforce()
        return (
            read_call(self._playbook, self._scope)
            if self._playbook and not written
            else ModuleCall(self._module, written)
        )

    def _run(self, options: dict[str, Any], run_module: RunModule) -> dict[str, Any]:
        return run_module(options)

    def _with_common_options(self, given: Mapping[str, Any]) -> dict[str, Any]:
        options = {option: value for option, value in given.items() if option not in GATE or _text(value)}
        for option, (name, value) in (common_options(self._playbook, self._scope) if self._playbook else {}).items():
            if _text(options.get(option)) not in {"", str(value)}:
                raise VariableError(f"{name} and {self._role}_{option} differ. Give only one of them.")
            options[option] = value
        expected = _text(options.get("expect_plan"))
        if self._role and expected and not is_approval(expected) and self._scope.is_one_batch_of_several:
            raise VariableError(
                f"A plan id in {self._role}_expect_plan cannot be used with serial, because each batch makes its own "
                "plan. Give the preview's approval, which covers any part of the plan."
            )
        return options

    def _translate(self, result: dict[str, Any]) -> None:
        """Make the messages in the module's result name the variables that the user can set."""
        variables = {name.removeprefix(f"{self._role}_"): name for name in role_variables(self._role)}
        options = {*module_options(self._module), *source_options(self._module)}
        if self._playbook:
            declared = {**self._playbook.variables, **self._playbook.common}
            options |= {each.option for each in declared.values() if each.role_variable}  # Options of an entry.
            variables |= {variable.option: name for name, variable in declared.items()}
            variables |= {"expect_plan": "inplace_plan_id"} if self._playbook.common else {}
        rename_in_result(result, {option: name for option, name in variables.items() if option in options})

    def artifacts(self, result: Mapping[str, Any]) -> dict[str, str]:
        """What the call itself publishes, because a run that fails must be undone too, and never gets to its report."""
        if not (self._playbook and self._playbook.workflow and result.get("undo")):
            return {}
        return {ARTIFACT: packed_record(self._playbook.name, self._module, result)}

    def result(self, result: dict[str, Any]) -> dict[str, Any]:
        """The task's result, given that of `call`."""
        if not (self._playbook and self._playbook.workflow):
            return result
        if not (result.get("failed") and result.get("targets")):
            return result
        # Ansible prints all of a failed result, with every target. So tasks/publish.yml fails, with the message alone.
        result.pop("exception", None)
        return result | {"failed": False, "failure": result["msg"]}


def _text(value: Any) -> str:
    return "" if value is None else str(value).strip()
