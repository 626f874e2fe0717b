"""Any passage can be given up by an answer, whatever was asked about it. It holds until the words change."""

from vtharness.contracts.outline import Entry
from vtharness.contracts.questions import SET_ASIDE, Answer, Question, question_id
from vtharness.reasoners.builtin.asking import WAIVE
from vtharness.roles.loop import Subject

GIVEN_UP, READ_IT = "given up", "read it"
_TEXT = "An answer gave this passage up, so it has no effect on the study."


def giving_up(entry: Entry) -> Answer:
    """A criterion is waived, and so keeps its rows in the products."""
    way_out = WAIVE if entry.part in ("inclusion", "exclusion") else SET_ASIDE
    question = Question(
        id=question_id(entry.id, GIVEN_UP, entry.words),
        about=entry.id,
        topic=GIVEN_UP,
        words=entry.words,
        text=_TEXT,
        options=(way_out, READ_IT),
        default=way_out,
    )
    return Answer(question=question, text=way_out)


def is_given_up(entry: Entry, subject: Subject) -> bool:
    """It is never asked. If it was answered, that goes on the subject's record."""
    question = giving_up(entry).question
    if question.id not in subject.loop.answers:
        return False
    return subject.ask(GIVEN_UP, _TEXT, question.options, question.default) == question.default
