# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Reads Ansible's variables for an action plugin, alike on every ansible-core."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ansible import context
from ansible.errors import AnsibleUndefinedVariable
from ansible.utils.display import Display


@dataclass(frozen=True)
class Scope:
    """The variables that one task sees on one host."""

    task: Any
    templar: Any
    raw: Mapping[str, Any]  # As they were written: not templated.

    def value(self, name: str) -> Any:
        """The templated value. None if the variable is undefined or `omit`."""
        try:
            return self.strict_value(name)
        except AnsibleUndefinedVariable:
            Display().warning(f"{name} refers to a variable that is not defined, so it counts as not given.")
            return None

    def strict_value(self, name: str) -> Any:
        """Like `value`, but raises AnsibleUndefinedVariable if its template refers to an undefined variable."""
        templated = self.templar.template({name: self.raw.get(name)})
        return _without_omitted(templated, self.raw.get("omit")).get(name)

    def of_host(self, name: str) -> Scope:
        """What this task would see on another host. `hostvars` lacks a play's and a role's variables."""
        manager = self.task.get_variable_manager()
        host = manager._inventory.get_host(name)
        variables = manager.get_vars(play=self.task.get_play(), host=host, task=self.task)
        return Scope(self.task, self.templar.copy_with_new_env(available_variables=variables), variables)

    @property
    def extra_variables(self) -> Mapping[str, Any]:
        """What -e gave. AWX passes survey answers and artifacts that way too."""
        return dict(self.task.get_variable_manager().extra_vars)

    @property
    def extra_arguments(self) -> list[str]:
        """Each -e, as it was typed."""
        return list(context.CLIARGS.get("extra_vars") or ())

    @property
    def given(self) -> set[str]:
        """The names in -e and in the play's vars, which for our playbooks hold those of import_playbook."""
        return {str(name) for name in (*self.extra_variables, *self.task.get_play().vars)}

    @property
    def given_to_role(self) -> set[str]:
        """The names that stand beside the name of this task's role, or in the `vars` there."""
        role = self.task._role
        return {str(name) for name in (*role.vars, *role.get_role_params())} if role else set()

    @property
    def is_in_awx(self) -> bool:
        return "awx_job_id" in self.raw

    @property
    def is_one_batch_of_several(self) -> bool:
        return len(self.raw["ansible_play_batch"]) < len(self.raw["ansible_play_hosts"])


def _without_omitted(value: Any, token: str | None) -> Any:
    """Before ansible-core 2.19, `omit` is a piece of text that templating leaves in place."""
    if token and isinstance(value, Mapping):
        return {key: _without_omitted(item, token) for key, item in value.items() if item != token}
    if token and isinstance(value, list):
        return [_without_omitted(item, token) for item in value if item != token]
    return value
