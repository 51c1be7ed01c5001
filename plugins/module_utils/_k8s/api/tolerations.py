# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What tolerations and taints mean, and how two lists of tolerations differ."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .selectors import compare_integers

NO_SCHEDULE = "NoSchedule"
NO_EXECUTE = "NoExecute"
EFFECTS = (NO_SCHEDULE, "PreferNoSchedule", NO_EXECUTE)
OPERATORS = ("Equal", "Exists", "Gt", "Lt")
SECONDS = "tolerationSeconds"

Identity = tuple[str, str, str, str]


@dataclass(frozen=True, slots=True)
class Taint:
    key: str
    value: str
    effect: str

    @classmethod
    def from_api(cls, taint: Mapping[str, Any]) -> Taint:
        return cls(taint["key"], taint.get("value") or "", taint["effect"])

    @property
    def bars_pods(self) -> bool:
        """Whether it keeps off a new pod that does not tolerate it. PreferNoSchedule does not."""
        return self.effect in (NO_SCHEDULE, NO_EXECUTE)

    def __str__(self) -> str:
        return f"{self.key}{self.value and '='}{self.value}:{self.effect}"


CORDON_TAINT = Taint("node.kubernetes.io/unschedulable", "", NO_SCHEDULE)


@dataclass(frozen=True, slots=True)
class Toleration:
    """One entry. Two spellings of the same meaning are equal; `spelling` is what is written back."""

    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""
    seconds: int | None = None
    spelling: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    given: frozenset[str] = frozenset()  # In a pattern for `absent`, the attributes that must match.

    @classmethod
    def from_api(cls, entry: Mapping[str, Any]) -> Toleration:
        return cls(
            key=entry.get("key") or "",
            operator=entry.get("operator") or "Equal",
            value=entry.get("value") or "",
            effect=entry.get("effect") or "",
            seconds=entry.get(SECONDS),
            spelling=entry,
        )

    @property
    def identity(self) -> Identity:
        return (self.key, self.operator, self.value, self.effect)

    @property
    def name(self) -> str:
        """The entry in kubectl's taint form, with * for any key."""
        sign = {"Equal": "=", "Exists": "", "Gt": ">", "Lt": "<"}.get(self.operator, f" {self.operator} ")
        if self.given and self.given.isdisjoint({"operator", "value"}):  # A pattern that any value fits.
            sign = ""
        return f"{self.key or '*'}{sign}{self.value}" + (f":{self.effect}" if self.effect else "")

    def __str__(self) -> str:
        return self.name if self.seconds is None else f"{self.name} for {self.seconds}s"

    def with_seconds(self, seconds: int | None) -> Toleration:
        spelling = {name: value for name, value in self.spelling.items() if name != SECONDS}
        return replace(self, seconds=seconds, spelling=spelling if seconds is None else {**spelling, SECONDS: seconds})

    def tolerates(self, taint: Taint) -> bool:
        if self.effect not in ("", taint.effect) or self.key not in ("", taint.key):
            return False
        if self.operator in ("Gt", "Lt"):
            return compare_integers(taint.value, self.operator, self.value)
        return self.operator == "Exists" or (self.operator == "Equal" and self.value == taint.value)

    def covers(self, other: Toleration) -> bool:
        """Whether this entry tolerates every taint that `other` does."""
        if self.effect not in ("", other.effect) or self.key not in ("", other.key):
            return False
        if other.operator == "Equal":
            return self.tolerates(Taint(other.key, other.value, other.effect))
        return self.operator == "Exists" or (self.operator, self.value) == (other.operator, other.value)

    def outlasts(self, other: Toleration) -> bool:
        """Whether this entry lets a pod stay at least as long as `other` does."""
        return self.seconds is None or (other.seconds is not None and self.seconds >= other.seconds)

    def fits(self, pattern: Toleration) -> bool:
        return all(getattr(self, name) == getattr(pattern, name) for name in pattern.given)


Tolerations = tuple[Toleration, ...]


def from_api(entries: Iterable[Mapping[str, Any]] | None) -> Tolerations:
    return tuple(map(Toleration.from_api, entries or ()))


def is_barred(tolerations: Tolerations, taints: Iterable[Taint]) -> bool:
    """Whether the taints keep a new pod with these tolerations off their Node."""
    return any(taint.bars_pods and not any(entry.tolerates(taint) for entry in tolerations) for taint in taints)


def evicts(taint: Taint, tolerations: Tolerations) -> bool:
    """Whether the taint evicts a pod, at once or after a time. The first entry that matches decides."""
    if taint.effect != NO_EXECUTE:
        return False
    deciding = next((entry for entry in tolerations if entry.tolerates(taint)), None)
    return deciding is None or deciding.seconds is not None


def by_name(entries: Iterable[Toleration]) -> dict[str, str]:
    """Each entry as text, under its name. The API lets several share a name, with different time limits."""
    texts: dict[str, str] = {}
    for entry in dict.fromkeys(entries):
        texts[entry.name] = f"{texts[entry.name]} and {entry}" if entry.name in texts else str(entry)
    return texts


def to_api(entries: Iterable[Toleration]) -> list[dict[str, Any]]:
    return [dict(entry.spelling) for entry in entries]


@dataclass(frozen=True, slots=True)
class Difference:
    """One entry that was added (no `before`), removed (no `after`) or given another time limit."""

    before: Toleration | None
    after: Toleration | None


def differences(before: Tolerations, after: Tolerations) -> tuple[Difference, ...]:
    old, new = set(before), set(after)
    arrivals = {entry.identity: entry for entry in after if entry not in old}
    survivors = {entry.identity: entry for entry in after} | arrivals
    gone = [Difference(entry, survivors.get(entry.identity)) for entry in dict.fromkeys(before) if entry not in new]
    replaced = {difference.after for difference in gone}
    return (*gone, *(Difference(None, entry) for entry in arrivals.values() if entry not in replaced))
