"""Kinds, names, selectors and sources as users write them."""

import re

import pytest
from ansible_collections.inplace.infra.plugins.module_utils._core.errors import InplaceError
from ansible_collections.inplace.infra.plugins.module_utils._k8s.api.selectors import Selector, selects
from ansible_collections.inplace.infra.plugins.module_utils._k8s.placement.parse import parse_placement_request
from ansible_collections.inplace.infra.plugins.module_utils._k8s.workloads.parse import each_entry, parse_workload_query

WEB = {"namespace": "shop", "name": ["web"]}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"name": ["web"]}, "either namespace or all_namespaces"),
        (WEB | {"all_namespaces": True}, "either namespace or all_namespaces"),
        (WEB | {"namespace": " "}, "namespace is blank"),
        ({"namespace": "shop"}, "Give name or label_selectors"),
        (WEB | {"label_selectors": ["a"]}, "not both"),
        (WEB | {"name": []}, "name is empty"),
        (WEB | {"name": ["web", ""]}, "name is blank"),
        (WEB | {"name": ["../secrets/web"]}, "not a Kubernetes name"),
        (WEB | {"kind": []}, "kind is empty"),
        (WEB | {"kind": ["RS"]}, "Edit the Deployment or the Rollout that owns it"),
        (WEB | {"kind": ["rollouts.rollouts.kruise.io"]}, "not supported"),
        (WEB | {"all_workloads": True}, "cannot go with name"),
        ({"namespace": "shop", "all_workloads": False}, "Give name or label_selectors"),
        ({"namespace": "shop", "exclude": ["web"]}, "Give name or label_selectors"),
        ({"namespace": "shop", "with_tolerations": []}, "with_tolerations is empty"),
        ({"namespace": "shop", "with_tolerations": [""]}, "has no key"),
        (WEB | {"exclude": ["shop/"]}, "exclude is blank"),
        (WEB | {"exclude": ["shop/deploy/web"]}, "not a Kubernetes name"),
        (WEB | {"exclude": ["kube-*"]}, "not a Kubernetes name"),
        (WEB | {"kind": ["jobs"]}, "Edit its CronJob"),
        (WEB | {"kind": ["Pod"]}, "that makes it"),
        (WEB | {"kind": ["Prometheus"]}, "name the resource in source"),
        (WEB | {"kind": ["Deploymnet"]}, "supported. Did you mean Deployment?"),
        (WEB | {"kind": ["deamonset"]}, "supported. Did you mean DaemonSet?"),
        (WEB | {"kind": ["StatefullSet"]}, "supported. Did you mean StatefulSet?"),
        (WEB | {"kind": ["DeploymentConfig"]}, "edit its own manifest"),
        (WEB | {"kind": ["daemonsets.apps.kruise.io"]}, "edit its own manifest"),
        (WEB | {"kind": ["statefulset.apps.kruise.io"]}, "not supported"),
        ({"namespace": "shop", "label_selectors": []}, "never read as 'all'"),
        ({"namespace": "shop", "label_selectors": ["a=b", " "]}, "never read as 'all'"),
        ({"namespace": "shop", "label_selectors": ["app: web"]}, "not a label selector"),
        ({"namespace": "shop", "label_selectors": ["a=b&limit=1"]}, "not a label selector"),
    ],
)
def test_refused_selections(options, cause):
    with pytest.raises(InplaceError, match=re.escape(cause)):
        parse_workload_query(options)


def test_an_entry_overrides_both_options_of_a_pair():
    entries = [{"all_namespaces": True, "label_selectors": ["a"]}, {"all_namespaces": False, "name": None}]
    everywhere, shared = map(parse_workload_query, each_entry(WEB | {"workloads": entries}))
    assert (everywhere.namespace, everywhere.names, str(everywhere.selector)) == (None, (), "a")
    assert shared == parse_workload_query(WEB)
    with pytest.raises(InplaceError, match="workloads is empty"):
        each_entry(WEB | {"workloads": []})


@pytest.mark.parametrize(
    "fault",
    [{"api_version": "v1/../x"}, {"path": []}, {"path": ["spec.sets[0].x"]}, {"fallback_path": ""}, {"timeout": -1}],
)
def test_refused_sources(fault):
    source = {"api_version": "example.com/v1", "kind": "A", "path": [".spec.x"], "timeout": 1, "optional": False}
    options = {
        "state": " Exact",
        "tolerations": [],
        "wait_timeout": 1,
        "wait": True,
        "rollback": True,
        "allow_unschedulable": False,
    }
    assert [place.root for place in parse_placement_request(options | {"source": source}).source.places] == [
        ("spec", "x")
    ]
    with pytest.raises(InplaceError, match="source"):
        parse_placement_request(options | {"source": source | fault})


@pytest.mark.parametrize(
    ("text", "matches"),
    [
        ("app = web", True),
        ("app==db", False),
        ("app!=db,tier!=x", True),
        ("app in (db, web),size", True),
        (["app notin (db", "web)"], False),
        ("!tier", True),
        ("!app", False),
        ("size>9", True),
        ("size<9", False),
        ("app>1", False),
        ("tier=", False),
    ],
)
def test_selector_text(text, matches):
    selector = Selector.parse(text)
    assert selector.matches({"app": "web", "size": "10"}) is matches
    assert Selector.parse(str(selector)) == selector


def test_selector_objects():
    both = {"matchLabels": {"app": "web"}, "matchExpressions": [{"key": "tier", "operator": "DoesNotExist"}]}
    assert [selects(each, {"app": "web"}) for each in (both, {}, None)] == [True, True, False]
    assert not selects(both, {"app": "web", "tier": "x"})
