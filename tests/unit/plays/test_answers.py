import pytest
from ansible_collections.inplace.infra.plugins.plugin_utils._answers import convert
from hypothesis import given
from hypothesis import strategies as st

SPOT = {"key": "example.com/spot", "operator": "Exists", "effect": "NoExecute"}


@pytest.mark.parametrize(
    ("kind", "answer", "value"),
    [
        ("text", "\ufeff e2-medium\u00a0\r\n", "e2-medium"),
        ("text", 25, "25"),
        ("text", "{{ 7 * 7 }}", "{{ 7 * 7 }}"),
        ("bool", " False ", False),
        ("bool", "no", False),
        ("bool", 0, False),
        ("bool", "TRUE\r\n", True),
        ("bool", True, True),
        ("bool", "On", True),
        ("bool", "1", True),
        ("bool", "OFF", False),
        ("bool", "y", True),
        ("int", " 010 ", 10),
        ("int", 0, 0),
        ("int", 3.0, 3),
        ("list", "a, b\r\nc,\rd\n\n", ["a", "b", "c", "d"]),
        ("list", 7, ["7"]),
        ("list", '["a", "b"]', ["a", "b"]),
        ("list", "  - a\r\n  - name: b\r\n    zone:\r\n", ["a", {"name": "b", "zone": None}]),
        ("list", [" a,b ", {"name": "c"}], [" a,b ", {"name": "c"}]),
        ("list", [], []),
        ("list", "[]", []),
        ("lines", "tier in (a, b),app=x \r\n!old", ["tier in (a, b),app=x", "!old"]),
        ("dict", " env = prod,team=\r\nurl=a?b=c ", {"env": "prod", "team": "", "url": "a?b=c"}),
        ("dict", 'motd="hello world", a=1, a=1', {"motd": "hello world", "a": "1"}),
        ("dict", "a: on\r\nb: 1.10\r\nc: null\r\nd: 'null'", {"a": "on", "b": "1.10", "c": None, "d": "null"}),
        ("dict", '{"list": "a,b"}', {"list": "a,b"}),
        ("dict", {"a": None, "b": 1}, {"a": None, "b": 1}),
        ("dict", "{}", {}),
        ("maps", "device_name=data, size_gb=200", [{"device_name": "data", "size_gb": "200"}]),
        ("maps", "- name: nic0\n- name: nic1", [{"name": "nic0"}, {"name": "nic1"}]),
        ("maps", {"name": "nic0"}, [{"name": "nic0"}]),
        ("maps", "[]", []),
        ("tolerations", "dedicated=infra:NoSchedule\r\n spot, gpu", ["dedicated=infra:NoSchedule", "spot", "gpu"]),
        ("tolerations", "spot: NoExecute", ["spot: NoExecute"]),
        ("tolerations", "effect: NoExecute\nkey: example.com/spot\noperator: Exists", [SPOT]),
        ("tolerations", "[{operator: Exists}]", [{"operator": "Exists"}]),
        ("tolerations", ["gpu", SPOT], ["gpu", SPOT]),
        ("tolerations", SPOT, [SPOT]),
    ],
)
def test_an_answer_is_read_as_it_was_meant(kind, answer, value):
    converted = convert(answer, kind)
    assert (converted, type(converted)) == (value, type(value))


@pytest.mark.parametrize("kind", ["text", "bool", "int", "list", "lines", "dict", "maps", "tolerations"])
@pytest.mark.parametrize("answer", [None, "", " \t\r\n", "\ufeff"])
def test_a_blank_is_no_answer(kind, answer):
    assert convert(answer, kind) is None


@pytest.mark.parametrize("kind", ["list", "dict", "maps", "tolerations"])
def test_separators_alone_are_no_answer_rather_than_an_order_to_purge(kind):
    assert convert(" , \r\n,", kind) is None


@pytest.mark.parametrize(
    ("kind", "answer", "cause"),
    [
        ("bool", "nope", "true or false"),
        ("bool", ["false"], "true or false"),
        ("int", "1,000", "whole number"),
        ("int", True, "whole number"),
        ("text", False, "put it in quotes"),
        ("text", 1.10, "put it in quotes"),
        ("text", ["tasks/before.yml"], "one value is expected, not a list"),
        ("list", "web-1 web-2", "'web-1 web-2' could be one name or several"),
        ("list", "web-1;web-2", "one name or several"),
        ("list", "[a, b", "YAML or JSON"),
        ("list", "[&a [x], *a]", "aliases"),
        ("list", {"a": 1}, "not a map"),
        ("dict", "env=prod,eu", "item 2 is not one key=value pair"),
        ("dict", "env=prod team=shop", "not one key=value pair"),
        ("dict", "env=prod,env=dev", "'env' is given twice"),
        ("dict", "{env: prod, env: dev}", "'env' is given twice"),
        ("dict", "=prod", "key is missing"),
        ("dict", "{{ lookup('pipe', 'id') }}", "is neither"),
        ("dict", "{{ other }}", "is not text"),
        ("maps", "[a, b]", "a list of maps"),
        ("tolerations", "key=dedicated, value=infra", "a taint or a toleration's field"),
    ],
)
def test_an_unclear_answer_is_refused_with_its_cause(kind, answer, cause):
    with pytest.raises(ValueError, match=cause):
        convert(answer, kind)


names = st.from_regex(r"[a-z][a-z0-9-]{0,8}", fullmatch=True)
padding = st.sampled_from(["", " ", "\t", "\u00a0"])
separators = st.sampled_from([",", "\n", "\r\n", ",\r\n", "\n\n"])


@given(st.dictionaries(names, names, min_size=1), padding, separators)
def test_typing_habits_do_not_change_the_result(pairs, space, separator):
    assert convert("".join(f"{space}{key}{space}{separator}" for key in pairs), "list") == list(pairs)
    assert convert(separator.join(f"{space}{k}{space}={space}{v}" for k, v in pairs.items()), "dict") == pairs


@given(st.text())
def test_only_a_clear_yes_grants_consent(answer):
    try:
        granted = convert(answer, "bool")
    except ValueError:
        granted = False
    assert not granted or answer.strip("\ufeff\u200b").strip().lower() in ("true", "t", "yes", "y", "on", "1")
