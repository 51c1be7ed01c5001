# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the preview says of KubeArmor's operator and its chart. No I/O."""

from __future__ import annotations

from collections.abc import Iterator

from ..._core.findings import Finding, note, refusal, warning
from ..._core.text import listing
from ..workloads.owners import Owner
from .fields import NODE_SELECTOR, TOLERATIONS, Place
from .kubearmor import AGENT, CONTROLLER, Flags, KubeArmorOperator, Rewrite, component_of
from .source import Source
from .work import PlacementWork

_SECURITYFS = "kubearmor.io/securityfs"
_AGENTS_OWN_ORDER = ("lsm", "bpf,apparmor,selinux")
_TLS_SECRETS = ("kubearmor-ca", "kubearmor-client-certs", "kubearmor-relay-server-certs")
_FLAGS_WITHOUT_SECRETS = {"annotateExisting", "lsm", "tlsEnabled", "useOCIHooks"}


def kubearmor_findings(work: PlacementWork) -> Iterator[Finding]:
    source = work.source
    if not (source and (operator := source.operator)):
        return
    if work.source_writes:
        for text in _other_changes(work, operator):
            yield _needing_consent(text, "allow_other_changes", is_given=source.query.allow_other_changes)
        yield from map(note, _harmless_changes(work, source, operator))
        yield from _on_node_selector(work, operator)
    yield from map(warning, _on_certificates(work, operator))
    if work.edited.tolerations:
        yield from map(warning, _threats_during_the_run(work, operator))
        if _may_be_lost_at_restart(work, source, operator):
            text = (
                f"Its operator may drop the tolerations whenever it restarts, whatever {operator.config} says, "
                "and they are then gone until a task sets them again."
            )
            yield _needing_consent(text, "allow_loss_at_restart", is_given=source.query.allow_loss_at_restart)


def foreseen_fields(work: PlacementWork) -> set[str]:
    """The fields of the pod template whose change the preview has announced."""
    if not (work.source and (operator := work.source.operator) and work.source_writes):
        return set()
    foreseen = {"args": True, "imagePullSecrets": _pull_secret_changes(work, operator)}
    for each in operator.rewrites(work.workload):
        fields = {"image": each.image, "imagePullPolicy": each.pull_policy, "env": each.variables}
        foreseen |= {name: True for name, value in fields.items() if value}
    return {name for name, is_foreseen in foreseen.items() if is_foreseen}


def changes_template(work: PlacementWork) -> bool:
    """Whether the write to the source makes the operator replace the pods, even if their placement stays."""
    if not (work.source and (operator := work.source.operator) and work.source_writes):
        return False
    return component_of(work.workload) is AGENT or any(_other_changes(work, operator))


def note_on_chart(work: PlacementWork, owner: Owner) -> str | None:
    """In place of the advice to put the change into the values of the chart that has no operator."""
    if work.source or not (owner.name.startswith("Helm") and component_of(work.workload)):
        return None
    written = {write.place.field for write in work.workload_writes if write.after}
    advice = []
    if TOLERATIONS in written:
        advice.append(
            "Leave the tolerations out of its values: KubeArmor's chart, as of 1.7.4, indents them wrongly, which "
            "breaks helm upgrade. While the values have none, an upgrade keeps them."
        )
    if NODE_SELECTOR in written:
        advice.append("Its chart has no value for a node selector, so run the task again after each helm upgrade.")
    return " ".join([f"It is managed by {owner.name}.", *advice]) if advice else None


def _needing_consent(danger: str, option: str, *, is_given: bool) -> Finding:
    return warning(danger) if is_given else refusal(f"{danger} To accept that, set {option}: true.")


def _other_changes(work: PlacementWork, operator: KubeArmorOperator) -> Iterator[str]:
    for each in operator.rewrites(work.workload):
        where = f"spec.{each.component.section}"
        if lost := {name: value for name, value in each.lost_flags.items() if (name, value) != _AGENTS_OWN_ORDER}:
            yield f"Its operator will drop {_spelled(lost)} for good. To prevent it, first add that to {where}.args."
        if each.interrupted_flags:
            yield (
                f"Its operator will drop {_spelled(each.interrupted_flags)} until its loop comes round, some 10 s "
                f"later, so the pods are replaced twice. To prevent it, first add that to {where}.args."
            )
        if settings := listing(_settings(each)):
            yield f"Its operator will also set {settings}, as {where} or its defaults have it."
    if secrets := _pull_secret_changes(work, operator):
        yield f"Its operator will also {secrets}. To keep one, first list it in spec.globalImagePullSecrets."
    if added := listing(_labels_to_come(work, operator)):
        yield f"Its operator will also add {added} to the node selector, as {operator.config} has it."


def _settings(rewrite: Rewrite) -> Iterator[str]:
    if rewrite.image:
        yield f"the image {rewrite.image}"
    if rewrite.pull_policy:
        yield f"the pull policy {rewrite.pull_policy}"
    yield from (f"the argument -{name}" for name in rewrite.new_flags)
    yield from (f"the variable {name}" for name in sorted(rewrite.variables))


def _pull_secret_changes(work: PlacementWork, operator: KubeArmorOperator) -> str:
    live = {each.get("name", "") for each in work.workload.pod_spec.get("imagePullSecrets") or ()}
    after = operator.pull_secrets(work.workload)
    steps = (("drop", live - after), ("add", after - live))
    return listing(f"{verb} the pull secret {name}" for verb, names in steps for name in sorted(names))


def _labels_to_come(work: PlacementWork, operator: KubeArmorOperator) -> list[str]:
    section = operator.rewrites(work.workload)[0].component.section
    listed = {**(operator.setting("globalNodeSelector") or {}), **(operator.setting(section, "nodeSelector") or {})}
    named, live = work.request.edit.node_selector.wanted, work.workload.pod_spec.get("nodeSelector") or {}
    return [f"{key}={value}" for key, value in listed.items() if key not in named and live.get(key) != value]


def _harmless_changes(work: PlacementWork, source: Source, operator: KubeArmorOperator) -> Iterator[str]:
    main = operator.rewrites(work.workload)[0]
    if _AGENTS_OWN_ORDER in main.lost_flags.items():
        yield f"Its operator will drop {_spelled(dict([_AGENTS_OWN_ORDER]))}, which is what the agent does anyway."
    if main.component is AGENT and len(source.places_of(TOLERATIONS)) > 1 and work.tolerations_from_source:
        yield "Its operator joins the two lists, so each toleration will be on the pods twice. That does no harm."
    if len({write.place.field for write in work.source_writes}) > 1:
        yield "Its operator carries the tolerations over first, and the node selector up to 5 s later."


def _on_node_selector(work: PlacementWork, operator: KubeArmorOperator) -> Iterator[Finding]:
    main = operator.rewrites(work.workload)[0]
    for write in (each for each in work.source_writes if each.place.field == NODE_SELECTOR):
        if main.interrupted_flags:
            yield refusal(
                f"Once a key leaves {write.place.name}, as in a rollback, its operator drops and restores "
                f"{_spelled(main.interrupted_flags)} without end, and replaces the pods each time. "
                f"First add that to spec.{main.component.section}.args."
            )
        removed = (change.key for change in write.changes if change.after is None)
        if inherited := listing(key for key in removed if key in (operator.setting("globalNodeSelector") or {})):
            yield refusal(f"spec.globalNodeSelector has {inherited} too, which would then apply. Change that first.")
        if main.component is CONTROLLER and not work.workload.pod_spec.get("nodeSelector"):
            yield note("Its operator adds nothing to an empty node selector, so that is set directly after a wait.")


def _on_certificates(work: PlacementWork, operator: KubeArmorOperator) -> Iterator[str]:
    """Its loop sets TLS up afresh if the agents or the relay lack the flag, or are short of a pod."""
    main = operator.rewrites(work.workload)[0]
    if operator.setting("tls", "enable") and main.component is not CONTROLLER:
        is_certain = work.source_writes and main.interrupted_flags
        when = "Its operator will" if is_certain else "If its loop comes round during the rollout, its operator may"
        yield (
            f"{when} make a new certificate authority, and replace the Secrets {listing(_TLS_SECRETS)}. "
            "A client that keeps a copy of them then needs the new ones."
        )


def _threats_during_the_run(work: PlacementWork, operator: KubeArmorOperator) -> Iterator[str]:
    if not operator.resets_tolerations(work.workload):
        return
    who = "Its operator" if operator.version else "From release 1.7.2, its operator"
    selector = _selector_afterwards(work)
    if selector and _SECURITYFS not in selector:
        yield (
            f"{who} keeps resetting the tolerations of a controller that has a node selector, unless some node has "
            f"the label {_SECURITYFS}=yes. If that takes any away, the run fails and puts the change back."
        )
    if _writes_tolerations(work) and work.source_writes and operator.rewrites(work.workload)[0].interrupted_flags:
        yield f"{who} will put its old tolerations back once, and the run then sets them on the workload."


def _may_be_lost_at_restart(work: PlacementWork, source: Source, operator: KubeArmorOperator) -> bool:
    """Whether the operator, as it starts, may write the workload without the tolerations that the task leaves."""
    if not work.writes:
        return False
    rewrites = operator.rewrites(work.workload)
    if operator.resets_tolerations(work.workload) and (_selector_afterwards(work) or rewrites[0].interrupted_flags):
        return True
    writes_early = [operator.reads_tolerations_late(each.component) for each in rewrites]
    # One section that is read in time saves them. If the definition has no place for them, any write loses them.
    return all(writes_early) if source.places_of(TOLERATIONS) else any(writes_early)


def _writes_tolerations(work: PlacementWork) -> bool:
    return any(write.place.field == TOLERATIONS for write in work.writes)


def _selector_afterwards(work: PlacementWork) -> dict[str, str]:
    return dict(Place.on(work.edited, NODE_SELECTOR).read(work.edited))


def _spelled(flags: Flags) -> str:
    return listing(f"-{name}={value if name in _FLAGS_WITHOUT_SECRETS else '...'}" for name, value in flags.items())
