"""Plays a whole run, with the reference solutions or with a model."""

from collections.abc import Callable

from vtharness.bench.fhir.clerk import Clerk
from vtharness.bench.fhir.play import Play, plays
from vtharness.bench.fhir.replies import Envelope
from vtharness.bench.fhir.runs import REFERENCE, Run
from vtharness.contracts.errors import InputError
from vtharness.fhir.seeding import SeededServer
from vtharness.reasoners.model.forms import wire_schema
from vtharness.reasoners.model.messages import estimated
from vtharness.reasoners.model.servers import SERVERS
from vtharness.reasoners.names import EXTERNAL

Agent = Callable[[Play], None]


def agent_named(name: str) -> Agent | None:
    """None for an outside agent."""
    provider, _, model = name.partition(":")
    if name in (REFERENCE, EXTERNAL):
        return _reference if name == REFERENCE else None
    if provider not in SERVERS or not model.strip():
        raise InputError(
            f'The FHIR suite has no reasoner "{name}". Use reference, anthropic:MODEL, openai:MODEL or external.'
        )
    send, schema = SERVERS[provider](model), wire_schema(Envelope)

    def converse(play: Play) -> None:
        while not play.episode.is_over:
            reply = send(request := play.request, schema)
            reply = reply if reply.input_tokens else estimated(request, reply)
            play.take(reply.text, reply.input_tokens + reply.output_tokens)
            if reply.stop == "refused" and play.episode.faults is None:
                play.finish(None)

    return converse


def _reference(play: Play) -> None:
    if play.episode.faults is None:
        # A script cannot carry on from the middle.
        if play.episode.steps:
            play.restart()
        play.finish(Clerk(play.call, play.world.today).answer(play.case.solve))
    play.remember("")


def play_all(run: Run, server: SeededServer, agent: Agent, progress: Callable[[str], None]) -> None:
    with run.locked(), server.lock:
        for play in plays(run, server):
            agent(play)
            verdict = ", ".join(play.episode.faults or ()) or "passed"
            progress(f"{play.place + 1}/{len(run.order)} {play.episode.task}: {verdict}")
