# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to this collection."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  expect_plan:
    description:
      - Apply only what an earlier run in check mode showed. Give the C(approval) that it returned, to allow all of its
        changes or any part of them. Separate several approvals with white space.
      - Or give the C(plan_id) that it returned, to allow exactly that plan.
      - If any other change is needed, the task fails before it changes anything.
      - A run with nothing to change always passes. A blank value turns the check off, with a warning.
      - Recovery from an interrupted run goes ahead whatever this says.
    type: str
  skip_refused:
    description:
      - Skip the targets (VMs, workloads or clusters) that fail a check or lack an C(allow_*) option, and change the
        rest. Such a target is called refused.
      - Otherwise one refused target fails the whole task before it changes anything.
    type: bool
    default: false
  deadline:
    description:
      - Start on no more targets (VMs, workloads or clusters) after this time. Those under way are finished, the rest
        are skipped, and the task succeeds.
      - Seconds from the start of the task, a length such as V(90m) or V(1h30m), or a time with an offset such as
        V(2027-01-31T04:00+01:00).
    type: raw
    version_added: 1.1.0
  max_targets:
    description:
      - Change at most this many targets (VMs, workloads or clusters) in this run, for example as a canary. The rest are
        skipped, and the task succeeds.
      - For a managed instance group, this counts its VMs and not the group itself.
    type: int
    version_added: 1.1.0
attributes:
  check_mode:
    description: Makes the same checks as a real run, fails if that would be refused, and needs only read permission.
    support: full
  diff_mode:
    description: Shows a line for each change, whether it needs a restart, and any notes.
    support: full
  idempotent:
    description: Another spelling of the same value is no change, and a second run writes nothing.
    support: full
"""

    INFO = r"""
options: {}
attributes:
  check_mode:
    description: Never writes, in any mode.
    support: full
  diff_mode:
    description: Changes nothing, so there is no diff.
    support: N/A
  idempotent:
    description: Changes nothing.
    support: full
"""

    WINDOW = r"""
options:
  max_unavailable:
    description:
      - How many of the selected VMs may be out of service at once, as a number or as a percentage such as V(10%),
        which is rounded down to at least 1.
      - VMs that a failure left down count as out of service. When Nodes are drained, so do VMs whose Node is not Ready.
    type: raw
    default: 1
  max_failures:
    description:
      - How many VMs may fail or be rolled back. Once more than that have, the VMs under way are finished
        and the rest are skipped.
    type: int
    default: 0
  concurrency:
    description:
      - How many VMs are changed in parallel, for changes that need no restart. At most 1000.
    type: int
    default: 32
"""
