---
argument_specs:
  main:
    short_description: Change the tolerations and node selectors of KubeArmor, with or without its operator
    description:
      - If the namespace has a KubeArmorConfig, writes the lists there and verifies them on the workloads. What the
        operator does not carry over is set directly, with a warning. Without a KubeArmorConfig, sets the workloads.
      - Name at least one component. One that is not named is not looked up.
      - Sets C(kubearmor_tolerations_result) to the result of M(inplace.infra.k8s_tolerations), or with a node selector
        of M(inplace.infra.k8s_placement).
    author: inplace.infra maintainers
    options:
      kubearmor_tolerations_controller:
        description: Tolerations for the Deployment C(kubearmor-controller), as maps or as C(key=value:Effect).
        type: list
        elements: raw
      kubearmor_tolerations_relay:
        description: Tolerations for the Deployment C(kubearmor-relay).
        type: list
        elements: raw
      kubearmor_tolerations_agent:
        description: Tolerations for every DaemonSet with the label C(kubearmor-app=kubearmor).
        type: list
        elements: raw
      kubearmor_tolerations_controller_node_selector:
        description: Node labels, as a map, to merge into the node selector of the Deployment C(kubearmor-controller).
        type: raw
        version_added: 1.1.0
      kubearmor_tolerations_relay_node_selector:
        description: Node labels, as a map, to merge into the node selector of the Deployment C(kubearmor-relay).
        type: raw
        version_added: 1.1.0
      kubearmor_tolerations_agent_node_selector:
        description: Node labels, as a map, to merge into the node selector of the agents' DaemonSets.
        type: raw
        version_added: 1.1.0
      kubearmor_tolerations_state:
        description:
          - V(present), V(tolerated), V(absent) or V(exact), for every component that is named.
          - V(absent) also removes the keys that a node selector names. V(exact) concerns only tolerations.
        type: str
        default: present
      kubearmor_tolerations_namespace:
        description: The namespace that KubeArmor is installed in.
        type: str
        default: kubearmor
      kubearmor_tolerations_operator_timeout:
        description: Seconds to wait for the operator to update a workload. After that it is patched directly.
        type: int
        default: 30
      kubearmor_tolerations_settle_time:
        description: Seconds to watch whether the operator reverts the change. 30 if not given, and 0 with no operator.
        type: raw
        version_added: 1.1.0
      kubearmor_tolerations_allow_other_changes:
        description: Go ahead, with a warning, if the operator will also change arguments, images or the like.
        type: bool
        default: true
        version_added: 1.1.0
      kubearmor_tolerations_allow_loss_at_restart:
        description: Go ahead, with a warning, if the operator may drop the tolerations when it restarts.
        type: bool
        default: true
        version_added: 1.1.0
      kubearmor_tolerations_wait:
        description: Wait until the pods have been replaced.
        type: bool
        default: true
      kubearmor_tolerations_wait_timeout:
        description: Seconds to wait for a rollout. A rollback has the same time again.
        type: int
        default: 300
      kubearmor_tolerations_rollback:
        description: Put the old tolerations back if the change fails.
        type: bool
        default: true
      kubearmor_tolerations_allow_unschedulable:
        description: Allow a change after which no node could run a workload.
        type: bool
        default: false
      kubearmor_tolerations_expect_plan:
        description:
          - Apply only what an earlier run in check mode showed. Give the C(approval) that it returned, or its
            C(plan_id) if the play has no C(serial). Any other change is refused.
        type: str
      kubearmor_tolerations_deadline:
        description:
          - Start no further change after this time. Give a time with a UTC offset, or a duration such as V(90m) from
            the task's start.
        type: raw
        version_added: 1.1.0
      kubearmor_tolerations_max_targets:
        description: Change at most this many workloads in this run, and leave the rest for a later one.
        type: raw
        version_added: 1.1.0
