# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to this collection.

Ansible replaces suboptions whole, so each module's are put together here from the parts that the two share.
"""

from __future__ import annotations

from textwrap import indent

_SHARED = r"""
options:
  tolerations:
    description:
      - Each entry is a map of C(key), C(operator), C(value), C(effect) and C(tolerationSeconds) or
        C(toleration_seconds), or text in the form of a taint, C(key=value:Effect). C(key:Effect) and C(key) mean the
        operator C(Exists). C(*) is the entry that tolerates every taint.
      - Two tolerations are the same if their key, operator, value and effect are. A different C(tolerationSeconds)
        updates the existing one.
      - If omitted, the tolerations are left alone.
    type: list
    elements: raw
  remove_tolerations:
    description:
      - Tolerations to remove, matched as with O(state=absent). They go in the same patch as O(tolerations), so renaming
        a key replaces the pods only once.
      - An entry that O(tolerations) names stays, with just the time limit that is given there.
    type: list
    elements: raw
    version_added: 1.1.0
  state:
    description:
      - V(present) appends the entries that are missing. An entry without a time limit keeps the one that it has.
      - V(absent) removes each entry that matches all of the fields given, so a key alone removes all of its entries.
      - V(exact) also removes every entry that is not named, and needs O(tolerations), which may be empty.
        The order does not count.
      - V(tolerated) adds a toleration only if no existing one already tolerates the same taints for at least as long.
        It was added in 1.1.0.
    type: str
    default: present
  wait:
    description:
      - Wait until the pods have been replaced, also for a rollout that an earlier run left unfinished.
      - For an Argo Rollout the wait ends at its first pause, with a note.
      - A workload that needs no change and is unhealthy for another reason only gets a warning.
    type: bool
    default: true
  wait_timeout:
    description:
      - Seconds to wait for a rollout. A rollback has the same time again.
    type: int
    default: 300
  rollback:
    description:
      - Put the old values back if the change fails. For a StatefulSet this deletes the pod that is stuck.
      - They are recorded on the workload, so if the run is killed, the next one can still restore them.
    type: bool
    default: true
  allow_unschedulable:
    description:
      - Allow a change after which no node could run the workload, and a removal when the nodes cannot be listed.
      - Also allow a rollout that is predicted to stall (its C(forecast) is V(stalls)).
    type: bool
    default: false
  concurrency:
    description:
      - How many requests are in flight at once, at most 1000. It does not limit how many workloads roll.
    type: int
    default: 32
"""

_SOURCE = r"""
  source: &source
    description:
      - The custom resource from which an operator writes the workload's fields. It is written first, and the result is
        verified on the workload.
      - Entries that only the workload has are kept, also with V(exact), since some operators append their own.
    type: dict
    suboptions:
      api_version:
        description: Its group and version, as in V(example.com/v1).
        type: str
        required: true
      kind:
        description: Its kind.
        type: str
        required: true
      name:
        description: Its name. Omitted, there must be only one in the namespace.
        type: str
      namespace:
        description: Its namespace, if that is not the workload's.
        type: str
      fallback_path:
        description:
          - The path of the default tolerations that the operator uses while the list at C(path) is empty. The first
            change starts from a copy of them.
        type: str
      timeout:
        description:
          - Seconds to wait for the operator to update the workload. After that it is patched directly, with a warning.
        type: int
        default: 30
      optional:
        description: If the resource, its kind or the field does not exist, set the workload instead of failing.
        type: bool
        default: false
      settle_time:
        description:
          - Seconds to watch whether the operator reverts the change, even without waiting for pods. If so, the
            workload is set directly and watched once more.
          - Omitted, it is 30 for KubeArmor's operator and 0 for any other.
        type: int
        version_added: 1.1.0
      allow_other_changes:
        description:
          - Go ahead, with a warning, if the operator will change more than the placement. This is known only of
            KubeArmor's.
        type: bool
        default: true
        version_added: 1.1.0
      allow_loss_at_restart:
        description:
          - Go ahead, with a warning, if the operator may drop the tolerations when it restarts. This is known
            only of KubeArmor's.
        type: bool
        default: true
        version_added: 1.1.0
      path:
        description: Where it keeps the tolerations, as in V(spec.tolerations). Of several paths, each gets the change.
        type: list
        elements: str
"""

_PATH_IS_REQUIRED = r"""
        required: true
"""

_NODE_PATHS = r"""
      node_selector_path:
        description: Where it keeps the node selector, as in V(spec.nodeSelector). Needed to change that.
        type: list
        elements: str
      affinity_path:
        description: Where it keeps the whole affinity, as in V(spec.affinity). Needed to change the node affinity.
        type: list
        elements: str
"""

_WORKLOADS = r"""
  workloads:
    description:
      - Several selections with their own changes, in one plan. An entry's options override the shared ones.
    type: list
    elements: dict
    suboptions:
      namespace:
        description: Overrides O(namespace) and O(all_namespaces).
        type: str
      all_namespaces:
        description: Overrides O(all_namespaces) and O(namespace).
        type: bool
      kind:
        description: Overrides O(kind).
        type: list
        elements: str
      name:
        description: Overrides O(name), O(label_selectors) and O(all_workloads).
        type: list
        elements: str
      label_selectors:
        description: Overrides O(label_selectors), O(name) and O(all_workloads).
        type: list
        elements: str
      all_workloads:
        description: Overrides O(all_workloads), O(name) and O(label_selectors).
        type: bool
        version_added: 1.1.0
      with_tolerations:
        description: Overrides O(with_tolerations).
        type: list
        elements: raw
        version_added: 1.1.0
      exclude:
        description: Overrides O(exclude).
        type: list
        elements: str
        version_added: 1.1.0
      skip_missing:
        description: Overrides O(skip_missing).
        type: bool
        version_added: 1.1.0
      tolerations:
        description: Overrides O(tolerations).
        type: list
        elements: raw
      remove_tolerations:
        description: Overrides O(remove_tolerations).
        type: list
        elements: raw
        version_added: 1.1.0
      state:
        description: Overrides O(state).
        type: str
      source: *source
      wait:
        description: Overrides O(wait).
        type: bool
      rollback:
        description: Overrides O(rollback).
        type: bool
      allow_unschedulable:
        description: Overrides O(allow_unschedulable).
        type: bool
      allow_downtime:
        description: Overrides O(allow_downtime).
        type: bool
        version_added: 1.1.0
      expect:
        description:
          - The values that the workload must still have, or else it is refused. RV(undo) fills this in, so that an undo
            does not overwrite someone's later change.
          - C(uid) and C(source_uid) name the objects. Under the option of each field, and under each path of the
            source, is a map from an entry's key to its text, or to null.
          - A value that is already what the task asks for passes too.
        type: dict
        version_added: 1.1.0
      keep:
        description:
          - The keys of entries that are left alone in one place, under the same keys as in O(workloads[].expect).
          - RV(undo) writes it where a workload and its source did not get the same change.
        type: dict
        version_added: 1.1.0
      warning:
        description: Shown as a warning. RV(undo) says here what cannot be taken back.
        type: str
        version_added: 1.1.0
"""

_NODE_OVERRIDES = r"""
      node_selector:
        description: Overrides O(node_selector).
        type: dict
      remove_node_selector:
        description: Overrides O(remove_node_selector).
        type: list
        elements: str
      node_affinity:
        description: Overrides O(node_affinity).
        type: list
        elements: str
      remove_node_affinity:
        description: Overrides O(remove_node_affinity).
        type: list
        elements: str
"""

_TENANTS = r"""
options:
  workloads:
    description:
      - The workloads that the Nodes are for. They get tolerations for the taints and, with O(pin), a node selector for
        the Nodes.
      - An entry selects and edits as in M(inplace.infra.k8s_placement), all in one rollout, which is waited for.
    type: list
    elements: dict
    suboptions:
      namespace: {description: Their namespace., type: str}
      all_namespaces: {description: Look in every namespace., type: bool}
      kind: {description: "Their kinds. Omitted, V(Deployment).", type: list, elements: str}
      name: {description: Their names., type: list, elements: str}
      label_selectors: {description: Selectors that they must all match., type: list, elements: str}
      all_workloads: {description: Select every workload of those kinds., type: bool}
      with_tolerations:
        description:
          - Select only those that have one of these.
          - It is an error if none has, while the task has a taint left to add or sets O(evict). If the task removes
            tolerations it is only a warning, as a second run then finds none.
        type: list
        elements: raw
      exclude: {description: "Leave these out, each as C(name) or C(namespace/name).", type: list, elements: str}
      skip_missing: {description: Only warn of a selection that finds nothing., type: bool}
      pin: {description: "Whether O(pin) applies. If not, they may run elsewhere too.", type: bool, default: true}
      tolerations: {description: More entries to add unless one covers them., type: list, elements: raw}
      remove_tolerations: {description: Entries to remove., type: list, elements: raw}
      node_selector: {description: More labels that a node must have., type: dict}
      remove_node_selector: {description: Keys to remove from the node selector., type: list, elements: str}
      node_affinity: {description: Requirements for the node affinity., type: list, elements: str}
      remove_node_affinity: {description: Keys to remove from the node affinity., type: list, elements: str}
      rollback: {description: Overrides O(rollback)., type: bool}
      allow_unschedulable: {description: Overrides O(allow_unschedulable) for their rollouts., type: bool}
      allow_downtime: {description: Overrides O(allow_downtime)., type: bool}
"""


class ModuleDocFragment:
    # Keep the annotations: ansible-test's yamllint takes a plain assignment for one piece of text, and crashes.
    TENANTS: str = _TENANTS + indent(_SOURCE + _NODE_PATHS, "    ")
    DOCUMENTATION: str = _SHARED + _SOURCE + _NODE_PATHS + _WORKLOADS + _NODE_OVERRIDES
    TOLERATIONS: str = _SHARED + _SOURCE + _PATH_IS_REQUIRED + _WORKLOADS
