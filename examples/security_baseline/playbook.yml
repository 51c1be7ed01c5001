---
# Holds every VM with the network tag `internal` to a security baseline. None of it needs a restart.
#
#   export GCP_PROJECT=shop
#   ansible-playbook playbook.yml --check      # Then again without --check.
#
# Run this every night, with read-only credentials. It fails if a VM has drifted, and drift.html says how:
#
#   ansible-playbook playbook.yml --check -e inplace_fail_on_change=true -e inplace_report=drift.html
#
# If no VM has the tag, that passes with only a warning.
- name: Apply the security baseline
  ansible.builtin.import_playbook: inplace.infra.update_machines
  vars:
    with_tags: [internal]
    deletion_protection: true
    metadata:
      serial-port-enable: "false"
    remove_ssh_keys: [bob]
    network_interfaces:
      - name: nic0
        external_ip: none # Not null, which leaves the address alone.
    allow_irreversible: true # A released ephemeral address cannot be had back.
