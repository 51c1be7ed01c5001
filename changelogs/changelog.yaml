---
ancestor: null
releases:
  1.0.0:
    changes:
      release_summary: The first release. It previews and applies in-place changes
        to Compute Engine VMs, alone or in fleets, managed groups, kops clusters and
        Cluster API clusters; to the tolerations of Kubernetes workloads; and to the
        network of AKS clusters.
    fragments:
      - 1.0.0.yml
    modules:
      - description: Change the network profile of an AKS cluster in place
        name: aks_network
        namespace: ''
      - description: Change the VMs of a Cluster API cluster on GCP in place
        name: capg_machine
        namespace: ''
      - description: Roll an in\-place change over many Compute Engine VMs
        name: gce_fleet
        namespace: ''
      - description: Update the members of a managed instance group in place
        name: gce_instance_group
        namespace: ''
      - description: Change a Compute Engine VM in place
        name: gce_machine
        namespace: ''
      - description: Take a snapshot of Compute Engine VMs' settings to restore from
        name: gce_machine_info
        namespace: ''
      - description: Change the tolerations of running Kubernetes workloads
        name: k8s_tolerations
        namespace: ''
      - description: Show where Kubernetes workloads can run, and what a new taint
          would do to them
        name: k8s_tolerations_info
        namespace: ''
      - description: Update the nodes of a kops cluster on Compute Engine in place
        name: kops_instance_group
        namespace: ''
    plugins:
      filter:
        - description: Turn a survey answer, as a person typed it, into the value
            that an option takes
          name: survey
          namespace: null
    release_date: '2026-12-25'
  1.1.0:
    changes:
      bugfixes:
        - A module can no longer hang when a second signal arrives while it handles
          the first, as after Ctrl-C.
        - A module on the controller stops its run when the playbook is cancelled,
          also under ``no_log`` and ``become``.
        - A number, a boolean or a list for an option that takes a map, such as ``source``,
          gets a message that names it, also in an entry of ``machines``. So does
          a map for a list, such as ``disks``.
        - AWX - a request that waits for approval no longer holds up the other launches
          of its workflow.
        - AWX - the diff is shown line by line, so that the cut at 1,024 characters
          hides no target from the approver.
        - An unforeseen error no longer loses the record of what was changed.
        - Every request to Kubernetes waits out two minutes of outage, throttling
          or garbled answers, and the 401 and 403 of an API server that has just restarted.
          A write whose answer was lost is looked up.
        - GCE modules - VMs are addressed by id, so a retried write no longer reaches
          a new VM of the same name.
        - GCE modules - a VM that a killed run left stopped is started even if the
          controller's clock is wrong, or another project cannot be read. A damaged
          marker refuses only its own VM.
        - GCE modules - a VM that another run is restarting counts against ``max_unavailable``.
        - GCE modules - a VM that has Hyperdisk Balanced on E2, N1 or N2 can move
          among those series.
        - GCE modules - a VM that powers off just after booting fails, and stops the
          run.
        - GCE modules - a VM that the task names already is no longer suggested for
          a misspelt name.
        - GCE modules - a plan that restarts nothing keeps its id when a percentage
          in ``max_unavailable`` comes to another number.
        - GCE modules - a rejected token of a federated identity gets a message that
          names what to check.
        - GCE modules - a smaller machine type together with a lower ``visible_core_count``
          no longer fails after the stop.
        - GCE modules - a value that someone sets just after the task has stopped
          a VM is kept, and the VM is started.
        - GCE modules - an answer that is not JSON is retried, and no message gives
          a VM's last known state as its present one.
        - GCE modules - letter case does not count in a metadata value that Google
          reads as a boolean, such as ``enable-oslogin``.
        - GCE modules - the preview refuses a disk over 65,536 GB, a ``termination_time``
          over 120 days ahead, a change to or from ``IPV6_ONLY``, a snapshot schedule
          in ``resource_policies``, and ``local_ssd=keep`` on Titanium SSD.
        - GCE modules - the result names a VM's new external IP, after a rollback
          too.
        - Kubernetes sign-in - a credential plugin that fails or is missing fails
          the task in its own words, and is not run for every request. Token files
          and OIDC tokens are read again when the server rejects them.
        - Kubernetes sign-in - with several files in ``KUBECONFIG``, the first ``current-context``
          is used, as in kubectl.
        - Messages and warnings from a playbook or a role name its variables instead
          of the module's options, and give each cause once.
        - Playbooks and roles refuse a value that Ansible cut at a space in ``-e key=value``,
          and show how to quote it.
        - Playbooks refuse a module option that they would ignore, and playbooks and
          roles refuse a misspelt variable. ``inplace_ignore_variables`` lists the
          names that are meant for something else.
        - Roles warn of a variable that is given to them without their name before
          it, such as ``drain`` for ``gce_update_drain``, and of one that only the
          playbooks read, such as ``inplace_plan_id``.
        - aks_network - a garbled answer is asked for again, and an update that never
          arrived does not count as a change.
        - aks_network - an update no longer sends a pool's ``nodeImageVersion`` back.
        - aks_network - refuse ``outbound_type=none`` until the cluster caches its
          bootstrap artifacts, and overlay on a subnet with a name of over 63 characters.
        - capg_machine - keep a Machine shielded until Cluster API has seen its Node
          come back. A MachineHealthCheck could replace a machine just after its restart,
          above all with ``drain=false``.
        - gce_fleet - a disk that several selected VMs share is grown once, where
          the second VM used to fail.
        - gce_fleet - the advice for a member of a managed group names gce_instance_group
          only for what that can change.
        - gce_instance_group - a property is refused on a group that a GCPMachinePool
          owns, and on a template with fields that only the beta API shows.
        - gce_instance_group, kops_instance_group - if the answer to a member's update
          is lost, look whether the update has begun before sending it again. A member
          could be restarted twice.
        - gce_update role - ``gce_update_result.changed`` is true when a VM was written
          to and then failed.
        - 'k8s_tolerations - ``state=absent`` with ``{key: "", operator: Exists}``
          removes only that entry, and leaves ``*:NoSchedule``.'
        - k8s_tolerations - a change that KubeArmor's operator took back some seconds
          later was reported as ``updated``. The task now watches it for ``source.settle_time``,
          30 seconds for that operator, and sets the workload if it has to.
        - k8s_tolerations - a task with nothing to change waits only for a rollout
          that this collection started. A workload that is unhealthy for another reason
          is unchanged at once, with a warning.
        - k8s_tolerations - if the definition of an ``optional`` source lacks the
          field, as KubeArmor's does before 1.5.0, set the workload and say why, instead
          of failing with a decoding error.
        - k8s_tolerations - no longer advise putting tolerations into the values of
          KubeArmor's chart, which breaks its upgrade.
        - k8s_tolerations - the eligible nodes allow for what admission has added
          to a workload's running pods.
        - k8s_tolerations_info - a workload is ``stranded`` if the nodes that are
          left cannot hold all its replicas, or cannot reach its volumes. It used
          to be ``narrowed`` or ``evicted`` as long as one node was left.
        - kops_instance_group - a live change to the control plane is no longer refused
          while a worker is not Ready.
        - update_inventory_machines playbook - fails when no host matches.
      known_issues:
        - KubeArmor's operator can drop the controller's tolerations when it restarts,
          from 1.7.2. The preview warns, and running the task again restores them.
        - The GCE and AKS modules are tested on simulators, and have not been run
          against the real clouds.
      major_changes:
        - Before you upgrade, install ``kubernetes`` 35 or later (but not 36.0.0)
          and ``urllib3`` 2 or later, and settle any AWX request that is waiting,
          since plan ids differ between releases. Then import ``awx/import.json``
          again.
        - Every module that changes something returns an ``approval``, which ``expect_plan``
          takes and which covers any part of its plan. The playbooks publish and take
          it as ``inplace_approval``, and roles take it under ``serial``.
        - The GCE modules take ``impersonate_service_account``, ``iam_credentials_endpoint``
          and ``quota_project``. They also read Terraform's and gcloud's variables
          for these, such as ``GOOGLE_IMPERSONATE_SERVICE_ACCOUNT``, so a run in an
          environment that sets one now acts as that account or names that project.
          An empty option turns its variables off.
        - The markers on VMs and Nodes are version 2. Version 1 is still read, but
          release 1.0.0 does not read version 2, so finish an interrupted run before
          you go back to it.
        - The modules that restart VMs, their playbooks and the role gce_update take
          ``drain_load_balancers``, ``ready_http``, ``peer_label``, ``keep_external_ip``
          and, outside managed groups, ``fallback_machine_types``.
        - The new module k8s_node_taints, the role dedicated_pool and the playbook
          dedicate_node_pool dedicate a node pool in one task. The new module k8s_placement
          changes tolerations, node selector and node affinity in one rollout.
        - The preview of a change to a workload forecasts whether its rollout will
          finish, in the target's ``forecast`` and ``min_available``.
        - The result ``undo`` and the new playbook ``undo`` take back exactly what
          one run changed.
        - '``deadline`` and ``max_targets`` leave a part of the plan for a later run,
          in every module, role and playbook.'
        - gce_machine, gce_fleet and capg_machine change a VM's external address,
          its disks' labels, snapshot schedules and Hyperdisk performance, and single
          SSH keys. What cannot be undone needs ``allow_irreversible``.
      minor_changes:
        - A ``concurrency`` over 1000, and an option that holds a text of over 1,000,000
          characters, are refused at once.
        - A module or a role warns of a real run under a blank ``expect_plan``.
        - A drain keeps cluster-autoscaler and Karpenter from removing its Node, and
          notes that the static CPU manager does not survive a resize.
        - AWX - the import has a team of operators and one of approvers, and ``(drift
          check)`` templates, which ``awx/drift-schedules.yml`` runs every night.
          The artifact ``inplace_record`` is what the playbook ``undo`` reads.
        - GCE modules - a machine type is checked against all that a VM or a template
          has, before any stop. That covers network interfaces, queues, Tier_1 networking,
          GPUs, Confidential computing, cores, disks, Local SSD, a specific reservation
          and a sole-tenant node.
        - GCE modules - a run that waits writes its marker at most three times a minute.
        - GCE modules - an option for what cannot be changed in place, such as a disk's
          type, is refused with the reason.
        - GCE modules - the preview refuses VMs that are sure not to fit in their
          region's vCPU quota. Before a stop, a real run asks whether the account
          may change and start the VM.
        - GCE modules - the preview says what Terraform, Config Connector, GKE or
          Dataproc will undo, who loses an SSH key, and which settings cannot take
          effect. Nested virtualization on a series without it is refused.
        - GCE modules - the preview warns if some selected VMs are down or not ready
          while others restart. For that it tries ``ready_port`` on them. Those that
          are not ready restart first.
        - Kubernetes sign-in - add the rest of kubernetes.core's options and variables,
          which are ``username``, ``password``, ``impersonate_user``, ``impersonate_groups``,
          ``proxy``, ``no_proxy``, ``proxy_headers`` and ``persist_config``. A kubeconfig's
          ``as`` and ``proxy-url`` are honoured.
        - The diff names every target and ends with totals, and is shown for a refused
          or failed task too. Results have ``totals``, ``remaining`` and ``run``,
          and targets have ``changed``, ``order`` and ``times``.
        - The manual is arranged by task, and the folder ``examples`` has a playbook
          for each of ten jobs.
        - The new playbook rightsize_machines resizes VMs from the JSON of Google's
          recommender, or from a table.
        - The playbooks write reports with ``inplace_report``, and check for drift
          with ``inplace_fail_on_change``.
        - aks_network - ``pod_cidr`` can be set with the network plugin ``none``.
        - aks_network - a change of ``outbound_type`` warns of the node image upgrade
          that must follow.
        - aks_network - from Azure CNI with a policy engine to overlay with Cilium
          takes two reimages instead of three.
        - capg_machine - the preview says if a MachineHealthCheck has marked a machine
          for replacement already.
        - gce_fleet - a change of labels, tags or metadata takes about two requests
          for each VM instead of four.
        - gce_fleet - an entry of ``machines`` takes ``leave_alone``, and one of ``disks``
          takes ``boot``.
        - gce_fleet - warn when the task names no property, and explain the API's
          filter syntax when GCE rejects a filter.
        - gce_fleet, gce_machine_info - select with ``projects`` and ``with_tags``.
          VMs of several projects are shown as ``project/name``, which the result
          has as ``full_name``.
        - gce_instance_group, kops_instance_group - a member with disks that its template
          lacks goes first and alone. The task stops if an update detaches a disk,
          or if the group recreates a member.
        - gce_machine_info - ``details`` has each VM's owner, its addresses, whether
          it is public, and the types of its disks and interfaces. The saved settings
          include the external address, and the disks' labels and schedules.
        - gce_update role - checks its variables itself, so one host's bad or undefined
          variable stops the run before any write. Ansible's own validation runs only
          with ``tasks_from=validated``.
        - gce_update role - runs two tasks for each host instead of a dozen, and prints
          a real diff, only under ``--diff``.
        - gce_update role - runs your own tasks on each host, with ``gce_update_before_restart``
          and ``gce_update_after_restart``.
        - k8s_tolerations - a rollout that is forecast to stall is refused before
          the first write, instead of failing at ``wait_timeout``. ``allow_unschedulable``
          or ``wait=false`` lets it start. The ClusterRoles in ``docs/rbac`` grant
          the reads that the forecast needs, and those of 1.0.0 keep working.
        - k8s_tolerations - add ``remove_tolerations``, ``state=tolerated``, ``max_parallel``
          and ``allow_downtime``, also in its role and playbook. A rollout that leaves
          no pod available gets a warning.
        - k8s_tolerations - name the cluster in the result and the diff, give each
          target's ``owner`` and ``placement``, say where a change will have no effect,
          quote Events when a rollout stalls, and take every entry as the diff prints
          it.
        - k8s_tolerations - record the old list in the annotation ``inplace.infra/placement``,
          so that the run after a kill finishes the rollout or restores the list.
        - k8s_tolerations, k8s_tolerations_info - select with ``all_workloads``, ``with_tolerations``,
          ``exclude`` and ``skip_missing``, and take Argo's ``Rollout`` as a ``kind``,
          with ``workloadRef`` too.
        - k8s_tolerations_info - report on every pod of the nodes to be tainted. ``others``
          names the owners that were not selected, ``not_checked`` says what was left
          out, and ``cause`` says why a workload is stranded.
        - kops_instance_group - a Node whose boot script changes gets ``kops.k8s.io/needs-update``,
          with a warning.
        - kubearmor_tolerations role - takes a node selector for each component. The
          preview warns of what else the operator will change, which ``allow_other_changes=false``
          refuses, and of tolerations that it may drop when it restarts, which ``allow_loss_at_restart=false``
          refuses.
        - smoke_test_gce playbook - takes ``smoke_keep_external_ip`` and ``smoke_load_balancers``.
        - survey filter - add the kinds ``document``, ``maps`` and ``time``, and take
          every boolean that Ansible takes.
        - update_machines playbook - takes every property of gce_fleet, and ``concurrency``.
          An extra variable with one of the new names, such as ``description`` or
          ``service_account``, changes the VMs. If it is meant for something else,
          list it in ``inplace_ignore_variables``. Facts and host variables with those
          names are not used.
      release_summary: This release looks after the service as well as the object
        that it edits. It restarts VMs without dropping a request, forecasts whether
        a rollout will finish, dedicates node pools, and carries one approval over
        several nights, with reports and undo. Playbooks that were written for 1.0.0
        keep working.
      security_fixes:
        - A Kubernetes ``host`` without credentials of its own no longer gets those
          that ``~/.kube/config`` has for another server. If it is the same cluster,
          set ``context``.
        - A password inside a URL in ``metadata`` is masked in the system log.
        - Control and bidirectional characters in a server's text are escaped in diffs,
          notes, warnings and messages.
        - Neither the plan id, nor the length shown, nor the name of a new instance
          template derives from a value of ``secret_metadata``. A short secret no
          longer blanks parts of the result.
        - The AWX workflow "Update inventory machines" asked for free variables, with
          which an operator could apply more than was approved. It now has a survey.
          Import ``awx/import.json`` again, and move any other launch variables to
          the inventory.
    fragments:
      - 1.1.0.yml
    modules:
      - description: Dedicate Kubernetes Nodes to some workloads, or release them
        name: k8s_node_taints
        namespace: ''
      - description: Move running Kubernetes workloads to other nodes
        name: k8s_placement
        namespace: ''
    objects:
      role:
        - description: Dedicate a Kubernetes node pool to some workloads, or release
            it
          name: dedicated_pool
          namespace: null
    plugins:
      filter:
        - description: Turn the result of a preview or a run into a report for a person
            or a ticket
          name: report
          namespace: null
    release_date: '2027-01-01'
