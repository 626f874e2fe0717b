"""New words for a passage of several sentences replace one of them. The others come back as passages to place."""

import re
from collections.abc import Sequence

from vtharness.contracts.outline import LEFT_OVER, NOTE, Entry, Script
from vtharness.contracts.regex import Regex
from vtharness.documents.blocks import read_item, sentences
from vtharness.reasoners.builtin.routing import defines_zero_outright
from vtharness.roles import script as scripts

_IDLE = frozenset(
    "a an the of to in on at for by and or is are was were be will with who that this their it as patient".split()
)
_BINDS = Regex(r"(?i)\b(?:must|ha(?:ve|s|d) to|requir|exclu[sd]|(?:in)?eligib|only\b|no\b|not\b)")


def with_leftovers(before: Script, after: Script, unread: str = "") -> Script:
    """`unread` quotes the sentences that a question was about, which new words for time zero would otherwise keep."""
    earlier = {one.id: one for one in before.entries if not one.removed}
    changed = [one for one in after.entries if one not in before.entries]
    new = [one.words for one in changed if not one.removed]
    for entry in changed:
        was = earlier.get(entry.id)
        if not was or was.given or not new:
            continue
        if entry.reworded is None and not entry.removed:
            after = without(after, [one for one in waiting(after) if one.written in entry.written])
            continue
        lost = _lost(was, entry, new)
        notes = (line.removeprefix(NOTE) for line in entry.words.split("\n") if line.startswith(NOTE))
        lost += [one for one in notes if entry.part == "time_zero" and one in unread and one in entry.written]
        for sentence in lost:
            after = scripts.left_over(after, sentence)
    return after


def waiting(script: Script) -> list[Entry]:
    return [one for one in script.entries if one.doubt == LEFT_OVER and not one.removed]


def without(script: Script, entries: Sequence[Entry]) -> Script:
    for entry in entries:
        script = scripts.revised(script, entry.id, remove=True)
    return script


def restates(new: str, old: str) -> bool:
    """Whether they are mostly the same words."""
    shared = _stems(new) & _stems(old)
    return len(shared) > 2 and 2 * len(shared) > len(_stems(old))


def is_said_in(sentence: str, passages: Sequence[str]) -> bool:
    return any(_stems(sentence) <= _stems(one) for one in passages)


def _lost(was: Entry, now: Entry, new: Sequence[str]) -> list[str]:
    written = " ".join((was.written or was.refiled_from or "").split())
    old = [one for one in _sentences(was) if " ".join(one.split()) in written]
    if len(_sentences(was)) < 2 or not old:
        return []
    own = new if now.removed else [" ".join(_sentences(now))]
    defining = [one for one in _sentences(was) if was.part == "time_zero" and defines_zero_outright(one)]
    replaced = set()
    for words in own:
        nearest = max(
            defining or _sentences(was), key=lambda one: len(_stems(one) & _stems(words)) / (len(_stems(one)) + 3)
        )
        # A rule that merely shares a word with the new time zero is not what that replaces.
        if was.part != "time_zero" or restates(words, nearest) or not _BINDS.search(nearest):
            replaced.add(nearest)
    return [one for one in old if one not in replaced and not is_said_in(one, new)]


def _sentences(entry: Entry) -> list[str]:
    """Sub-items are parts of their passage, and notes on time zero outlast its rewording."""
    if entry.part != "time_zero":
        return sentences(read_item(entry.words).text)
    return [one for line in entry.words.split("\n") if not line.startswith(NOTE) for one in sentences(line)]


def _stems(text: str) -> set[str]:
    words = re.findall(r"[^\W\d]+|\d+(?:\.\d+)?|[<>≤≥]", text.casefold())
    return {word.removesuffix("s")[:6] for word in words if word not in _IDLE and word.removesuffix("s") not in _IDLE}
