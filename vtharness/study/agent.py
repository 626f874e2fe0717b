"""What an outside agent is told, and what it may hand in. All of it has passed the privacy boundary."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from vtharness.catalog.boundary import for_agent
from vtharness.contracts import limits
from vtharness.contracts.base import Contract, digest
from vtharness.contracts.errors import InputError, VtharnessError
from vtharness.contracts.exchanges import Reply, Request
from vtharness.contracts.questions import Answer
from vtharness.contracts.study import Inputs, State
from vtharness.knowledge.search import within
from vtharness.reasoners.model.messages import estimated, rendered, unfenced
from vtharness.reasoners.model.transcript import Transcript
from vtharness.reasoners.names import EXTERNAL
from vtharness.study.answers import find_question, option_of

BY = "an outside agent"


class Turn(Contract):
    """Where a study stands, for an outside agent."""

    waits_for: Literal["a reply", "answers", "nothing"]
    id: str = ""
    text: str
    fault: str | None = None
    """Why the last reply was not accepted."""


def turn(state: State, folder: Path) -> Turn:
    """The brief is put on the record when it is first handed out."""
    request = _request(state)
    if not request:
        return Turn(waits_for="nothing", text="The study is complete. There is nothing more to do.")
    transcript = Transcript(folder, EXTERNAL)
    if not transcript.sent_at(request):
        transcript.add(request)
    waits_for: Literal["a reply", "answers"] = "a reply" if state.awaited else "answers"
    head = f"# Brief {request.key[:8]}, about {request.about}"
    return Turn(waits_for=waits_for, id=request.key[:8], text=f"{head}\n\n{request.text}", fault=request.fault)


def _request(state: State) -> Request | None:
    if state.awaited or not state.questions:
        return state.awaited
    shown = within(limits.BRIEF_TOKENS - 500, map(for_agent, state.questions), json.dumps)
    text = rendered("questions", questions=shown, can_answer=any(one.get("options") for one in shown))
    return Request(key=digest(text), role="", about="open questions", form="answers", instructions="", material=text)


def handed_in(state: State, folder: Path, text: str, brief: str | None) -> Inputs:
    """Puts the reply on the record, where the next walk finds it. Returns the inputs for that walk."""
    limits.refuse_past(limits.REPLY_BYTES, len(text.encode(errors="replace")), "Bytes in the reply", "Shorten it.")
    try:
        content = json.loads(unfenced(text).encode())
    except (ValueError, RecursionError) as error:
        raise InputError(f"The reply is not JSON: {error}. Nothing was counted against the budget.") from None
    request = _request(state)
    if not request:
        raise InputError("The study is complete, and waits for no reply.")
    if brief and not request.key.startswith(brief):
        raise InputError(f"The study has moved on from brief {brief[:40]}. Ask for the brief again.")
    inputs = state.inputs if state.awaited else _answered(state, content)
    transcript = Transcript(folder, EXTERNAL)
    if not (sent := transcript.sent_at(request)):
        transcript.add(request)
    seconds = round((datetime.now(UTC) - sent).total_seconds(), 3) if sent else 0
    if not (state.awaited and transcript.reply_to(request)):
        transcript.add(request, estimated(request, Reply(text=text, seconds=seconds)))
    return inputs


def _answered(state: State, content: object) -> Inputs:
    given = content.get("answers") if isinstance(content, dict) else None
    if not isinstance(given, dict) or not given:
        raise InputError('The study waits for answers, as {"answers": {"QUESTION_ID": "the option"}}.')
    answers = {}
    for identity, text in given.items():
        question = find_question(state, identity)
        if question not in state.questions or not question.open_to_agents or not question.options:
            raise InputError(f"Only a person may answer {question.id}, or change its answer.")
        if not (option := option_of(question, str(text))):
            raise InputError(f"The answer to {question.id} must be one of: {'; '.join(question.options)}.")
        answers[question.id] = Answer(question=question, text=option, origin="model")
    return state.inputs.model_copy(update={"answers": state.inputs.answers | answers})


@contextmanager
def without_causes() -> Iterator[None]:
    """An error from the source can quote a path, a column's shape or an engine's words."""
    try:
        yield
    except VtharnessError as error:
        raise type(error)(
            "The reply is on the record, but the study stopped for a cause that is withheld from agents. "
            "A person can see it by running the study again."
        ) from None
