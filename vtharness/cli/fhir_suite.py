"""The action `bench fhir`, and its runs as `brief`, `submit` and `mcp` reach them. Imports are late."""

import shlex
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from vtharness.bench.fhir import SETTINGS
from vtharness.cli.fhir_connecting import TOKEN_HELP, seeded
from vtharness.cli.meter import meter
from vtharness.contracts.errors import InputError, WaitingForAnswers
from vtharness.report.text import counted, printable

if TYPE_CHECKING:
    from vtharness.bench.fhir.play import Outside


def add_suite(action: Callable[..., ArgumentParser]) -> None:
    one = action("fhir", "run the FHIR suite on a test server, which it resets", _bench, "--out", "--seed")
    one.add_argument("url", metavar="URL", help="an empty test server, or one that only this suite has used")
    one.add_argument("--token-file", metavar="FILE", help=TOKEN_HELP)
    one.add_argument(
        "--reasoner",
        default=SUPPRESS,
        help="anthropic:MODEL, openai:MODEL, external, or reference (default), which only checks the harness",
    )
    one.add_argument("--repeats", type=int, default=SUPPRESS, metavar="K", help="each with new parameters (default: 1)")
    one.add_argument(
        "--tasks", nargs="+", action="extend", default=[], metavar="NAME", help="tasks, or kinds such as enrol"
    )
    one.add_argument("--split", choices=("all", "training", "held-out"), default="all", help="default: %(default)s")
    one.add_argument("--memory", choices=("on", "off"), default="off", help="notes from training tasks (default: off)")
    instead = one.add_mutually_exclusive_group()
    instead.add_argument("--seed-only", action="store_true", help="put one task's data on the server, and run nothing")
    instead.add_argument("--clear", action="store_true", help="delete what the suite wrote, and run nothing")


def _bench(arguments: Namespace) -> int:
    from vtharness.bench.fhir.agents import agent_named, play_all
    from vtharness.bench.fhir.play import Outside
    from vtharness.bench.fhir.report import saved_report
    from vtharness.bench.fhir.runs import REFERENCE, Run, Settings, chosen
    from vtharness.bench.fhir.tasks import drawn

    # `builtin` is the default of `bench` itself.
    reasoner = REFERENCE if arguments.reasoner == "builtin" else arguments.reasoner
    agent, tasks = agent_named(reasoner), chosen(arguments.tasks, arguments.split)
    if not 1 <= arguments.repeats <= 100:
        raise InputError("--repeats must be from 1 to 100.")
    with seeded(arguments.url, arguments.token_file) as server:
        if arguments.clear:
            server.reset([])
            print("The server holds nothing of the suite's.")
            return 0
        if arguments.seed_only:
            world, case = drawn(tasks[0], arguments.seed, 1)
            server.reset(world.resources)
            print(f"Seeded {counted(len(world.held), 'resource')}, as of {world.today}. A task to try: {case.text}")
            return 0
        settings = Settings(
            url=server.client.url,
            reasoner=reasoner,
            tasks=tasks,
            seed=arguments.seed,
            repeats=arguments.repeats,
            memory=arguments.memory == "on",
        )
        run = Run(Path(arguments.out), settings)
        run.claim()
        if agent:
            play_all(run, server, agent, lambda line: print(line, file=sys.stderr, flush=True))
        elif Outside(run, server).brief().waits_for != "nothing":
            folder = printable(shlex.quote(arguments.out))
            print(
                f"The run waits for an outside agent. Take it through `vtharness brief {folder}` and `vtharness submit "
                f"{folder} FILE`, or through `vtharness mcp {folder}`. Then run this command again."
            )
            return WaitingForAnswers.exit_code
    print(printable(f"{saved_report(run)}\n\nThe report is saved in {arguments.out}, as text and JSON."))
    return 0


def is_run(folder: str) -> bool:
    return Path(folder, SETTINGS).is_file()


@contextmanager
def outside(folder: str, token_file: str | None = None) -> Iterator["Outside"]:
    from vtharness.bench.fhir.play import Outside
    from vtharness.bench.fhir.runs import Run
    from vtharness.reasoners.names import EXTERNAL

    meter.stop()
    run = Run.at(Path(folder))
    if run.settings.reasoner != EXTERNAL:
        raise InputError(f"{folder} is played by {run.settings.reasoner}. Begin a run with --reasoner external.")
    with seeded(run.settings.url, token_file) as server:
        # The address comes from a file, which an agent or a colleague may have written. The token does not follow it.
        if not server.was_ever_reset:
            raise InputError(
                f"{folder} names {server.client.origin}, which was not seeded from this account. Begin the run with "
                "`vtharness bench fhir URL --reasoner external`."
            )
        yield Outside(run, server)
