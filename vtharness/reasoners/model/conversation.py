"""One decision with a model: brief it, answer its look-ups, send faults back, and stop at the budget."""

import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from vtharness.contracts import limits
from vtharness.contracts.base import digest, first_problem
from vtharness.contracts.exchanges import Reply, Request
from vtharness.knowledge.search import clipped, tokens, within
from vtharness.reasoners.briefs import Awaited, Consultation, Doubt, Noted
from vtharness.reasoners.model import forms
from vtharness.reasoners.model.messages import estimated, rendered, unfenced
from vtharness.reasoners.model.servers import Send
from vtharness.reasoners.model.transcript import Transcript

_LOOKED_UP, _LAST_REPLY, _FAULT = 2_200, 900, 250
_HISTORY = _LOOKED_UP + _LAST_REPLY + _FAULT + 150
_MOST_QUESTIONS = 3


class Fault(Exception):
    """Why a reply is not accepted. It goes to the model, so it holds nothing from the data."""


@dataclass
class Decision:
    template: str
    form: type[forms.Proposed]
    context: Mapping[str, Any]
    accept: Callable[[Any, str], Noted | Doubt]
    """From the filled form and all that the model was shown."""
    catalog: Callable[[int], str] | None = None
    """Given the tokens that are left."""
    person: tuple[str, str] | None = None
    failed_topic: str = "wording"
    advice: str = "Reword it."
    ways_out: tuple[str, ...] = ()


@dataclass
class _Progress:
    looked_up: list[str] = field(default_factory=list)
    last: str = ""
    fault: str | None = None
    repairs: int = 0
    tokens: int = 0


class Line:
    """The way to one model. Without a server, an outside agent's replies reach it through the transcript."""

    def __init__(self, name: str, send: Send | None, transcript: Transcript) -> None:
        self._name, self._send, self._transcript = name, send, transcript

    def decide(self, decision: Decision, asking: Consultation) -> Noted | Doubt:
        def failed(why: str) -> Doubt:
            topic = decision.failed_topic + f" {len(asking.clarified) + 1}" * (decision.failed_topic != "wording")
            return Doubt(
                text=f"{why} {decision.advice}", topic=topic, options=decision.ways_out, cause="a model failed"
            )

        instructions = rendered(f"{decision.template}.rules", form=forms.sketch(decision.form), **decision.context)
        case = "reading.case" if issubclass(decision.form, forms.Reading) else f"{decision.template}.case"
        context = {**decision.context, "shown": asking.shown, "clarified": asking.clarified, "catalog": ""}
        room = limits.BRIEF_TOKENS - tokens(json.dumps(forms.schema(decision.form), separators=(",", ":")))
        room -= tokens(instructions) + tokens(rendered(case, **context))
        room -= _HISTORY if decision.catalog else _HISTORY - _LOOKED_UP
        if room < 0:
            return failed(f"It is too long for one brief of {limits.BRIEF_TOKENS:,} tokens.")
        context["catalog"] = decision.catalog(room - 20) if decision.catalog else ""
        material = rendered(case, **context)
        progress = _Progress()
        for call in range(limits.CALLS):
            request = self._request(decision, asking, instructions, material, progress, call)
            reply = self._reply(request, decision.form, asking.may_ask)
            progress.tokens += reply.input_tokens + reply.output_tokens
            if reply.stop == "refused":
                return failed("The model refused to answer.")
            try:
                if outcome := _taken(reply, decision, asking, progress, material):
                    return outcome
                progress.fault = None
            except Fault as fault:
                progress.last, progress.fault = reply.text, clipped(" ".join(str(fault).split()), _FAULT)
                progress.repairs += 1
            if progress.repairs > limits.REPAIRS or progress.tokens >= limits.DECISION_TOKENS:
                break
        last = f"The last fault was: {progress.fault}" if progress.fault else "It only made look-ups."
        return failed(f"The model gave no answer that passes the checks. {last}")

    def _request(
        self, decision: Decision, asking: Consultation, instructions: str, material: str, progress: _Progress, call: int
    ) -> Request:
        history = rendered(
            "history",
            looked_up=within(_LOOKED_UP, progress.looked_up[::-1])[::-1],
            count=len(progress.looked_up),
            last=clipped(json.dumps(progress.last, ensure_ascii=False), _LAST_REPLY),
            fault=progress.fault,
            call=call,
            left=min(limits.CALLS - call, limits.CALLS if decision.catalog else limits.REPAIRS + 1 - progress.repairs),
        )
        return Request(
            key=digest(self._name, asking.round, instructions, material, history),
            role=asking.role,
            about=asking.about,
            form=decision.form.__name__,
            instructions=instructions,
            material=material,
            history=history,
            fault=progress.fault,
        )

    def _reply(self, request: Request, form: type[forms.Proposed], may_ask: bool) -> Reply:
        if known := self._transcript.reply_to(request):
            return known
        if not may_ask or not self._send:
            raise Awaited(request if may_ask else None)
        self._transcript.add(request)
        reply, began = Reply(stop="failed"), time.monotonic()
        try:
            reply = self._send(request, forms.schema(form))
            reply = reply if reply.input_tokens else estimated(request, reply)
        finally:
            self._transcript.add(request, reply.model_copy(update={"seconds": round(time.monotonic() - began, 3)}))
        return reply


def _taken(
    reply: Reply, decision: Decision, asking: Consultation, progress: _Progress, material: str
) -> Noted | Doubt | None:
    """None after a look-up."""
    if reply.stop == "cut off" or len(reply.text) > limits.REPLY_BYTES:
        raise Fault("The reply was too long, and was cut off.")
    try:
        said = forms.envelope(decision.form).model_validate_json(unfenced(reply.text)).reply
        if isinstance(said, forms.LookUps):
            progress.looked_up += [_looked_up(one, decision, asking) for one in said.look_ups]
            return None
        if isinstance(said, forms.Ask):
            return _question(said, asking)
        # Without each look-up's first line, which only repeats the model's own words.
        found = (one.partition("\n")[2] for one in progress.looked_up)
        outcome = decision.accept(said, "\n".join([material, *found]))
    except ValidationError as error:
        is_bare = first_problem(error).startswith(("reply: Field required", "action: Extra"))
        advice = ' Put it inside {"reply": ...}.' * is_bare
        raise Fault(f"The reply is not valid: {first_problem(error)}.{advice}") from None
    if isinstance(outcome, Noted) and (fault := asking.check(outcome.proposal)):
        raise Fault(fault)
    return outcome


def _question(said: forms.Ask, asking: Consultation) -> Doubt:
    """It has no default, so a model's guess is never taken without a person."""
    if len(asking.clarified) >= _MOST_QUESTIONS:
        raise Fault("No more questions can be asked about this. Propose.")
    options = tuple(dict.fromkeys(" ".join(option.split()) for option in said.options))
    text = f"The model asks: {' '.join(said.question.split())}"
    return Doubt(text=text, topic=f"meaning {len(asking.clarified) + 1}", options=options, cause="a model asks")


def _looked_up(one: forms.LookUp, decision: Decision, asking: Consultation) -> str:
    boundary = asking.boundary
    match one.tool:
        case "find_tables":
            found = boundary.find(one.containing)
        case "describe_table":
            found = boundary.describe(one.table, asking.shown, decision.person)
        case "frequent_values":
            found = boundary.values(one.table, one.column, one.containing)
        case "test_join":
            found = boundary.join(one.table, one.column, one.other_table, one.other_column)
    return f"{clipped(one.model_dump_json(exclude_defaults=True), 80)}\n{found}"
