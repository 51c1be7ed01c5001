# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Sees to it that nothing which the user gave to a playbook or a role is lost in silence."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ansible.utils.display import Display

from ..module_utils._core.approval import is_approval
from ..module_utils._core.findings import Finding
from ..module_utils._gce.not_offered import NOT_OFFERED, why_not_offered
from ._cut_values import cut_values
from ._declarations import (
    IGNORE,
    Declaration,
    Variable,
    VariableError,
    module_options,
    playbook_declarations,
    role_variables,
)
from ._scope import Scope
from ._unread_variables import lacks_prefix, mentioned, near_miss

# What Ansible and AWX add, and what our own playbooks set and publish.
PUBLISHED = ("inplace_changed", "inplace_summary", "inplace_remaining", "inplace_record")
NOT_THE_USERS = ("_", "ansible_", "awx_", "tower_", *PUBLISHED)


class InputCheck:
    """Show it each host's variables with `see`, then call `enforce`."""

    def __init__(self, scope: Scope, playbook: Declaration | None, role: str, module: str) -> None:
        self._scope, self._playbook, self._role, self._module = scope, playbook, role, module
        self._known = _undeclared(role_variables(role))
        if playbook:
            self._known |= {**playbook.variables, **playbook.common}
        self._mentioned: set[str] = set()  # The user's own variables, to which the known ones refer.
        self._with_role_prefix: set[str] = set()

    def see(self, scope: Scope) -> None:
        self._mentioned |= mentioned(self._known, scope.raw)
        if self._role:
            self._with_role_prefix |= {name for name in scope.raw if str(name).startswith(f"{self._role}_")}

    def enforce(self, *, names: bool = True) -> None:
        """Warn, or raise VariableError. Without `names`, look only for values that were cut."""
        findings = list(cut_values(self._scope.extra_arguments, _undeclared(self._mentioned) | self._known))
        if names and not any(finding.refuses for finding in findings):
            findings += [*self._unread(), *self._blank_approval()]
        for finding in findings:
            if not finding.refuses:
                Display().warning(finding.text)
        if refusals := [finding.text for finding in findings if finding.refuses]:
            raise VariableError("\n".join([*refusals, "Nothing was changed."]))

    def _unread(self) -> Iterator[Finding]:
        # Facts and host variables are there for any purpose, and so is all that a play of the user's own is given.
        given = self._scope.given if self._playbook else set()
        outputs = (f"{self._role}_result", f"{self._role}_target", f"{self._role}_private_")
        ignored = IGNORE.read(self._scope.value(IGNORE.name))
        for_the_role = self._with_role_prefix | self._scope.given_to_role if self._role else set()
        for_a_playbook = {name for name in self._scope.given if name.startswith("inplace_")}
        for name in sorted({*given, *for_the_role, *for_a_playbook} - {*self._known, *self._mentioned, *ignored}):
            if name.startswith((*NOT_THE_USERS, *outputs, IGNORE.name)) or self._scope.raw.get(name) in (None, ""):
                continue
            finding = (
                (None if self._playbook else self._lost_on_the_role(name, is_given_to_it=name in for_the_role))
                or self._ignored_option(name, name in given)
                or lacks_prefix(name, self._scope.raw[name], self._known.keys() - given, f"{self._role}_")
                or near_miss(name, self._known, f"{self._role}_", given)
            )
            if finding:
                way_past = f" If {name} is meant for something else, list it in {IGNORE.name}."
                yield Finding(finding.text + way_past, finding.refuses)

    def _lost_on_the_role(self, name: str, *, is_given_to_it: bool) -> Finding | None:
        """What only our playbooks read. AWX hands an earlier job's approval to each later one, so that only warns."""
        unchecked = (
            f"The role {self._role} does not read {name}. To be held to it, give it as {self._role}_expect_plan."
        )
        if is_approval(str(self._scope.raw[name])):
            return Finding(unchecked, refuses=is_given_to_it)
        if name == "inplace_plan_id":
            return Finding(unchecked)
        if name.startswith("inplace_"):
            return Finding(f"The role {self._role} does not read {name}. Names that begin so are for the playbooks.")
        return None

    def _blank_approval(self) -> Iterator[Finding]:
        """Likely a shell variable that was not set. Blank is also the default, so only one that was given counts."""
        name = f"{self._role}_expect_plan"
        if self._playbook or self._scope.task.check_mode or name not in self._scope.given | self._scope.given_to_role:
            return
        if isinstance(value := self._scope.value(name), str) and not value.strip():
            yield Finding(f"{name} is blank, so this run is not checked against any preview.")

    def _ignored_option(self, name: str, is_given: bool) -> Finding | None:
        option = self._option_meant_by(name)
        if option in NOT_OFFERED and "machine_type" in module_options(self._module):
            return Finding(why_not_offered({option: None}), refuses=is_given)
        if option not in module_options(self._module):
            return None
        owner = f"playbook {self._playbook.name}" if self._playbook else f"role {self._role}"
        return Finding(f"The {owner} does not take {name}. {self._remedy(option)}", refuses=is_given)

    def _option_meant_by(self, name: str) -> str:
        """An option may also come under the name that another playbook or a role gives it."""
        for other in playbook_declarations():
            if other.module == self._module and other.workflow:
                if name in other.variables:
                    return other.variables[name].option
                if other.role and name.startswith(f"{other.role}_"):
                    return name.removeprefix(f"{other.role}_")
        return name.removeprefix("inplace_")

    def _remedy(self, option: str) -> str:
        if option == "expect_plan" and "inplace_plan_id" in self._known:
            return "Give inplace_plan_id or inplace_approval."
        own = self._playbook.variables.values() if self._playbook else ()
        names = [*(variable.name for variable in own if variable.option == option), f"{self._role}_{option}"]
        if names[0] in self._known:
            return f"Give {names[0]}."
        if variable := module_options(self._module)[option]:
            return f"Set the environment variable {variable}."
        around_the_role = [each for each in playbook_declarations() if self._role and each.role == self._role]
        advice = next((each.other_options for each in around_the_role), "")
        advice = advice or (self._playbook.other_options if self._playbook else "")
        return advice or f"For that option, call inplace.infra.{self._module} in a playbook of your own."


def _undeclared(names: Iterable[str]) -> dict[str, Variable]:
    """Nothing says what these hold, so each may be a secret."""
    return {name: Variable(name=name, option=name, secret=True) for name in names}
