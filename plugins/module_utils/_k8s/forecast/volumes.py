# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Where a claim's volume can be used, and by how many at once."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from ..._core.data import dig
from ..api.node_affinity import Terms, terms_in
from ..api.selectors import Requirement, Selector
from .node_index import NodeIndex, NodeSet
from .shapes import LabelMap

# Each label that ties a volume to a place, with the node label that stands in for it.
_PLACE_LABELS = {
    f"{prefix}.kubernetes.io/{place}": f"topology.kubernetes.io/{place}"
    for prefix in ("topology", "failure-domain.beta")
    for place in ("zone", "region")
}
_NODE_NAME_LABELS = ("/hostname", "/node", "/nodename")  # How the drivers of local volumes name a node.
_DISKS = ("awsElasticBlockStore", "azureDisk", "cinder", "fc", "gcePersistentDisk", "iscsi", "rbd", "vsphereVolume")


@dataclass(frozen=True, slots=True)
class BoundClaim:
    node_terms: Terms
    places: LabelMap
    is_local: bool  # Its data is on one node, so no other will ever do.
    for_one_pod: bool
    for_one_node: bool  # A disk that is attached to one node at a time. The scheduler does not know that.

    @classmethod
    def of(cls, claim: Mapping[str, Any], volume: Mapping[str, Any], unattached_drivers: Collection[str]) -> BoundClaim:
        spec, labels = volume["spec"], volume["metadata"].get("labels") or {}
        is_attached = spec["csi"]["driver"] not in unattached_drivers if "csi" in spec else spec.keys() & _DISKS
        terms = terms_in(dig(spec, "nodeAffinity", "required"))
        keys = (each.key for term in terms for each in term.on_labels)
        return cls(
            node_terms=terms,
            is_local="local" in spec or any(key.endswith(_NODE_NAME_LABELS) for key in keys),
            places={key: value for key, value in labels.items() if key in _PLACE_LABELS},
            for_one_pod="ReadWriteOncePod" in claim["spec"]["accessModes"],
            for_one_node=bool(is_attached) and not {"ReadWriteMany", "ReadOnlyMany"} & set(spec["accessModes"]),
        )

    def reachable_from(self, nodes: NodeIndex) -> NodeSet:
        def meeting(*requirements: Requirement) -> NodeSet:
            return nodes.matching(Selector(requirements))

        reachable = nodes.matching_terms(self.node_terms)
        for key, value in self.places.items():
            places = tuple(value.split("__"))
            reachable &= (
                meeting(Requirement(key, "In", places))
                | meeting(Requirement(key, "DoesNotExist"), Requirement(_PLACE_LABELS[key], "In", places))
                | meeting(*(Requirement(label, "DoesNotExist") for label in _PLACE_LABELS))
            )
        return reachable
