# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a task asks of a workload."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from .edit import Edit
from .fields import Place, PodField
from .node_edits import AffinityEdit, SelectorEdit
from .premise import WorkloadPremise

# Each is false if it asks nothing, and has `apply(value)` and `without(keys)`.
# pylint: disable-next=unsupported-binary-operation
FieldEdit = Edit | SelectorEdit | AffinityEdit


@dataclass(frozen=True, slots=True)
class PlacementEdit:
    """An edit for each field, under the name of its option."""

    tolerations: Edit = field(default_factory=Edit)
    node_selector: SelectorEdit = field(default_factory=SelectorEdit)
    node_affinity: AffinityEdit = field(default_factory=AffinityEdit)

    def of(self, pod_field: PodField[Any]) -> FieldEdit:
        edit: FieldEdit = getattr(self, pod_field.option)
        return edit


@dataclass(frozen=True, slots=True, kw_only=True)
class SourceQuery:
    """The option `source`: where a custom resource keeps the fields from which an operator writes the workload's."""

    api_version: str
    kind: str
    name: str | None
    namespace: str | None
    places: tuple[Place, ...]
    fallback: Place | None  # The tolerations that apply while a list of them is empty.
    timeout: int
    optional: bool
    settle_time: int | None = None  # None leaves it to what is known of the operator.
    allow_other_changes: bool = True
    allow_loss_at_restart: bool = True
    rejoins_fallback: bool = False  # For an undo: a list that comes to equal the fallback is emptied, to follow it.


@dataclass(frozen=True, slots=True, kw_only=True)
class PlacementRequest:
    edit: PlacementEdit
    timeout: int
    source: SourceQuery | None = None
    wait: bool = True
    rollback: bool = True
    allow_unschedulable: bool = False  # Consent to be left with no node.
    allow_stall: bool = False  # Consent to a rollout that is forecast to stall.
    allow_downtime: bool = False
    premise: WorkloadPremise = field(default_factory=WorkloadPremise)

    def edit_at(self, place: Place) -> FieldEdit:
        edit, kept = self.edit.of(place.field), self.premise.kept.get(place.name)
        return edit.without(kept) if kept else edit

    def agrees_with(self, other: PlacementRequest, place: Place) -> bool:
        """Whether two workloads that share this place in a source can be changed together."""
        same_terms = replace(self, edit=other.edit, premise=other.premise) == other
        return same_terms and self.edit_at(place) == other.edit_at(place)
