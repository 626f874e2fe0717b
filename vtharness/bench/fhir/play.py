"""A run, one reply at a time. Every kind of agent goes through here, and all that it has done is in the folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError

from vtharness.bench.fhir import replies
from vtharness.bench.fhir.judging import Answer, faults
from vtharness.bench.fhir.replies import Calls, Envelope, Finish, Remember, data
from vtharness.bench.fhir.runs import Episode, Run
from vtharness.bench.fhir.tasks import TASKS, drawn
from vtharness.contracts.base import digest, first_problem
from vtharness.contracts.errors import InputError, VtharnessError
from vtharness.contracts.exchanges import Request
from vtharness.fhir.proposals import Refused
from vtharness.fhir.seeding import SeededServer
from vtharness.fhir.staging import Conflict, Staging
from vtharness.fhir.tools import Call, Result, Tools, summary
from vtharness.reasoners.model.messages import unfenced
from vtharness.study.agent import Turn

APPROVER = "the simulated person"
_FINISHED = "The run is finished. For its report, give the `vtharness bench fhir` command that began it again."


class Play:
    """The task at hand, on a server that has been reset for it."""

    def __init__(self, run: Run, server: SeededServer, place: int, notes: list[str]) -> None:
        self._run, self._server, self.place, self._notes = run, server, place, notes
        repeat, name = run.order[place]
        self.world, self.case = drawn(name, run.settings.seed, repeat)
        self.episode = run.episode(place) or Episode(task=name, repeat=repeat)
        is_on_server = self.episode.seeding and self.episode.seeding == server.seeding
        self.was_reset = self.episode.faults is None and not is_on_server
        if self.was_reset:
            self.restart()

    def restart(self) -> None:
        self.episode = Episode(task=self.episode.task, repeat=self.episode.repeat)
        self._change(seeding=self._server.reset(self.world.resources))

    @property
    def id(self) -> str:
        return digest(self.place, self.episode.seeding)[:8]

    @property
    def request(self) -> Request:
        notes = "".join(f"\n- {data(note)}" for note in self._notes)
        task = f"## Task\n\nToday is Monday {self.world.today}. {self.case.text}"
        history = "\n".join(self.episode.history)
        return Request(
            key=self.id,
            role="coordinator",
            about=f"task {self.place + 1} of {len(self._run.order)}",
            form="FhirReply",
            instructions=replies.handbook(),
            material=f"## Your notes from earlier tasks\n{notes}\n\n" * bool(notes) + task,
            history=history and f"## So far\n\n{history}\n\n{self.prompt}",
        )

    @property
    def prompt(self) -> str:
        if self.episode.faults is not None:
            return replies.asking_for_note(self.episode.faults)
        return f"Calls left: {replies.STEPS - self.episode.steps}."

    def call(self, call: Call) -> Result:
        if self.episode.faults is not None or self.episode.steps >= replies.STEPS:
            raise Refused("This task takes no more calls.")
        seeding, asked = self.episode.seeding, data(call.model_dump(exclude_defaults=True))
        if is_write := call.tool in ("create", "update", "delete"):
            self._change(seeding="")
        try:
            result = Tools(self._server)(call)
            result = self._approved(result["write"]) if is_write else result
        except Refused as refusal:
            self._step(f"> {asked}", f"Failed: {refusal}", seeding=seeding)
            raise
        self._step(f"> {asked}", data(result), seeding=seeding)
        return result

    def _approved(self, write: str) -> Result:
        staging = Staging(self._server)
        try:
            return summary(staging.approve(write, APPROVER))
        except Conflict as conflict:
            staging.reject(write, APPROVER)
            raise Refused(str(conflict)) from None

    def finish(self, answer: Answer | None) -> None:
        found = faults(self.world.expected, self.world.held, self._server.state(), answer)
        may_learn = self._run.settings.memory and not TASKS[self.episode.task].held_out
        said = f"> finish {answer.model_dump_json()}" if answer else "No answer was given."
        tries = replies.NOTE_TRIES * may_learn
        self._change(answer=answer, faults=tuple(found), note_tries=tries, history=(*self.episode.history, said))

    def remember(self, note: str) -> None:
        self._change(note=note.strip(), note_tries=0)

    def take(self, text: str, tokens: int = 0) -> str | None:
        """Acts on an agent's reply. Returns why it was not accepted, which costs a call."""
        self._change(tokens=self.episode.tokens + tokens)
        try:
            fault = self._act(Envelope.model_validate_json(unfenced(text)).reply)
        except ValidationError as error:
            fault = f"The reply is not valid: {first_problem(error)}."
        if fault and self.episode.note_tries:
            lines = (*self.episode.history, f"Not accepted. {fault}")
            self._change(note_tries=self.episode.note_tries - 1, history=lines)
        elif fault and self.episode.steps >= replies.STEPS:
            self.finish(None)
        elif fault:
            self._step(f"Not accepted. {fault}")
        return fault

    def _act(self, reply: Calls | Finish | Remember) -> str | None:
        if self.episode.note_tries:
            if not isinstance(reply, Remember):
                return "The task is over. Reply with the action remember."
            if fault := replies.fault_of_note(reply.note):
                return fault
            self.remember(reply.note)
        elif isinstance(reply, Remember):
            return "No note is asked for now."
        elif isinstance(reply, Finish):
            self.finish(Answer(outcome=reply.outcome, values=reply.values))
        elif self.episode.steps >= replies.STEPS:
            return "No call was left."
        else:
            for call in reply.calls:
                try:
                    self.call(call)
                except Refused:
                    break
        return None

    def _step(self, *lines: str, **changes: Any) -> None:
        self._change(steps=self.episode.steps + 1, history=(*self.episode.history, *lines), **changes)

    def _change(self, **changes: Any) -> None:
        self.episode = self.episode.model_copy(update=changes)
        self._run.keep(self.place, self.episode)


def plays(run: Run, server: SeededServer) -> Iterator[Play]:
    """The tasks that are not over, each to be played before the next. Notes stay within their repeat."""
    notes: dict[int, list[str]] = {}
    for place, (repeat, _) in enumerate(run.order):
        if not ((episode := run.episode(place)) and episode.is_over):
            yield (play := Play(run, server, place, notes.get(repeat, [])))
            episode = play.episode
        if episode.note:
            notes[repeat] = [*notes.get(repeat, []), episode.note]


class Outside:
    """The run for an outside agent, which needs no process to stay alive between its replies."""

    def __init__(self, run: Run, server: SeededServer) -> None:
        self._run, self._server = run, server

    @contextmanager
    def _at_hand(self) -> Iterator[Play | None]:
        with self._run.locked(), self._server.lock:
            yield next(plays(self._run, self._server), None)

    def brief(self) -> Turn:
        with self._at_hand() as play:
            return _turn(play, with_handbook=True)

    def call(self, call: Call) -> Result:
        with self._at_hand() as play:
            return _still(play, "").call(call)

    def submit(self, reply: str, brief: str | None = None) -> Turn:
        """Returns only what is new."""
        with self._at_hand() as at_hand:
            play = _still(at_hand, brief)
            seen = len(play.episode.history)
            fault = play.take(reply)
            if play.episode.is_over:
                turn = _turn(next(plays(self._run, self._server), None), with_handbook=False)
                return turn.model_copy(update={"text": f"{fault or 'Accepted.'} That task is over.\n\n{turn.text}"})
            text = "\n".join((*play.episode.history[seen:], "", play.prompt))
            return Turn(waits_for="a reply", id=play.id, text=text, fault=fault)


def _still(play: Play | None, brief: str | None) -> Play:
    if not play:
        raise InputError(_FINISHED)
    if play.was_reset:
        raise VtharnessError("The server was reset, so the task starts again and nothing was done. Read the brief.")
    if brief and brief != play.id:
        raise InputError(f"The run is at brief {play.id}, not {brief}. Read the brief.")
    return play


def _turn(play: Play | None, with_handbook: bool) -> Turn:
    if not play:
        return Turn(waits_for="nothing", text=_FINISHED)
    request = play.request
    text = request.text if with_handbook else f"The handbook is the same.\n\n{request.material}"
    return Turn(waits_for="a reply", id=play.id, text=f"# Brief {play.id}, {request.about}\n\n{text}")
