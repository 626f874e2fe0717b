"""A record of a diagnosis is neither its onset nor a new episode. Says so, where the words may mean those."""

from collections.abc import Sequence

from vtharness.contracts import rules
from vtharness.contracts.base import find, rewrite
from vtharness.contracts.time import Window
from vtharness.knowledge.terminology import Terminology
from vtharness.reasoners.builtin.criteria import Understood
from vtharness.reasoners.builtin.drafts import ALL
from vtharness.reasoners.builtin.lexer import Word
from vtharness.reasoners.builtin.truths import some

ANY_RECORD = "Any record in the window counts, also of a condition that was first diagnosed earlier."
_CODINGS = "It counts records of the diagnosis, not episodes: one episode may be coded many times."


def notes(rule: rules.Rule, words: Sequence[Word]) -> list[str]:
    is_counted = any(_of_a_diagnosis(count.events) for count in find(rule, rules.Count))
    return [ANY_RECORD] * bool(_diagnosed_lately(rule, words)) + [_CODINGS] * is_counted


def _of_a_diagnosis(events: rules.Events) -> bool:
    return any(one.domain in ("diagnosis", "coded") for one in events.concepts)


def _diagnosed_lately(rule: rules.Rule, words: Sequence[Word]) -> list[rules.Events]:
    is_said = any(word.value == "diagnosis" and "code" not in word.text.lower() for word in words)
    found = [one.events for one in find(rule, rules.Exists)] if is_said else []
    found = [events for events in found if not (events.first_ever or events.after_gap)]
    return [events for events in found if _of_a_diagnosis(events) and events.window and events.window.start]


def first_diagnoses(found: Understood, terms: Terminology) -> list[rules.Events]:
    """Those of a lasting condition that is given by name alone, and is said to be diagnosed in a window."""
    if not any(word.text.lower().endswith("diagnosed") for word in found.words):
        return []
    lasting = {one for one in found.listed if terms.conditions[one.name].look_back == "ever"}
    return [events for events in _diagnosed_lately(found.reading.rule, found.words) if lasting & set(events.concepts)]


def with_none_earlier(rule: rules.Rule, dated: Sequence[rules.Events]) -> rules.Rule:
    def first(exists: rules.Exists) -> rules.Truth:
        start = exists.events.window and exists.events.window.start
        if exists.events not in dated or not start:
            return exists
        earlier = Window(end=start.model_copy(update={"inclusive": not start.inclusive}))
        return some(
            ALL, [exists, rules.Not(rule=rules.Exists(events=exists.events.model_copy(update={"window": earlier})))]
        )

    return rewrite(rule, rules.Exists, first)
