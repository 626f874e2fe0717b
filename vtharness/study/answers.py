"""Turns an analyst's answer into new inputs, and carries answers from one study to another as a file."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

from vtharness.contracts import limits, yaml_text
from vtharness.contracts.errors import InputError
from vtharness.contracts.outline import Entry, Script
from vtharness.contracts.questions import (
    SET_ASIDE,
    Answer,
    AnswerFile,
    Question,
    SavedAnswer,
    SavedRewording,
    question_id,
)
from vtharness.contracts.study import Inputs, State
from vtharness.documents.files import read_text
from vtharness.reasoners.briefs import CODES_FOR, USE_THE_LIST
from vtharness.reasoners.builtin.asking import WAIVE
from vtharness.reasoners.builtin.endpoints import reworded_in_part
from vtharness.reasoners.builtin.lexer import normalised
from vtharness.reasoners.builtin.uncoded import only_codes, with_answered_codes
from vtharness.roles import binder
from vtharness.roles import script as scripts
from vtharness.roles.giving_up import GIVEN_UP, READ_IT, giving_up
from vtharness.roles.interpret import AS_IT_WAS, FULLER_TEXT, OTHER_PLACES, SERIES_OPTIONS, STRAY_OPTIONS
from vtharness.study import carrying, folding, leftovers, rewording
from vtharness.study.rewording import Said

_GIVES_UP = (SET_ASIDE, WAIVE, "set aside", "waive it")


def _all(asked: Sequence[Question]) -> list[Question]:
    return [each for one in asked for each in (one, *one.covers)]


def find_question(state: State, identity: str) -> Question:
    """An open question, or one that was answered before. The subject's name will do when it has only one open."""
    covered = [each for one in state.questions for each in one.covers]
    for asked in (state.questions, covered, [answer.question for answer in state.answered]):
        found = [one for one in asked if identity.casefold() in (one.id, one.about.casefold())]
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(f"{identity} has several questions. Name one: {', '.join(one.id for one in found)}.")
    raise InputError(f'The study has no question "{identity}". `vtharness questions` lists them.')


def option_of(question: Question, text: str) -> str | None:
    """By its words, its number, or "default"."""
    said = " ".join(text.split()).casefold().rstrip(".")
    by_number = {str(place): option for place, option in enumerate(question.options, start=1)}
    return {**by_number, "default": question.default, **{option.casefold(): option for option in question.options}}.get(
        said
    )


def is_wording(text: str) -> bool:
    """A bare number or "default" was meant as an option, and must not replace the protocol's words."""
    return bool(re.search(r"[^\W\d]", text)) and text.strip().casefold() not in ("default", "yes", "no")


def with_answers(inputs: Inputs, given: Sequence[tuple[Question, str]]) -> Inputs:
    """No sentence of the document is dropped by the way: what new words do not replace is asked about."""
    start = inputs.script
    for question, text in given:
        before = inputs.script
        with naming(question, len(given)):
            inputs = with_answer(inputs, question, text)
        if not option_of(question, text):
            script = leftovers.with_leftovers(before, inputs.script, question.topic)
            if option_of(question, text.strip().rpartition("\n")[2]):
                new = [one for one in leftovers.waiting(script) if one not in before.entries]
                script = leftovers.without(script, [one for one in new if one.written in question.topic])
            inputs = _scripted(inputs, script)
    inputs = carrying.with_answers_kept(inputs, _all([question for question, _ in given]))
    typed = [one.words for one in inputs.script.entries if one.reworded and not one.removed]
    new = [one for one in leftovers.waiting(inputs.script) if one not in start.entries]
    return _scripted(
        inputs, leftovers.without(inputs.script, [one for one in new if leftovers.is_said_in(one.written, typed)])
    )


@contextmanager
def naming(question: Question, count: int) -> Iterator[None]:
    """Among several answers, says which one is refused, and what becomes of the others."""
    try:
        yield
    except InputError as refusal:
        if count == 1:
            raise
        raise InputError(
            f"The answer about {question.about} is refused, so none of the {count} answers was applied. {refusal}"
        ) from None


def with_answer(inputs: Inputs, question: Question, text: str) -> Inputs:
    if option := option_of(question, text):
        return _with_option(inputs, question, option)
    if question.takes_note and is_wording(text):
        return _recorded(inputs, Answer(question=question, text=text.strip()))
    if not is_wording(text):
        raise not_an_option(question, text)
    orders = (*(one.casefold() for one in question.options), *_GIVES_UP)
    said = rewording.lines_of(text, inputs.script, orders, [one.id for one in question.covers])
    closing = [one for one in said if not one.part and not one.about and _is_an_order(question, one.words)]
    for one in (one for one in said if one.about):
        asked = next((each for each in _all([question]) if one.about in (each.id, each.about)), None)
        if not asked:
            words = scripts.find_entry(inputs.script, one.about).words
            asked = Question(id=one.about, about=one.about, topic="wording", words=words, text="")
        inputs = with_answer(inputs, asked.model_copy(update={"covers": ()}), one.words)
    rest = tuple(one for one in question.covers if all(each.about not in (one.id, one.about) for each in said))
    question = question.model_copy(update={"covers": rest})
    inputs = _with_words(inputs, question, [one for one in said if not one.about and one not in closing], text)
    for one in closing:
        option = option_of(question, one.words)
        inputs = _with_option(inputs, question, option) if option else _with_order(inputs, question, one.words)
    return inputs


def _recorded(inputs: Inputs, *answers: Answer) -> Inputs:
    return inputs.model_copy(update={"answers": inputs.answers | {one.question.id: one for one in answers}})


def _scripted(inputs: Inputs, script: Script) -> Inputs:
    return inputs.model_copy(update={"script": script})


def _with_option(inputs: Inputs, question: Question, option: str) -> Inputs:
    script, covers = inputs.script, question.covers
    if question.topic == "place" and (part := (STRAY_OPTIONS | OTHER_PLACES).get(option)):
        return _scripted(inputs, scripts.refiled(script, question.about, part))
    if question.topic == "place" and option in SERIES_OPTIONS:
        parts = re.split(r"; (?![^()]*\))(?:and )?", question.words)
        said = [Said(one, SERIES_OPTIONS[option]) for one in parts]
        return _scripted(inputs, rewording.rewritten(script, said, scripts.find_entry(script, question.about)))
    if question.topic == "place" and option == FULLER_TEXT:
        return _scripted(inputs, rewording.with_other_cohort(script, scripts.find_entry(script, question.about)))
    if question.topic == GIVEN_UP and option == READ_IT:
        kept = {name: one for name, one in inputs.answers.items() if name != question.id}
        # Words that are asked for by name are no longer settled along with the other secondary parts.
        script = scripts.revised(script, question.about, question.words)
        return inputs.model_copy(update={"answers": kept, "script": script})
    entry = _entry_of(script, question)
    if entry and entry.part == "outcome" and option == SET_ASIDE and question.topic.startswith(CODES_FOR):
        # It stays aside even when another passage comes to give the name codes.
        inputs = _recorded(inputs, giving_up(entry))
    inputs = _recorded(inputs, Answer(question=question.model_copy(update={"covers": ()}), text=option))
    if option == folding.ASK_EACH:
        return inputs
    if question.topic == folding.SECONDARY:
        return _recorded(inputs, *(folding.settling(one, script) for one in covers))
    is_unseen = option == folding.DEFAULTS
    given = (Answer(question=one, text=option_for(one, question, option), is_unseen=is_unseen) for one in covers)
    return _recorded(inputs, *given)


def option_for(covered: Question, question: Question, option: str) -> str:
    """What an option of a question means for one that it stands for."""
    if question.topic not in folding.FOLDS:
        return covered.options[question.options.index(option)]
    own = {folding.ALL_ASIDE: SET_ASIDE, folding.ALL_LISTS: USE_THE_LIST, folding.DEFAULTS: None}.get(option, option)
    return own or covered.default or ""


def _is_an_order(question: Question, text: str) -> bool:
    return bool(option_of(question, text)) or text.casefold().rstrip(".") in (*_GIVES_UP, AS_IT_WAS)


def _entry_of(script: Script, question: Question) -> Entry | None:
    return next((one for one in script.entries if one.id == question.about and not one.removed), None)


def _with_order(inputs: Inputs, question: Question, text: str) -> Inputs:
    """What can be said of any passage, though the question does not offer it."""
    script, entry = inputs.script, _entry_of(inputs.script, question)
    is_restoring = text.casefold().rstrip(".") == AS_IT_WAS
    if entry and is_restoring:
        return _scripted(inputs, scripts.restored(script, entry.id))
    if not is_restoring and (offered := [one for one in question.options if one == WAIVE or one.endswith(" aside")]):
        return _with_option(inputs, question, offered[0])
    if not entry:
        raise not_an_option(question, text)
    if entry.part in ("arm", "time_zero", "definition", "stray"):
        return _scripted(inputs, scripts.revised(script, entry.id, remove=True))
    return _recorded(inputs, giving_up(entry))


def _with_words(inputs: Inputs, question: Question, said: list[Said], text: str) -> Inputs:
    script, entry = inputs.script, _entry_of(inputs.script, question)
    if entry and len(said) == 1 and (moved := rewording.read_as(said[0].words, entry)):
        return _scripted(inputs, rewording.rewritten(script, [moved], entry))
    if not (bare := [one for one in said if not one.part]):
        is_replaced = entry and any(rewording.takes_the_place(one, entry, question.topic == "wording") for one in said)
        return _scripted(inputs, rewording.rewritten(script, said, entry if is_replaced else None))
    is_a_gap = question.about == "outcome" or (question.about == "arms" and not question.options)
    if not is_a_gap and (not entry or entry.part == "stray"):
        raise not_an_option(question, text)
    for one in bare:
        one.part = entry.part if entry else "outcome" if question.about == "outcome" else "arm"
    if entry and len(said) == 1:
        for asked in (question, *question.covers * _are_codes(question, text)):
            script = scripts.revised(script, asked.about, _words(asked, text))
        return _scripted(inputs, script)
    return _scripted(inputs, rewording.rewritten(script, said, entry))


def check_understood(state: State, question: Question, text: str) -> None:
    """A mistyped option must not replace the protocol's words. Other words stand, and are asked about."""
    if not question.options or question.takes_note or option_of(question, text):
        return
    first, *others = rewording.lines_of(text, state.inputs.script, questions=[one.id for one in question.covers])
    if others or first.part or first.about or _is_an_order(question, first.words):
        return
    orders = [one.casefold() for one in (*question.options, *_GIVES_UP, AS_IT_WAS)]
    if len(text.split()) > 3 and not get_close_matches(text.casefold(), orders, cutoff=0.7):
        return
    for one in _all(state.questions):
        if one.about == question.about and one.topic == "wording":
            raise not_an_option(question, text, one.text.partition(". ")[0])


def _are_codes(question: Question, text: str) -> bool:
    return question.topic.startswith(CODES_FOR) and bool(only_codes(normalised(text).strip(" \n().")))


def _words(question: Question, text: str) -> str:
    """Codes alone go after the name that lacked them, so the rest of the criterion stays."""
    if words := reworded_in_part(question.topic, question.words, text):
        return words
    if not _are_codes(question, text):
        return text.strip()
    codes = normalised(text).strip(" \n().")
    if words := with_answered_codes(question, codes):
        return words
    raise InputError(f"It is not clear which name those codes are for. Answer {question.id} with the whole sentence.")


def not_an_option(question: Question, text: str, why: str = "") -> InputError:
    options = f"one of: {'; '.join(question.options)}" if question.options else "the whole sentence, reworded"
    options = "a hint for the model, in words" if question.takes_note and not question.options else options
    if question.topic in ("place", *folding.FOLDS):
        options += '; or lines that begin with a part or an id, as in "exclusion: new words"'
    return InputError(
        f'"{text}" does not answer '
        f"{question.id}{f', and is not understood as new wording ({why})' * bool(why)}. Give {options}."
    )


def saved(state: State) -> str:
    answers = [
        SavedAnswer(
            about=one.question.about,
            topic=one.question.topic,
            words=one.question.words,
            asked=one.question.text,
            answer=one.text,
            is_unseen=not one.is_a_persons,
        )
        for one in state.answered
    ]
    entries = state.inputs.script.entries
    refiled = {entry.refiled_from: entry for entry in entries if entry.refiled_from and not entry.removed}
    rewordings = [
        SavedRewording(part=entry.part, written=entry.written, reworded=None if entry.removed else entry.reworded)
        for entry in entries
        if ((entry.removed and entry.written) or (entry.reworded and not entry.removed))
        and not entry.refiled_from
        and entry.written not in refiled
    ]
    rewordings += [
        SavedRewording(part="stray", written=one.written, reworded=one.written)
        for one in leftovers.waiting(state.inputs.script)
        if not one.reworded
    ]
    rewordings += [
        SavedRewording(part="stray", written=was, reworded=now.words, read_as=now.part) for was, now in refiled.items()
    ]
    return yaml_text.dump(AnswerFile(answers=tuple(answers), rewordings=tuple(rewordings)))


def read_saved(path: Path) -> AnswerFile:
    if not path.is_file():
        raise InputError(f"The answers file {path} does not exist.")
    limits.refuse_past(
        limits.PROTOCOL_BYTES, path.stat().st_size, f"Bytes in {path}", "Keep only this protocol's answers."
    )
    return yaml_text.load(read_text(path), AnswerFile, str(path))


def with_saved(inputs: Inputs, file: AnswerFile) -> tuple[Inputs, list[str]]:
    """Each answer applies where the same words stand. Also returns the subjects of those that found no place."""
    script, unused = inputs.script, []
    for one in file.rewordings:
        if one.part == "stray" and one.written and all(each.written != one.written for each in script.entries):
            script = scripts.left_over(script, one.written)
        same = [
            entry for entry in script.entries if entry.part == one.part and entry.written.split() == one.written.split()
        ]
        if not one.written and one.part != "time_zero":
            is_there = any(
                entry.part == one.part and entry.words == one.reworded and not entry.removed for entry in script.entries
            )
            script = script if is_there else scripts.revised(script, one.part, one.reworded)
        elif not same:
            unused.append(one.written or one.part)
        elif one.read_as and not same[0].removed:
            script = scripts.refiled(scripts.revised(script, same[0].id, one.reworded), same[0].id, one.read_as)
        elif not same[0].removed and (one.part, one.reworded) != ("stray", one.written):
            script = scripts.revised(script, same[0].id, one.reworded, remove=one.reworded is None)
    answers = dict(inputs.answers)
    for answer in file.answers:
        subjects = _subjects(script, answer)
        unused += [f"{answer.about} ({answer.topic})"] * (not subjects)
        for about in subjects:
            identity = question_id(about, answer.topic, answer.words)
            question = Question(id=identity, about=about, topic=answer.topic, words=answer.words, text=answer.asked)
            answers[identity] = Answer(question=question, text=answer.answer, is_unseen=answer.is_unseen)
    return inputs.model_copy(update={"script": script, "answers": answers}), unused


def _subjects(script: Script, answer: SavedAnswer) -> list[str]:
    live = [entry for entry in script.entries if not entry.removed]
    words = {entry.id: entry.words for entry in live} | {
        "arms": " ".join(entry.words for entry in live if entry.part == "arm")
    }
    if answer.about in (binder.ABOUT, "outcome", "lists", "import"):
        return [answer.about]
    kind = answer.about.rstrip("0123456789")
    return [
        about
        for about, text in words.items()
        if text.split() == answer.words.split() and about.rstrip("0123456789") == kind
    ]
