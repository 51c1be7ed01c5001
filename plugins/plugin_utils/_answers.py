# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Converts an answer, as a person typed it in a survey or after -e, to the value that an option takes."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from datetime import date
from typing import Any

import yaml
from ansible.module_utils.parsing.convert_bool import boolean

INVISIBLE = "\ufeff\u200b"  # Pasted text brings byte order marks and zero-width spaces along.
STRUCTURED = re.compile(r"[\[{]|-\s|---|[\w./-]+:\s")
TOLERATION_FIELD = re.compile(r"(key|operator|value|effect)\s*=")


class TextLoader(yaml.BaseLoader):
    """YAML without its guesses: `on`, `010` and `1.10` stay as they were typed."""

    def construct_scalar(self, node: Any) -> Any:
        return None if node.style is None and node.value in ("", "~", "null") else node.value

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        return without_conflicts([(self.construct_object(k), self.construct_object(v)) for k, v in node.value])


def without_conflicts(pairs: list[tuple[Any, Any]]) -> dict[Any, Any]:
    found: dict[Any, Any] = {}
    for key, value in pairs:
        if not key or not isinstance(key, str):
            raise ValueError("a key is missing, or is not text")
        if found.setdefault(key, value) != value:
            raise ValueError(f"{key!r} is given twice, with different values")
    return found


def parse_structured(text: str) -> Any:
    try:
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(text, TextLoader)):
            raise ValueError("YAML aliases are not accepted in an answer")
        return yaml.load(text, TextLoader)
    except yaml.YAMLError as error:
        raise ValueError(f"it begins like YAML or JSON but is neither ({getattr(error, 'problem', error)})") from None


def split(text: str, separators: str = ",\n") -> list[str]:
    return [item.strip() for item in re.split(f"[{separators}]", text) if item.strip()]


def as_text(answer: Any) -> str:
    if isinstance(answer, list):
        raise ValueError("one value is expected, not a list; if the brackets are part of it, put it in quotes")
    if isinstance(answer, bool) or not isinstance(answer, str | int):
        raise ValueError("text is expected; put it in quotes")
    return str(answer)


def as_time(answer: Any) -> str:
    """YAML turns an unquoted time into an object."""
    return answer.isoformat() if isinstance(answer, date) else as_text(answer)


def as_document(answer: Any) -> str:
    """Before ansible-core 2.19, JSON from a lookup arrives as data."""
    return json.dumps(answer, default=str) if isinstance(answer, list | dict) else as_text(answer)


def as_bool(answer: Any) -> bool:
    try:
        return bool(boolean(str(answer)))
    except TypeError:
        raise ValueError("answer true or false") from None


def as_int(answer: Any) -> int:
    if not (number := re.fullmatch(r"([+-]?[0-9]+)(\.0)?", str(answer))):
        raise ValueError("a whole number is expected")
    return int(number[1])


def as_lines(answer: Any) -> list[Any]:
    if isinstance(answer, Mapping):
        raise ValueError("a list is expected, not a map")
    return list(answer) if isinstance(answer, list | tuple) else split(as_text(answer), "\n")


def as_list(answer: Any) -> list[Any]:
    if not isinstance(answer, str):
        return as_lines(answer)
    items = split(answer)
    if unclear := next((item for item in items if re.search(r"[\s;]", item)), None):
        raise ValueError(f"{unclear!r} could be one name or several; separate names with commas or lines")
    return items


def as_dict(answer: Any) -> dict[Any, Any]:
    if isinstance(answer, Mapping):
        return dict(answer)
    if not isinstance(answer, str):
        raise ValueError("key=value pairs or a map are expected")
    pairs = []
    for number, item in enumerate(split(answer), 1):
        key, equals, value = (part.strip() for part in item.partition("="))
        if not equals or re.search(r"[\s;][\w.-]+\s*=", value):
            raise ValueError(
                f"item {number} is not one key=value pair; separate pairs with commas or lines, "
                'or write {"key": "value"} for a value that holds such characters'
            )
        in_quotes = re.fullmatch(r"""(["'])(.*)\1""", value)
        pairs.append((key, in_quotes[2] if in_quotes else value))
    return without_conflicts(pairs)


def as_maps(answer: Any) -> list[Any]:
    if not isinstance(answer, list | tuple):
        only = as_dict(answer)
        return [only] if only else []
    if not all(isinstance(each, Mapping) for each in answer):
        raise ValueError("a list of maps is expected, such as [{key: value}]")
    return list(answer)


def as_tolerations(answer: Any) -> list[Any]:
    if not isinstance(answer, str):
        return [dict(answer)] if isinstance(answer, Mapping) else as_lines(answer)
    items = split(answer)
    if unclear := next((item for item in items if TOLERATION_FIELD.match(item)), None):
        raise ValueError(
            f"{unclear!r} could be a taint or a toleration's field; "
            "write dedicated=infra:NoSchedule, or [{key: dedicated, value: infra}]"
        )
    return items


SCALARS: dict[str, Callable[[Any], Any]] = {
    "text": as_text,
    "time": as_time,
    "document": as_document,
    "bool": as_bool,
    "int": as_int,
}
COLLECTIONS: dict[str, Callable[[Any], Any]] = {
    "list": as_list,
    "lines": as_lines,
    "dict": as_dict,
    "maps": as_maps,
    "tolerations": as_tolerations,
}
KINDS = SCALARS | COLLECTIONS


def convert(answer: Any, kind: str) -> Any:
    """The answer as that kind, or None if it is blank. Raises ValueError with the cause."""
    if getattr(answer, "__ENCRYPTED__", False):  # Before ansible-core 2.19 a vaulted value is not a str.
        answer = str(answer)
    if isinstance(answer, str):
        answer = re.sub(r"\r\n?", "\n", answer.strip(INVISIBLE))
        if not answer.strip():
            return None
        if kind in COLLECTIONS and is_structured(answer.strip(), kind):
            answer = parse_structured(answer)  # Unstripped, since the first line's indentation counts.
        elif kind in COLLECTIONS:
            return COLLECTIONS[kind](answer) or None  # Separators alone must not become an explicit empty list.
        elif kind != "document":  # A table's first cell may be empty.
            answer = answer.strip()
    return None if answer is None else KINDS[kind](answer)


def is_structured(text: str, kind: str) -> bool:
    # "spot: NoSchedule" is a taint with a stray space, and "key: spot" is a toleration's field.
    spaced_taint = kind == "tolerations" and re.match(r"[\w./-]+:\s+(NoSchedule|PreferNoSchedule|NoExecute)\b", text)
    return bool(STRUCTURED.match(text)) and (not spaced_taint or text.startswith("effect:"))


def quoted(answer: Any, kind: str) -> str:
    """The answer for a message. A map's values can be secrets, so a map is cut after its first key."""
    shown = re.sub(r"(?s)([=:]).*", r"\1...", str(answer)) if kind in ("dict", "maps") else answer
    return f"{shown!r:.80}"
