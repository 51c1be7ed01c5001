# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Rewrites a module's messages so that they name a playbook's or a role's variables in place of its options."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

# The user's own text, which messages quote, or else a word that is no part of a path, a flag or a host's name.
TOKEN = re.compile(r"""(?<!\w)(?:'[^'\n]*'|"[^"\n]*")(?!\w)|(?<![\w./=-])[a-z][a-z0-9_]*(?![\w/=-]|\.\w)""")
# An option such as `filter` or `drain` is also an English word. It is the option only where a message uses it so:
# in a list after an imperative, before a value, or as the subject of a sentence, with no article.
AFTER_AN_IMPERATIVE = re.compile(
    r"(?:\b(?:[Gg]ive|[Ss]et|[Cc]heck|either|one of|arguments:) (?:\w+(?:,| or| and) )*|`)$"
)
AFTER_AN_ARTICLE = re.compile(r"(?:\b(?:[Tt]he|[Aa]n?|[Ii]ts|[Tt]his|[Nn]o)|'s) $")
AT_THE_START = re.compile(r"(?:^|[.:;] |\n)$")
BEFORE_A_VALUE = re.compile(r": (?:true|false|present|absent|exact)\b| is (?:true|false)\b")
BEFORE_A_VERB = re.compile(r" (?:must|is|was|has|names|needs|cannot)\b")
CONTEXT = 100


def renamed(text: str, variables: Mapping[str, str]) -> str:
    """`variables` gives the variable for each option."""

    def replacement(match: re.Match[str]) -> str:
        word, start, end = match[0], match.start(), match.end()
        before, after = text[max(0, start - CONTEXT) : start], text[end : end + CONTEXT]
        return variables[word] if word in variables and ("_" in word or _is_option(before, after)) else word

    return TOKEN.sub(replacement, text)


def _is_option(before: str, after: str) -> bool:
    if AFTER_AN_IMPERATIVE.search(before):
        return True
    if BEFORE_A_VALUE.match(after):
        return not AFTER_AN_ARTICLE.search(before)
    return bool(AT_THE_START.search(before) and BEFORE_A_VERB.match(after))


def rename_in_result(result: dict[str, Any], variables: Mapping[str, str]) -> None:
    """Rewrite the message, the warnings, and each target's reason and notes. Names and values stay as they are."""
    for holder in (result, result.get("run", {})):
        if holder.get("warnings"):
            holder["warnings"] = [renamed(text, variables) for text in holder["warnings"]]
    if "msg" in result and (message := renamed(str(result["msg"]), variables)) != result["msg"]:
        result["msg"] = message
        result.pop("exception", None)  # From ansible-core 2.19 this holds the message too, and is what gets printed.
    targets = result.get("targets", [])
    texts = {text for target in targets for text in (target.get("reason", ""), *target.get("notes", ()))}
    rewritten = {text: new for text in texts if (new := renamed(text, variables)) != text}
    for target in targets:
        target["notes"] = [rewritten.get(note, note) for note in target.get("notes", ())]
        if target.get("reason") in rewritten:
            target["reason"] = rewritten[target["reason"]]
    if "prepared" in result.get("diff", {}):
        for old, new in rewritten.items():
            result["diff"]["prepared"] = result["diff"]["prepared"].replace(old, new)
