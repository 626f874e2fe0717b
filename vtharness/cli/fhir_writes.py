"""A person's commands for the writes that an agent staged: `fhir writes`, `approve`, `reject` and `revert`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from vtharness.cli.fhir_connecting import seeded
from vtharness.contracts.errors import InputError
from vtharness.report.text import printable

_VERBS = {
    "approve": "make writes that an agent staged, in the order given",
    "reject": "turn down writes that an agent staged",
    "revert": "undo approved writes, in the order given",
}


def add_actions(action: Callable[..., ArgumentParser]) -> None:
    action(
        "writes", "list an agent's writes, each with its difference and its log", _list, of_study=False, connects=False
    )
    for verb, does in _VERBS.items():
        one = action(verb, does, _decide, of_study=False)
        one.add_argument("writes", nargs="+", metavar="WRITE", help="as `fhir writes` names it")
        one.add_argument("--by", required=True, metavar="NAME", help="who decides, for the log")
        one.set_defaults(verb=verb)


def _list(arguments: Namespace) -> int:
    from vtharness.fhir.staging import Staging

    with seeded(arguments.url, None) as server:
        writes, log = (staging := Staging(server)).writes(), staging.log
    for write in writes:
        lines = [
            f"{write.id}  {write.status}  {write.change.verb} {write.change.reference}",
            *(f"    {line}" for line in write.change.difference),
            *(f"  {event.at:%Y-%m-%d %H:%M:%S} UTC  {event.status}, by {event.by}" for event in write.events),
        ]
        # No value may pass for a line of its own.
        print(*(printable(line.replace("\n", "\\n")) for line in lines), "", sep="\n")
    print(printable(f"The log is {log}." if writes else "Nothing has been staged since the server was seeded."))
    return 0


def _decide(arguments: Namespace) -> int:
    from vtharness.fhir.staging import Staging

    if not arguments.by.strip():
        raise InputError("--by needs a name.")
    with seeded(arguments.url, arguments.token_file) as server:
        for name in arguments.writes:
            write = getattr(Staging(server), arguments.verb)(name, arguments.by)
            print(f"{write.id}  {write.status}  {write.change.verb} {write.change.reference}", flush=True)
    return 0
