# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The terms of a required node affinity. A node must meet all the requirements of at least one term."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..._core.data import Json, dig
from .selectors import Requirement

Requirements = tuple[Requirement, ...]
_ON_LABELS, _ON_FIELDS = "matchExpressions", "matchFields"


@dataclass(frozen=True, slots=True)
class NodeTerm:
    """Two spellings of the same meaning are equal; `spelling` is what is written back."""

    on_labels: Requirements = ()
    on_fields: Requirements = ()  # The API allows one field, metadata.name.
    spelling: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def from_api(cls, term: Mapping[str, Any]) -> NodeTerm:
        on_labels, on_fields = (
            in_order(Requirement(each["key"], each["operator"], tuple(each.get("values") or ())) for each in listed)
            for listed in (term.get(_ON_LABELS) or (), term.get(_ON_FIELDS) or ())
        )
        return cls(on_labels, on_fields, term)

    @property
    def is_blank(self) -> bool:
        """A term without requirements matches no node."""
        return not (self.on_labels or self.on_fields)

    def on(self, key: str) -> Requirements:
        return tuple(each for each in self.on_labels if each.key == key)

    def requiring(self, wanted: Mapping[str, Requirements]) -> NodeTerm:
        """The term with just these requirements on each of these labels."""
        changed = {key: requirements for key, requirements in wanted.items() if self.on(key) != requirements}
        if not changed:
            return self
        listed = [each for each in self.spelling.get(_ON_LABELS) or () if each["key"] not in changed]
        listed += [_to_api(each) for requirements in changed.values() for each in requirements]
        rest = {name: value for name, value in self.spelling.items() if name != _ON_LABELS}
        return NodeTerm.from_api({_ON_LABELS: listed, **rest} if listed else rest)


Terms = tuple[NodeTerm, ...]  # None at all is "any node".


def terms_in(node_selector: Mapping[str, Any] | None) -> Terms:
    """Read a NodeSelector, as a pod's or a volume's required affinity has it."""
    return tuple(map(NodeTerm.from_api, dig(node_selector, "nodeSelectorTerms") or ()))


def in_order(requirements: Iterable[Requirement]) -> Requirements:
    """The one form of these requirements, in which neither their order counts nor that of their values."""
    distinct = {Requirement(each.key, each.operator, tuple(sorted(set(each.values)))) for each in requirements}
    return tuple(sorted(distinct, key=str))


def with_requirements(terms: Terms, wanted_of: Iterable[Mapping[str, Requirements]]) -> Terms:
    """Each term with what is wanted of it. One that this empties now means any node, so then no term is left."""
    pairs = [
        (term, term if term.is_blank else term.requiring(wanted))
        for term, wanted in zip(terms, wanted_of, strict=False)
    ]
    return () if any(new.is_blank and not old.is_blank for old, new in pairs) else tuple(new for old, new in pairs)


def common_requirements(terms: Terms, key: str) -> Requirements | None:
    """What every term asks of the label, or None if they differ."""
    asked = {term.on(key) for term in terms if not term.is_blank} or {()}
    return asked.pop() if len(asked) == 1 else None


def by_key(terms: Terms) -> dict[str, str]:
    """What the terms ask of each label or field, as text. Where they differ, it is given term by term."""
    listed = [(*term.on_labels, *term.on_fields) for term in terms if not term.is_blank]
    texts = {}
    for key in dict.fromkeys(each.key for requirements in listed for each in requirements):
        asked = [",".join(str(each) for each in term if each.key == key) or f"any {key}" for term in listed]
        texts[key] = asked[0] if len(set(asked)) == 1 else " or ".join(asked)
    return texts


def _to_api(requirement: Requirement) -> Json:
    values = {"values": list(requirement.values)} if requirement.values else {}
    return {"key": requirement.key, "operator": requirement.operator, **values}
