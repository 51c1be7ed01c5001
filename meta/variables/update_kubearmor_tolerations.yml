---
title: Update KubeArmor's tolerations
description: Change the tolerations and node selectors of KubeArmor's components, with or without its operator.
module: k8s_tolerations
role: kubearmor_tolerations
needs_one_of:
  - controller_tolerations
  - relay_tolerations
  - agent_tolerations
  - controller_node_selector
  - relay_node_selector
  - agent_node_selector
variables:
  kubearmor_namespace:
    kind: text
    option: namespace
    default: kubearmor
    label: Namespace
    help: Where KubeArmor is installed.
  controller_tolerations:
    role_variable: kubearmor_tolerations_controller
    kind: tolerations
    label: Controller
    help: The controller's tolerations, such as `dedicated=infra:NoSchedule`.
  relay_tolerations:
    role_variable: kubearmor_tolerations_relay
    kind: tolerations
    label: Relay
    help: The relay's tolerations.
  agent_tolerations:
    role_variable: kubearmor_tolerations_agent
    kind: tolerations
    label: Agents
    help: The agents' tolerations.
  controller_node_selector:
    role_variable: kubearmor_tolerations_controller_node_selector
    kind: dict
    version_added: 1.1.0
    label: Node selector of the controller
    help: Labels to merge into the controller's node selector, such as `pool=infra`. `absent` removes their keys.
  relay_node_selector:
    role_variable: kubearmor_tolerations_relay_node_selector
    kind: dict
    version_added: 1.1.0
    label: Node selector of the relay
    help: Labels to merge into the relay's node selector.
  agent_node_selector:
    role_variable: kubearmor_tolerations_agent_node_selector
    kind: dict
    version_added: 1.1.0
    label: Node selector of the agents
    help: Labels to merge into the agents' node selector.
  tolerations_state:
    default: present
  allow_unschedulable:
    default: false
  allow_other_changes:
    kind: bool
    default: true
    version_added: 1.1.0
    label: Allow other changes
    help: Go ahead, with a warning, if the operator will also change arguments, images or the like.
  allow_loss_at_restart:
    kind: bool
    default: true
    version_added: 1.1.0
    label: Allow loss at a restart
    help: Go ahead, with a warning, if the operator may drop the tolerations when it restarts.
  operator_timeout:
    kind: int
    default: 30
    label: Time limit for the operator
    help: Seconds that the operator has to pass the change on to a workload.
  settle_time:
    kind: int
    version_added: 1.1.0
    label: Time to watch the operator
    help: Seconds to watch whether it takes the change back. 30, if not given.
  wait_timeout:
    default: 300
