# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The task files that the user gives the role gce_update, to run on each host before and after its restart."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleParserError

from ...module_utils._core.data import Json
from ...module_utils._core.diff import render
from .._declarations import Variable, VariableError
from .._scope import Scope
from .roll import restarts

BEFORE, AFTER = (Variable(name=f"gce_update_{when}_restart", option="", default="") for when in ("before", "after"))


@dataclass(frozen=True)
class OwnTasks:
    """One host's files, as absolute paths. False if it has neither."""

    before: str
    after: str

    @classmethod
    def of(cls, values: Mapping[str, Any], scope: Scope) -> OwnTasks:
        return cls(*(_found(variable, variable.read(values.get(variable.name)), scope) for variable in (BEFORE, AFTER)))

    def __bool__(self) -> bool:
        return bool(self.before or self.after)


def _found(variable: Variable, name: str, scope: Scope) -> str:
    """Ansible itself would look among the role's own files first, and would find a missing one only in mid-roll."""
    if not name:
        return ""
    roles = (Path(role, "tasks") for role in scope.raw.get("ansible_parent_role_paths", ()))
    folders = [*roles, Path(scope.raw["playbook_dir"]), Path.cwd()]
    for path in (folder / Path(name).expanduser() for folder in folders):
        if path.is_file():
            _require_tasks(variable, path, scope)
            return str(path)
    raise VariableError(
        f"{variable.name} is {name}, and there is no such file beside the playbook. Nothing was changed."
    )


def _require_tasks(variable: Variable, path: Path, scope: Scope) -> None:
    """Ansible would load the after-restart tasks only once the VM has restarted."""
    try:
        tasks = scope.task.get_loader().load_from_file(str(path)) or []
    except AnsibleParserError as error:
        raise VariableError(f"{variable.name} is {path}, which cannot be read. Nothing was changed. {error}") from None
    if not (isinstance(tasks, list) and all(isinstance(task, Mapping) and "hosts" not in task for task in tasks)):
        raise VariableError(
            f"{variable.name} is {path}, which must hold a list of tasks, with no play around them. "
            "Nothing was changed."
        )


def note_own_tasks(result: Json, targets: Mapping[str, Json], tasks: Mapping[str, OwnTasks]) -> list[str]:
    """Add to a preview which tasks would run. Returns the warnings. Both maps are by host."""
    warnings = []
    for host, target in targets.items():
        own = tasks[host]
        if restarts(target) and own:
            files = (f"{Path(path).name} {when}" for when, path in vars(own).items() if path)
            target["notes"].append(f"On the host, the role runs {' and '.join(files)} the restart.")
        if target.get("unfinished_tasks"):
            remedy = "They run before any other restart." if own.after else f"Give {AFTER.name} to have them run."
            warnings.append(f"An earlier run did not finish the after-restart tasks of {host}. {remedy}")
    if any(tasks.values()) and "diff" in result:
        result["diff"] = {"prepared": render(result["targets"], result["totals"])}
    return warnings
