---
# Makes one change in five clusters, one cluster at a time and under one approval. Each host in inventory.yml is the
# name of a context in your kubeconfig.
#
#   ansible-playbook -i inventory.yml playbook.yml --check --diff      # Writes approval.txt.
#   ansible-playbook -i inventory.yml playbook.yml --limit staging     # Applies it to one cluster,
#   ansible-playbook -i inventory.yml playbook.yml                     # and then to the rest.
#
# A real run refuses any change that approval.txt does not cover. A failure in one cluster ends the play. Each preview
# writes that file afresh, so after one with --limit it covers only those clusters.
- name: Let the ingress controller run on the edge nodes, in every cluster
  hosts: clusters
  gather_facts: false
  serial: 1
  vars:
    approval_file: "{{ playbook_dir }}/approval.txt"
  tasks:
    - name: Tolerate the edge taint
      inplace.infra.k8s_tolerations:
        context: "{{ inventory_hostname }}"
        namespace: "{{ ingress_namespace }}"
        name: ingress
        tolerations: [dedicated=edge:NoSchedule]
        # Without undef, an empty file would turn the check off.
        expect_plan: >-
          {{ omit if ansible_check_mode
             else lookup('ansible.builtin.file', approval_file, errors='ignore')
             or undef('approval.txt is empty or missing. Run with --check first.') }}
      register: change

    - name: Save the approval of all clusters
      ansible.builtin.copy:
        content: "{{ ansible_play_hosts_all | map('extract', hostvars, ['change', 'approval']) | join(' ') }}"
        dest: "{{ approval_file }}"
        mode: "0644"
      when: ansible_check_mode and inventory_hostname == ansible_play_hosts_all | last
      check_mode: false
      diff: false
