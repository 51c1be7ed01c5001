# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Judges a variable that a playbook or a role does not read: was it meant for one that it does?"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from difflib import SequenceMatcher
from typing import Any

from ..module_utils._core.approval import is_approval
from ..module_utils._core.findings import Finding

ALIKE, MISSPELT = 0.8, 0.88  # As difflib measures it: "zone" and "done" have 0.75, "label" and "labels" 0.91.
PREFIXES = ("inplace_", "undo_")
PLAN_ID = re.compile(r"[0-9a-f]{16}")
EXPRESSION = re.compile(r"\{[{%].*?[%}]\}", re.DOTALL)


def near_miss(name: str, known: Iterable[str], prefix: str = "", given: Collection[str] = ()) -> Finding | None:
    """A refusal for a plain misspelling, and a warning for a name that could well be the user's own.

    `prefix` is a role's. It does not count towards the likeness of two names that both have it.
    """
    typed = name.lower().replace("-", "_")
    likeness, meant = max(((_likeness(typed, each, prefix), each) for each in known), default=(0.0, ""))
    if likeness < ALIKE:
        return None
    longer = typed != meant and meant in typed  # As in "zones" or "old_machine_type".
    is_plural_of_ours = typed == f"{meant}s" and meant.startswith("inplace_")  # No user has a name with that prefix.
    certain = likeness >= MISSPELT and (is_plural_of_ours or not longer) and meant not in given
    return _did_you_mean(name, meant, certain)


def lacks_prefix(name: str, value: Any, known: Collection[str], role_prefix: str = "") -> Finding | None:
    """As `approval` for `inplace_approval`. Such a word may be the user's own, so only a sure case is refused."""
    prefixed = (f"{prefix}{name}" for prefix in (*PREFIXES, role_prefix) if prefix)
    if not (meant := next((each for each in prefixed if each in known), None)):
        return None
    is_of_a_preview = is_approval(str(value)) or (name == "plan_id" and bool(PLAN_ID.fullmatch(str(value))))
    certain = is_of_a_preview or meant.startswith("undo_")
    return _did_you_mean(name, meant, certain)


def _did_you_mean(name: str, meant: str, certain: bool) -> Finding:
    return Finding(f"Nothing reads the variable {name}. Did you mean {meant}?", refuses=certain)


def _likeness(one: str, other: str, prefix: str) -> float:
    if one.startswith(prefix) and other.startswith(prefix):
        one, other = one.removeprefix(prefix), other.removeprefix(prefix)
    ratio = SequenceMatcher(None, one, other).ratio()
    letters_swapped = ratio >= 0.75 and sorted(one) == sorted(other)
    words_swapped = sorted(one.split("_")) == sorted(other.split("_"))  # As in "ssh_keys_remove".
    return max(ratio, MISSPELT if letters_swapped else ALIKE if words_swapped else 0)


def mentioned(names: Iterable[str], raw: Mapping[str, Any]) -> set[str]:
    """The variables that these refer to in their templates, directly or through others."""
    found: set[str] = set()
    waiting = list(names)
    while waiting:
        for expression in _expressions(raw.get(waiting.pop())):
            # After a dot comes a key, not a variable, except in hostvars and vars.
            words = re.findall(r"\w+" if "vars" in expression else r"(?<![.\w])\w+", expression)
            new = {word for word in words if word in raw and word not in ("vars", "hostvars", "groups")} - found
            found |= new
            waiting += new
    return found


def _expressions(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield from EXPRESSION.findall(value)
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _expressions(item)
