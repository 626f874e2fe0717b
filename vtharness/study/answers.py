"""Turns an analyst's answer into new inputs, and carries answers from one study to another as a file."""

import re
from pathlib import Path

from vtharness.contracts import limits, yaml_text
from vtharness.contracts.errors import InputError
from vtharness.contracts.outline import Script
from vtharness.contracts.questions import Answer, AnswerFile, Question, SavedAnswer, SavedRewording, question_id
from vtharness.contracts.study import Inputs, State
from vtharness.documents.files import read_text
from vtharness.reasoners.briefs import CODES_FOR
from vtharness.reasoners.builtin.codes import read_codes
from vtharness.reasoners.builtin.nearest import with_codes
from vtharness.roles import binder
from vtharness.roles import script as scripts
from vtharness.roles.interpret import STRAY_OPTIONS


def find_question(state: State, identity: str) -> Question:
    """An open question, or one that was answered before. The subject's name will do when it has only one open."""
    for asked in (state.questions, [answer.question for answer in state.answered]):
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


def with_answer(inputs: Inputs, question: Question, text: str) -> Inputs:
    option = option_of(question, text)
    if option in STRAY_OPTIONS and question.topic == "place":
        return inputs.model_copy(
            update={"script": scripts.refiled(inputs.script, question.about, STRAY_OPTIONS[option])}
        )
    if option or (question.takes_note and is_wording(text)):
        answer = Answer(question=question, text=option or text.strip())
        return inputs.model_copy(update={"answers": inputs.answers | {question.id: answer}})
    if question.takes_note:
        raise not_an_option(question, text)
    if not is_wording(text) or (question.options and (question.about == "arms" or question.topic == "place")):
        raise not_an_option(question, text)
    return inputs.model_copy(update={"script": scripts.revised(inputs.script, question.about, _words(question, text))})


def _words(question: Question, text: str) -> str:
    """Codes alone go after the name that lacked them, so the rest of the criterion stays."""
    codes = text.strip(" \n().")
    found = read_codes(codes, 0) if question.topic.startswith(CODES_FOR) else None
    if not found or found[1] < len(codes):
        return text.strip()
    if words := with_codes(question.words, question.topic.removeprefix(CODES_FOR), codes):
        return words
    raise InputError(f"It is not clear which name those codes are for. Answer {question.id} with the whole sentence.")


def not_an_option(question: Question, text: str, why: str = "") -> InputError:
    options = f"one of: {'; '.join(question.options)}" if question.options else "the whole sentence, reworded"
    options = "a hint for the model, in words" if question.takes_note and not question.options else options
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
        elif not same[0].removed:
            script = scripts.revised(script, same[0].id, one.reworded, remove=one.reworded is None)
    answers = dict(inputs.answers)
    for answer in file.answers:
        subjects = _subjects(script, answer)
        unused += [f"{answer.about} ({answer.topic})"] * (not subjects)
        for about in subjects:
            identity = question_id(about, answer.topic, answer.words)
            question = Question(id=identity, about=about, topic=answer.topic, words=answer.words, text=answer.asked)
            answers[identity] = Answer(question=question, text=answer.answer)
    return inputs.model_copy(update={"script": script, "answers": answers}), unused


def _subjects(script: Script, answer: SavedAnswer) -> list[str]:
    live = [entry for entry in script.entries if not entry.removed]
    words = {entry.id: entry.words for entry in live} | {
        "arms": " ".join(entry.words for entry in live if entry.part == "arm")
    }
    if answer.about == binder.ABOUT:
        return [answer.about]
    kind = answer.about.rstrip("0123456789")
    return [
        about
        for about, text in words.items()
        if text.split() == answer.words.split() and about.rstrip("0123456789") == kind
    ]
