# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A cluster's nodes, and which of them a pod's node selector, node affinity and tolerations allow.

A set of nodes is an integer with one bit for each node. A pod then costs one step for each distinct taint and
each label value that its selectors have to consider, not one for each node.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import reduce
from operator import and_, or_
from typing import Any

from ..._core.data import dig
from ..api.node_affinity import NodeTerm, Terms
from ..api.selectors import Requirement, Selector
from ..api.status import condition_of
from ..api.tolerations import CORDON_TAINT, NO_EXECUTE, NO_SCHEDULE, Taint, Toleration, evicts, is_barred
from .amounts import Amounts, amounts_of
from .shapes import LabelMap, PodShape

NodeSet = int


class NodeIndex:
    """The nodes by label and taint, with the RuntimeClasses that steer pods among them. It never changes."""

    def __init__(self, nodes: Iterable[Mapping[str, Any]], runtime_classes: Iterable[Mapping[str, Any]] = ()) -> None:
        self.runtime_classes = {each["metadata"]["name"]: each for each in runtime_classes}
        self.labels: dict[str, LabelMap] = {}
        self.allocatable: dict[str, Amounts] = {}
        self.dead: NodeSet = 0  # Those that are not Ready.
        self._by_name: dict[str, NodeSet] = {}
        self._by_label: dict[str, dict[str, NodeSet]] = defaultdict(lambda: defaultdict(int))
        self._by_taint: dict[Taint, NodeSet] = defaultdict(int)
        for node in sorted(nodes, key=lambda node: node["metadata"]["name"]):
            self._add(node)
        self.everything: NodeSet = (1 << len(self._by_name)) - 1

    def _add(self, node: Mapping[str, Any]) -> None:
        name = node["metadata"]["name"]
        self._by_name[name] = bit = 1 << len(self._by_name)
        self.labels[name] = node["metadata"].get("labels") or {}
        self.allocatable[name] = amounts_of(dig(node, "status", "allocatable"))
        if condition_of(node, "Ready").get("status", "True") != "True":
            self.dead |= bit
        for key, value in self.labels[name].items():
            self._by_label[key][value] |= bit
        cordon = [CORDON_TAINT] if dig(node, "spec", "unschedulable") else []
        for taint in (*map(Taint.from_api, dig(node, "spec", "taints") or ()), *cordon):
            if taint.bars_pods:
                self._by_taint[taint] |= bit

    def with_taints(self, nodes: NodeSet, add: Sequence[Taint], remove: Sequence[Taint] = ()) -> NodeIndex:
        """The index once `nodes` have lost and got these taints. A taint is known by its key and effect."""
        replaced = {(taint.key, taint.effect) for taint in (*add, *remove)}
        by_taint = {
            taint: members & ~nodes if (taint.key, taint.effect) in replaced else members
            for taint, members in self._by_taint.items()
        }
        for taint in add:
            if taint.bars_pods:
                by_taint[taint] = by_taint.get(taint, 0) | nodes
        changed = copy(self)
        changed._by_taint = {taint: members for taint, members in by_taint.items() if members}
        return changed

    def names(self, nodes: NodeSet) -> list[str]:
        return [name for name, bit in zip(self._by_name, f"{nodes:b}"[::-1], strict=False) if bit == "1"]

    def named(self, names: Iterable[str]) -> NodeSet:
        return reduce(or_, (self._by_name.get(name, 0) for name in names), 0)

    def includes(self, nodes: NodeSet, name: str) -> bool:
        return bool(nodes & self._by_name.get(name, 0))

    def is_dead(self, name: str) -> bool:
        return self.includes(self.dead, name)

    def domains(self, label: str) -> Mapping[str, NodeSet]:
        """The nodes that have this label, by its value."""
        return self._by_label.get(label, {})

    def having(self, label: str) -> NodeSet:
        return reduce(or_, self.domains(label).values(), 0)

    def matching(self, selector: Selector) -> NodeSet:
        return reduce(and_, map(self._meeting_requirement, selector.requirements), self.everything)

    def matching_terms(self, terms: Terms) -> NodeSet:
        return reduce(or_, map(self._matching_term, terms)) if terms else self.everything

    def selected_by(self, pod: PodShape) -> NodeSet:
        nodes = self.named([pod.node_name]) if pod.node_name else self.everything
        by_labels = self.matching(Selector.from_object({"matchLabels": pod.node_selector}))
        return nodes & by_labels & self.matching_terms(pod.node_terms)

    def barring(self, pod: PodShape, nodes: NodeSet) -> dict[Taint, NodeSet]:
        """The taints that keep the pod off some of these nodes."""
        # A pod that names its node skips the scheduler, and the kubelet minds only NoExecute.
        effects = (NO_EXECUTE,) if pod.node_name else (NO_SCHEDULE, NO_EXECUTE)
        return {
            taint: members & nodes
            for taint, members in self._by_taint.items()
            if members & nodes and taint.effect in effects and is_barred(pod.tolerations, [taint])
        }

    def tolerated_by(self, pod: PodShape, nodes: NodeSet) -> NodeSet:
        return nodes & ~reduce(or_, self.barring(pod, nodes).values(), 0)

    def eligible(self, pod: PodShape) -> NodeSet:
        return self.tolerated_by(pod, self.selected_by(pod))

    def evicting(self, pod: PodShape) -> NodeSet:
        """The nodes that would evict the pod, at once or when its time limit ends."""
        return reduce(or_, (members for taint, members in self._by_taint.items() if evicts(taint, pod.tolerations)), 0)

    def missed_by_case(self, entry: Toleration) -> list[Taint]:
        """The taints that an entry which matches none would match, but for letter case."""
        if any(map(entry.tolerates, self._by_taint)):
            return []
        lowered = replace(entry, key=entry.key.lower(), value=entry.value.lower())
        return [t for t in self._by_taint if lowered.tolerates(Taint(t.key.lower(), t.value.lower(), t.effect))]

    def _matching_term(self, term: NodeTerm) -> NodeSet:
        if term.is_blank:
            return 0
        nodes = self.matching(Selector(term.on_labels))
        for on_name in term.on_fields:  # The API allows only In and NotIn.
            nodes &= self.named(on_name.values) if on_name.operator == "In" else ~self.named(on_name.values)
        return nodes

    def _meeting_requirement(self, requirement: Requirement) -> NodeSet:
        values = self.domains(requirement.key)
        # A look-up for In and NotIn, since a label such as the host name has as many values as there are nodes.
        listed = requirement.operator in ("In", "NotIn")
        negated = requirement.operator in ("NotIn", "DoesNotExist")
        chosen = requirement.values if listed else (value for value in values if negated or requirement.accepts(value))
        nodes = reduce(or_, (values.get(value, 0) for value in chosen), 0)
        return self.everything & ~nodes if negated else nodes
