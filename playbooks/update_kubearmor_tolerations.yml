---
- name: Update the tolerations of KubeArmor
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    _inplace_playbook: update_kubearmor_tolerations # Its variables are declared in meta/variables/.
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: Read the variables
      inplace.infra._read_variables:
      register: _inplace_given

    - name: Update the components
      ansible.builtin.import_role:
        name: inplace.infra.kubearmor_tolerations
      vars:
        kubearmor_tolerations_namespace: "{{ _inplace_given.kubearmor_namespace }}"
        kubearmor_tolerations_controller: "{{ _inplace_given.controller_tolerations | default(none) }}"
        kubearmor_tolerations_relay: "{{ _inplace_given.relay_tolerations | default(none) }}"
        kubearmor_tolerations_agent: "{{ _inplace_given.agent_tolerations | default(none) }}"
        kubearmor_tolerations_controller_node_selector: "{{ _inplace_given.controller_node_selector | default(none) }}"
        kubearmor_tolerations_relay_node_selector: "{{ _inplace_given.relay_node_selector | default(none) }}"
        kubearmor_tolerations_agent_node_selector: "{{ _inplace_given.agent_node_selector | default(none) }}"
        kubearmor_tolerations_state: "{{ _inplace_given.tolerations_state }}"
        kubearmor_tolerations_allow_unschedulable: "{{ _inplace_given.allow_unschedulable }}"
        kubearmor_tolerations_operator_timeout: "{{ _inplace_given.operator_timeout }}"
        kubearmor_tolerations_settle_time: "{{ _inplace_given.settle_time | default(none) }}"
        kubearmor_tolerations_allow_other_changes: "{{ _inplace_given.allow_other_changes }}"
        kubearmor_tolerations_allow_loss_at_restart: "{{ _inplace_given.allow_loss_at_restart }}"
        kubearmor_tolerations_wait_timeout: "{{ _inplace_given.wait_timeout }}"

    - name: Report
      ansible.builtin.import_tasks: tasks/publish.yml
      vars:
        inplace_result: "{{ kubearmor_tolerations_result }}"
