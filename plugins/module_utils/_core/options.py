# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What every option parser needs. A module parses its parameters once, into frozen values, and passes on only those."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from ansible.module_utils.errors import AnsibleFallbackNotFound

from .errors import InplaceError

Params = Mapping[str, Any]  # A task's parameters, as Ansible has validated them. Only parsers see these.
OptionSpec = dict[str, Any]  # An argument spec, or a part of one.
MOST_THREADS = 1000
_LONGEST_TEXT = 1_000_000
_NOT_A_MAP = {bool: "a boolean", int: "a number", float: "a number", list: "a list of lists"}


def plan_options(wait_timeout: int) -> OptionSpec:
    """The options that the fragment `_plan` documents, and `wait_timeout`, whose default differs by family."""
    return {
        "expect_plan": {"type": "str"},
        "skip_refused": {"type": "bool", "default": False},
        "deadline": {"type": "raw"},
        "max_targets": {"type": "int"},
        "wait_timeout": {"type": "int", "default": wait_timeout},
    }


def first_set(*variables: str) -> str:
    """An option's fallback. Unlike Ansible's own it takes a blank variable, which AWX sets, for an unset one."""
    for variable in variables:
        if value := os.environ.get(variable, "").strip():
            return value
    raise AnsibleFallbackNotFound


def at_least(params: Params, option: str, least: int) -> int:
    """The value of a whole-number option that is not null."""
    value: int = params[option]
    if value < least:
        raise InplaceError(f"{option} must be at least {least}, not {value}.")
    return value


def concurrency_of(params: Params) -> int:
    """Each target that is under way takes a thread."""
    if (value := at_least(params, "concurrency", 1)) > MOST_THREADS:
        raise InplaceError(f"concurrency must be at most {MOST_THREADS}, not {value}.")
    return value


def require_short_text(params: Params) -> None:
    """No API takes a value of this size, so it is refused before anything copies it for each target."""
    for option, value in params.items():
        if option != "expect_plan" and (length := _longest_text(value)) > _LONGEST_TEXT:  # An approval grows.
            raise InplaceError(f"{option} holds a text of {length:,} characters, and the limit is {_LONGEST_TEXT:,}.")


def _longest_text(value: Any) -> int:
    if isinstance(value, Mapping):
        value = [*value, *value.values()]
    if isinstance(value, list):
        return max(map(_longest_text, value), default=0)
    return len(value) if isinstance(value, str) else 0


def why_misshapen(params: Params, argument_spec: OptionSpec) -> str:
    """What to write instead, if an option that has suboptions was typed in the wrong shape. Otherwise empty."""
    for option, spec in argument_spec.items():
        if "options" not in spec:
            continue
        value, keys = params.get(option), ", ".join(spec["options"])
        if spec["type"] == "dict" and isinstance(value, list):
            return f"{option} takes a map, not a list. Leave out the dash. It takes these keys: {keys}."
        if spec["type"] == "list" and isinstance(value, Mapping):
            return f"{option} takes a list, not a map. Begin each entry with a dash. An entry takes these keys: {keys}."
        for entry in value if isinstance(value, list) else [value]:
            # The message names the kind and not the value, which may be a secret.
            if kind := next((words for shape, words in _NOT_A_MAP.items() if isinstance(entry, shape)), ""):
                return f"{option} cannot be {kind}. It takes these keys: {keys}."
            if isinstance(entry, Mapping) and (why := why_misshapen(entry, spec["options"])):
                return f"In {option}, {why}"
    return ""


def spelling_of(text: str, choices: Iterable[str]) -> str | None:
    """The one of `choices` that `text` means, whatever its letter case and the spaces around it."""
    return next((known for known in choices if known.lower() == text.strip().lower()), None)


def choice(option: str, text: str, choices: Collection[str]) -> str:
    """The API's spelling of an enum that was given in any letter case."""
    known = spelling_of(text, choices)
    if known is None:
        raise InplaceError(f"{option} must be one of {', '.join(filter(None, choices))}, not {text!r}.")
    return known
