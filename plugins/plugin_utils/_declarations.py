# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The variables of the playbooks, as meta/variables/ declares them, and those of the roles.

A playbook's checks, its AWX survey and its reference page all come from its declaration.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from ansible.module_utils.common.yaml import yaml_load
from ansible.plugins.loader import fragment_loader
from ansible.utils.plugin_docs import get_docstring

from ._answers import convert, quoted

ROOT = Path(__file__).parents[2]


class VariableError(Exception):
    """What the user gave to a playbook or a role cannot be used. The message says why, and what to do."""


class NothingToDo(Exception):
    """A playbook's input is good, and names no target. The message says why."""


@dataclass(frozen=True)
class ModuleCall:
    """The module that a playbook's input calls for, and the options that the input gives."""

    module: str
    options: Mapping[str, Any]
    warnings: Sequence[str] = ()  # About how the input was read. They join the module's, and so reach the reports.


@dataclass(frozen=True, kw_only=True)
class Variable:
    name: str
    kind: str = "text"  # How an answer is read: a kind of the survey filter.
    option: str  # The module's option that it stands for, or "" for none. A declaration omits it if it is `name`.
    default: Any = None  # What a blank answer gives. With None, the option is left out.
    required: bool = False
    narrows: bool = False  # Without it more targets change, so a blank is refused, but for a survey's.
    secret: bool = False  # No message quotes its value.
    password: bool = False  # AWX encrypts and hides the answer.
    version_added: str = ""  # For one that is newer than its playbook. It is never taken from facts or the inventory.
    role_variable: str = ""  # Where the playbook passes it, if not to the role's variable for `option`.
    own_keys: Sequence[str] = ()  # In `-e "name=a key=b"`, these keys are more of the value, and not variables.
    label: str = ""  # The survey's question. Without one, the survey does not ask.
    help: str = ""  # Markdown, for the survey and the reference.
    choices: Sequence[str] = ()  # What the survey offers. The module judges the answer.

    def read(self, answer: Any) -> Any:
        try:
            value = convert(answer, self.kind)
        except ValueError as error:
            problem = "cannot be used" if self.secret else f"cannot be {quoted(answer, self.kind)}"
            raise VariableError(f"{self.name} {problem}: {error}.") from None
        return self.default if value is None else value


# Every playbook and role takes this: the names of variables that are meant for something else.
IGNORE = Variable(name="inplace_ignore_variables", kind="list", option="", default=[])


@dataclass(frozen=True, kw_only=True)
class Declaration:
    name: str
    title: str
    description: str
    module: str  # The module that does the work.
    role: str = ""  # The role through which the playbook calls it, if any.
    workflow: bool = True  # Whether it has an AWX workflow, and so takes the common variables.
    prompts: Sequence[str] = ()  # What that workflow asks for beside the survey. Never variables: see tools/awx.py.
    drift_check: bool = True  # Whether it asks for a lasting state, which AWX can check on a schedule.
    needs_one_of: Sequence[str] = ()
    other_options: str = ""  # What to say to someone who gives it, or its role, an option that neither takes.
    variables: Mapping[str, Variable]  # Its own, in the survey's order.
    role_questions: Mapping[str, Variable]  # The role's variables that the survey asks for, listed without its prefix.
    common: Mapping[str, Variable]


@cache
def playbook_declaration(name: str) -> Declaration:
    shared, own = _load("meta/variables/_shared.yml"), _load(f"meta/variables/{name}.yml")

    def listed(section: str, prefix: str = "") -> dict[str, Variable]:
        entries = own.get(section, {}).items()
        return _variables({prefix + key: shared["variables"].get(key, {}) | (entry or {}) for key, entry in entries})

    sections = {
        "variables": listed("variables"),
        "role_questions": listed("role_questions", f"{own.get('role')}_"),
        "common": _variables(shared["common"] if own.get("workflow", True) else {}),
    }
    return Declaration(name=name, **own | sections)


@cache
def playbook_declarations() -> list[Declaration]:
    return [playbook_declaration(path.stem) for path in sorted(ROOT.glob("meta/variables/[a-z]*.yml"))]


@cache
def module_options(module: str) -> Mapping[str, str]:
    """Each option and alias, with the environment variable that stands in for it, or ""."""
    return {
        name: next(iter(re.findall(r"\bE\((\w+)\)", str(option["description"]))), "")
        for main_name, option in _documented_options(module).items()
        for name in (main_name, *option.get("aliases", ()))
    }


def source_options(module: str) -> Sequence[str]:
    """The options within `source`, if the module has that."""
    return tuple(_documented_options(module).get("source", {}).get("suboptions", ()))


@cache
def _documented_options(module: str) -> Mapping[str, Any]:
    """From the documentation, because importing the module would import its SDKs."""
    path = str(ROOT / f"plugins/modules/{module}.py")
    documentation = get_docstring(path, fragment_loader, collection_name="inplace.infra", plugin_type="module")[0]
    return dict(documentation["options"])


@cache
def role_variables(role: str) -> Mapping[str, Mapping[str, Any]]:
    """The entries of the role's argument spec. Empty if there is no role."""
    if not role:
        return {}
    (entry_point,) = _load(f"roles/{role}/meta/argument_specs.yml")["argument_specs"].values()
    return dict(entry_point["options"])


@cache
def role_defaults(role: str) -> Mapping[str, Any]:
    """As they are written: not templated."""
    return dict(_load(f"roles/{role}/defaults/main.yml"))


def _variables(entries: Mapping[str, dict[str, Any]]) -> dict[str, Variable]:
    return {name: replace(Variable(name=name, option=name), **entry) for name, entry in entries.items()}


def _load(path: str) -> Any:
    return yaml_load((ROOT / path).read_text(encoding="utf-8"))
