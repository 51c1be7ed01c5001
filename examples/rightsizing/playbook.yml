---
# Gives each VM the machine type that sizes.csv names, over two nights and under one approval.
#
#   export GCP_PROJECT=shop
#   ansible-playbook playbook.yml --check -e inplace_report=plan.html      # Prints inplace_approval=APPROVAL.
#   ansible-playbook playbook.yml -e inplace_approval=APPROVAL -e max_targets=2 -e inplace_report=night1.json
#   ansible-playbook playbook.yml -e inplace_approval=APPROVAL -e deadline=2h -e inplace_report=night2.json
#
# The first night resizes two VMs, and the second the rest. To take back one night, the latest first:
#
#   ansible-playbook inplace.infra.undo -e undo_record=night2.json -e allow_restart=true --check
- name: Rightsize the VMs in sizes.csv
  ansible.builtin.import_playbook: inplace.infra.rightsize_machines
  vars:
    rightsize_file: sizes.csv
    allow_restart: true
    max_unavailable: 2
    ready_delay: 30
    inplace_require_plan: true
