"""Codes that answer a question change a passage's words, and leave what else was said of it as it was."""

from collections.abc import Iterator, Mapping, Sequence

from vtharness.contracts.questions import Answer, Question, question_id
from vtharness.contracts.study import Inputs
from vtharness.knowledge.terminology import words_of
from vtharness.reasoners.builtin.asking import BY_CODES, QUALIFIER
from vtharness.reasoners.builtin.names import GRADES
from vtharness.reasoners.builtin.uncoded import without_codes
from vtharness.roles.cells import NO_ENDS
from vtharness.roles.giving_up import GIVEN_UP

# The new codes may change what these ask.
_ASKED_ANEW = ("wording", "codes", "empty cohort", "no match", GIVEN_UP)


def with_answers_kept(inputs: Inputs, asked: Sequence[Question]) -> Inputs:
    """`asked` are the questions that were just answered."""
    words, answers = {one.id: one.words for one in inputs.script.entries if not one.removed}, dict(inputs.answers)
    for question in (one for one in asked if one.uncoded):
        new = words.get(question.about, question.words)
        if new.split() != question.words.split() and without_codes(new) == without_codes(question.words):
            for answer in list(_standing(question, answers)):
                answers.pop(answer.question.id, None)
                identity = question_id(question.about, answer.question.topic, new)
                moved = answer.question.model_copy(update={"id": identity, "words": new})
                answers[identity] = answer.model_copy(update={"question": moved})
    return inputs.model_copy(update={"answers": answers})


def _standing(coded: Question, answers: Mapping[str, Answer]) -> Iterator[Answer]:
    for answer in answers.values():
        topic = answer.question.topic
        is_of_the_words = answer.question.id == question_id(coded.about, topic, coded.words)
        if is_of_the_words and answer.origin == "answer" and not topic.startswith(_ASKED_ANEW):
            if not is_of_its_rows(answer.question, coded):
                yield answer
    # The question said that the grade needs codes of its own, and these are they.
    named, written = ([one for one in words_of(text) if one in GRADES] for text in (coded.topic, coded.words))
    if named and sorted(named) == sorted(written) and not coded.lists:
        yield Answer(question=coded.model_copy(update={"topic": QUALIFIER}), text=BY_CODES)


def is_of_its_rows(question: Question, coded: Question) -> bool:
    """Whether it rests on the rows of a name that `coded` wants codes for."""
    is_of_a_name = question.topic.endswith(tuple(f" of {name}" for name in (*coded.uncoded, *coded.lists)))
    return question.about == coded.about and (is_of_a_name or question.topic.startswith(NO_ENDS))
