"""Turns what a criterion leaves open into questions that are quick to answer, and applies the answers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from vtharness.contracts import rules, words
from vtharness.contracts.base import find, rewrite
from vtharness.contracts.concepts import Concept
from vtharness.contracts.protocol import Side
from vtharness.contracts.time import BEFORE, Bound, Duration, Window
from vtharness.knowledge.terminology import Terminology, words_of
from vtharness.reasoners.briefs import CODES_FOR, NO_CODES, USE_THE_WINDOW, USUAL_WINDOW, CriterionReading, Doubt, Noted
from vtharness.reasoners.builtin import atlas_words, history, nearest, records
from vtharness.reasoners.builtin.context import Context, Undecided
from vtharness.reasoners.builtin.criteria import Understood, tidied_item, understood
from vtharness.reasoners.builtin.drafts import ALL
from vtharness.reasoners.builtin.events import HOW_TO_ADD_CODES
from vtharness.reasoners.builtin.examples import example_for
from vtharness.reasoners.builtin.language import UNFITTING, Language, Unread
from vtharness.reasoners.builtin.lexer import VISIT, Word
from vtharness.reasoners.builtin.names import GRADES, names_of
from vtharness.reasoners.builtin.own_event import restated
from vtharness.reasoners.builtin.shorthand import is_assumed
from vtharness.reasoners.builtin.truths import some

WAIVE = "waive"
QUALIFIER, BY_CODES, _OTHER_WINDOW = "qualifier", "the codes alone decide", "choose another window"
_ONSET, _FIRST_RECORD, _ANY_RECORD = "onset", "only the first record counts", "any record counts"
_MOST_TRIED, _MOST_OFFERED = 5, 3
_ARM = "(?:arm|group|cohort|strategy|users)"


def answered(text: str, side: Side, language: Language, context: Context) -> Noted:
    """Raises `Undecided` with the next question."""
    context = replace(context, side=side)
    if side == "inclusion" and (own := restated(text, language, context)):
        return Noted(CriterionReading(rule=own))
    arm, text = _of_one_arm(text, context)
    found = _answered(text, side, language, context)
    notes = (*found.notes, *[atlas_words.OBSERVED_ONLY] * atlas_words.is_observed_only(text))
    assert isinstance(found.proposal, CriterionReading)
    rule = found.proposal.rule
    if arm and not isinstance(rule, rules.Unrecordable):
        # The other arms pass it, whichever side it is on.
        rule = rules.IfThen(condition=arm, then=rule) if side == "inclusion" else some(ALL, [arm, rule])
    return Noted(found.proposal.model_copy(update={"rule": rule}), notes)


def _of_one_arm(text: str, context: Context) -> tuple[rules.InArm | None, str]:
    """The arm that it opens or closes by naming, and the rest."""
    for arm in context.setting.arms:
        names = {arm.name, re.sub(rf"(?i) {_ARM}$", "", arm.name)}
        names |= {one.name for one in arm.events.concepts if not arm.events.concepts[1:]}
        others = {one.name for other in context.setting.arms if other != arm for one in other.events.concepts}
        named = rf"(?:the )?(?:{'|'.join(map(re.escape, sorted(names - others or {arm.name})))}) {_ARM}"
        where = rf"(?:only )?(?:in|for|among) (?:patients in )?{named}(?: only)?"
        opening = rf"^(?:{where}[,:]|{named}(?: only)?:|patients in {named}(?= must ))\s+"
        rest, count = re.subn(rf"(?i){opening}| \((?:{where}|{named} only)\)\.?$", "", text)
        if count == 1:
            return rules.InArm(arm=arm.name), rest
    return None, text


def _answered(text: str, side: Side, language: Language, context: Context) -> Noted:
    try:
        found = understood(text, side, language, context, placeholders=True)
    except Unread as unread:
        return _reworded(text, side, language, context, _by_examples(text, side, language, context) or unread.doubt)
    if names := found.uncoded:
        quoted = " and ".join(f'"{name}"' for name in names)
        said = f"No list of codes is known for {quoted}. {HOW_TO_ADD_CODES}"
        if grades := _grades(found):
            said = f"{grades} grades a condition, which its usual codes do not. {said}"
        sketch = _with_usual_windows(found, context.terminology)[0]
        doubt = Doubt(topic=f"{CODES_FOR} {', '.join(names)}", text=said, sketch=sketch)
        return _reworded(text, side, language, context, doubt)
    return _settled(found, context)


def _by_examples(text: str, side: Side, language: Language, context: Context) -> Doubt | None:
    """A condition or class that is only illustrated lacks its full list, and nothing else if the rest is read."""
    tidy = tidied_item(text, language).whole()
    rest, name = nearest.illustrated(tidy, language)
    try:
        found = understood(rest, side, language, replace(context, answers={}), placeholders=True) if name else None
    except Undecided:
        return None
    if not found or len(concepts := find(found.reading, Concept)) != 1 or concepts[0].domain == "measurement":
        return None
    open_ended = Concept(domain="coded", name=name, codes=(NO_CODES,))
    sketch = rewrite(_with_usual_windows(found, context.terminology)[0], Concept, lambda _: open_ended)
    return Doubt(topic=f"{CODES_FOR} {name}", text=f"{nearest.EXAMPLES} {HOW_TO_ADD_CODES}", sketch=sketch)


def _reworded(text: str, side: Side, language: Language, context: Context, doubt: Doubt) -> Noted:
    """The words cannot be read as they stand, so the nearest that can are offered."""
    answer = context.answers.get(doubt.topic)
    if answer == WAIVE:
        return Noted(CriterionReading(rule=rules.Unrecordable(by_answer=True)))
    tidy = tidied_item(text, language).whole()
    offers = dict(_readable(tidy, side, language, context))
    for rewording, found in offers.items():
        if answer == _option(rewording):
            settled = _settled(found, context)
            return replace(settled, notes=(nearest.change(tidy, rewording), *settled.notes))
    unknown = None if doubt.sketch or doubt.options else nearest.marked(tidy, language)
    lines = [doubt.text if doubt.sketch else (not doubt.options and nearest.why(tidy)) or doubt.text]
    if lines[0].startswith(UNFITTING) and not unknown:
        fresh = replace(context, answers={})
        lines += nearest.how_far(tidy, language, lambda part: understood(part, side, language, fresh, True))
    if unknown:
        lines += [
            f"Not understood, in [[ ]]: {unknown}",
            *[f"To give a condition codes: {HOW_TO_ADD_CODES}"] * (not offers),
        ]
    if not doubt.sketch and (example := example_for(tidy)):
        lines.append(f'A wording of this kind that is read: "{example}".')
    lines += [f'"{rewording}" would mean: {_in_brief(found)}.' for rewording, found in offers.items()]
    options = (*doubt.options, *map(_option, offers), WAIVE)
    raise Undecided(doubt.model_copy(update={"text": "\n".join(lines), "options": options}))


def _option(rewording: str) -> str:
    return f'read it as "{rewording}"'


def _readable(text: str, side: Side, language: Language, context: Context) -> Iterator[tuple[str, Understood]]:
    seen: list[CriterionReading] = []
    # An answer to a later question must not change what was offered in this one.
    fresh = replace(context, answers={})
    for rewording in nearest.rewordings(text, language)[:_MOST_TRIED]:
        try:
            found = understood(rewording, side, language, fresh, placeholders=False)
        except Undecided:
            continue
        if found.reading not in seen and len(seen) < _MOST_OFFERED and not find(found.reading, rules.Unrecordable):
            seen.append(found.reading)
            yield rewording, understood(rewording, side, language, context, False) if context.answers else found


def _in_brief(found: Understood) -> str:
    return words.rule(rewrite(found.reading.rule, Concept, lambda one: one.model_copy(update={"codes": ()})))


def _settled(found: Understood, context: Context) -> Noted:
    rule, usual = _with_usual_windows(found, context.terminology)
    notes = [f'"{word.text}" is read as time zero.' for word in found.words if (word.type, word.value) == VISIT]
    notes += [f'"{word.text}" is counted from the landmark\'s event.' for word in found.words if is_assumed(word)]
    if context.answers.get(USUAL_WINDOW) == _OTHER_WINDOW:
        rule, usual = found.reading.rule, []
    rule, offer = history.completed(rule, found.listed, context)
    doubts = [offer or found.undirected]
    notes += history.left_out(rule, found.listed, context.terminology)
    notes += records.notes(found.reading.rule, found.words)
    if dated := records.first_diagnoses(found, context.terminology):
        if _ONSET not in context.answers:
            text = f'"{dated[0].concepts[0].name}" is coded again and again, also long after it was first diagnosed.'
            doubts.append(Doubt(topic=_ONSET, text=text, options=(_FIRST_RECORD, _ANY_RECORD)))
        elif context.answers[_ONSET] == _FIRST_RECORD:
            notes.remove(records.ANY_RECORD)
    if usual and USUAL_WINDOW not in context.answers:
        options = (USE_THE_WINDOW, _OTHER_WINDOW)
        doubts.append(Doubt(topic=USUAL_WINDOW, text=" ".join(usual), options=options, default=USE_THE_WINDOW))
    if grades := _grades(found):
        if any(find(rule, kind) for kind in (rules.Results, rules.Summary, rules.Change)) and not find(
            rule, rules.Exists
        ):
            notes.append(f"{grades} is taken to mean what the criterion tests, and no more.")
        elif QUALIFIER in context.answers:
            notes.append(f"{grades} is not tested: the codes alone decide.")
        else:
            text = f"No record grades a condition, so {grades} holds only as far as the codes say it."
            doubts.append(Doubt(topic=QUALIFIER, text=text, options=(BY_CODES,), default=BY_CODES))
    if doubt := next(filter(None, doubts), None):
        raise Undecided(doubt.model_copy(update={"sketch": rule}))
    if context.answers.get(_ONSET) == _FIRST_RECORD:
        rule = records.with_none_earlier(rule, dated)
    return Noted(found.reading.model_copy(update={"rule": rule}), tuple(dict.fromkeys((*notes, *usual))))


def _grades(found: Understood) -> str:
    """A known name, such as severe sepsis, has its grade in its codes."""
    said = [one for word in found.words if word.type == "WORD" and not word.value for one in words_of(word.text)]
    return " and ".join(f'"{word}"' for word in dict.fromkeys(said) if word in GRADES)


def _with_usual_windows(found: Understood, terms: Terminology) -> tuple[rules.Rule, list[str]]:
    """A lasting condition with no word of time takes the terminology's look-back. Also says which did."""
    said: list[str] = []
    is_now = _speaks_of_now(found.words)

    def usual(concept: Concept) -> Window | None:
        name = names_of(terms).listed(concept.name) if concept.codes else None
        days = terms.conditions[name].look_back if name else None
        days = "ever" if days and any(word.type == "ANYTIME" for word in found.words) else days
        # A state that passes, such as pregnancy, has a look-back that stands for "now".
        if not days or (days == "ever" and is_now):
            return None
        when = "at any time" if days == "ever" else f"in the {days} days"
        said.append(f'It does not say when "{concept.name}" counts. The skills\' default is {when} before time zero.')
        if days == "ever":
            return BEFORE
        return Window(start=Bound(offset=Duration(amount=-days, unit="days"), inclusive=True), end=BEFORE.end)

    def dated(exists: rules.Exists) -> rules.Truth:
        if exists.events.window:
            return exists
        groups: dict[Window | None, list[Concept]] = {}
        for concept in exists.events.concepts:
            groups.setdefault(usual(concept), []).append(concept)
        parts = [exists.events.model_copy(update={"concepts": tuple(own), "window": at}) for at, own in groups.items()]
        return some(1, [rules.Exists(events=events) for events in parts])

    if any(word.text.lower() in ("recent", "active") for word in found.words):
        return found.reading.rule, []
    return rewrite(found.reading.rule, rules.Exists, dated), list(dict.fromkeys(said))


def _speaks_of_now(said: Sequence[Word]) -> bool:
    """Beside "current" or "at baseline", the protocol does not mean any time before."""
    return any(
        word.value in ("current", "still")
        or (word.type == "ZERO" and not (earlier and earlier.type in ("BEFORE", "PRECEDING", "ON_OR_BEFORE", "OF")))
        for earlier, word in zip((None, *said), said, strict=False)
    )
