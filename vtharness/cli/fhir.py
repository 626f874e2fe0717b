"""The command `fhir`. Its imports are late, so that `--help` need not load an HTTP client."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from vtharness.cli import fhir_writes
from vtharness.cli.fhir_connecting import TOKEN_HELP, connected
from vtharness.cli.meter import meter
from vtharness.contracts.errors import InputError, WaitingForAnswers
from vtharness.report.text import counted, printable, table

if TYPE_CHECKING:
    from vtharness.fhir.planning import Request


def add_commands(command: Callable[..., ArgumentParser]) -> None:
    fhir = command("fhir", "pull records from a FHIR server, or push an approved cohort to one", of_study=False)
    actions = fhir.add_subparsers(required=True, metavar="ACTION")

    def action(
        name: str, does: str, act: Callable[[Namespace], int], of_study: bool = True, connects: bool = True
    ) -> ArgumentParser:
        one = actions.add_parser(name, help=does, description=does[0].upper() + does[1:] + ".", allow_abbrev=False)
        if of_study:
            one.add_argument("study", metavar="STUDY", help="the study's folder")
        one.add_argument("url", metavar="URL", help="the server's base address")
        if connects:
            one.add_argument("--token-file", metavar="FILE", help=TOKEN_HELP)
        one.set_defaults(act=act)
        return one

    pull = action("pull", "copy a server's records into a folder, or carry on doing so", _pull, of_study=False)
    pull.add_argument("--to", required=True, metavar="DIR", help="a new folder, or an unfinished pull")
    pull.add_argument(
        "--method",
        choices=("system", "patient", "search"),
        help="a bulk export of everything or of all patients, or paged search (default: the first that is offered)",
    )
    pull.add_argument("--group", metavar="ID", help="a bulk export of this Group's patients")
    pull.add_argument(
        "--types", action="extend", nargs="+", default=[], metavar="TYPE", help="default: those that a study reads"
    )
    pull.add_argument("--page-size", type=int, default=500, metavar="N", help="for search (default: %(default)s)")
    pull.add_argument("--accept-errors", action="store_true", help="take an export that the server says is incomplete")
    pull.add_argument("--restart", action="store_true", help="discard the unfinished pull in the folder")

    push = action("push", "write the approved cohort to a server, once its plan is confirmed", _push)
    push.add_argument(
        "--identifier-system", metavar="URI", help="the study's patient ids are identifiers in it (default: Patient.id)"
    )
    withdraw = action("withdraw", "take back what a study wrote, once the plan is confirmed", _withdraw)
    withdraw.add_argument("--delete", action="store_true", help="delete it, and do not only mark it withdrawn")
    for one in (push, withdraw):
        one.add_argument("--confirm", metavar="PLAN", help="write without asking, if the plan still has this id")
        one.add_argument("--by", metavar="NAME", help="who confirms it, for the log (default: the login name)")
        one.add_argument("--skip-edited", action="store_true", help="leave what others changed, and write the rest")
        one.add_argument("--transaction-size", type=int, default=8, metavar="N", help="default: %(default)s")
        whose = one.add_mutually_exclusive_group()
        whose.add_argument("--moved", action="store_true", help="this folder takes over from the one that pushed")
        if one is push:
            whose.add_argument("--as-new", action="store_true", help="this copy is a study of its own")
    fhir_writes.add_actions(action)


def _pull(arguments: Namespace) -> int:
    from vtharness.fhir.bulk import ERRORS
    from vtharness.fhir.pull import pull

    options = ("method", "group", "types", "page_size", "accept_errors", "restart")
    with connected(arguments.url, arguments.token_file, meter) as client:
        record = pull(client, Path(arguments.to), **{name: getattr(arguments, name) for name in options})
    how = "search" if record["method"] == "search" else f"{record['method']} export"
    total = counted(sum(record["counts"].values()), "resource")
    _show(f"Pulled {total} by {how} into {arguments.to}.", table(list(record["counts"].items())))
    if (errors := Path(arguments.to, ERRORS)).exists():
        _show(f"The server's remarks, with {counted(record['errors'], 'error')}, are in {errors}.")
    return 0


def _push(arguments: Namespace) -> int:
    from vtharness.fhir.planning import Request

    request = Request(
        Path(arguments.study),
        identifier_system=arguments.identifier_system,
        skips_edited=arguments.skip_edited,
        has_moved=arguments.moved,
        as_new=arguments.as_new,
    )
    return _carry_out(arguments, request)


def _withdraw(arguments: Namespace) -> int:
    from vtharness.fhir.planning import Request

    request = Request(
        Path(arguments.study),
        withdraws=True,
        deletes=arguments.delete,
        skips_edited=arguments.skip_edited,
        has_moved=arguments.moved,
    )
    return _carry_out(arguments, request)


def _carry_out(arguments: Namespace, request: "Request") -> int:
    from vtharness.fhir.push import preview, push
    from vtharness.fhir.telling import plan_text

    if arguments.transaction_size < 1:
        raise InputError("--transaction-size must be at least 1.")
    with connected(arguments.url, arguments.token_file, meter) as client:
        if confirmed := arguments.confirm:
            plan = push(client, request, confirmed, arguments.by, arguments.transaction_size)
            _show(plan_text(plan), "")
        else:
            plan = preview(client, request)
            _show(plan_text(plan), "")
            if plan.actions:
                if not _is_confirmed():
                    _show(f"Nothing was written. To write exactly this, add --confirm {plan.id}")
                    return WaitingForAnswers.exit_code
                plan = push(client, request, plan.id, arguments.by, arguments.transaction_size)
    done = f"Changed {counted(len(plan.actions), 'resource')}, and verified the result. See {plan.ledger.file}."
    _show(done if plan.actions else "There is nothing to write.")
    return 0


def _is_confirmed() -> bool:
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        return False
    try:
        return input("Write this to the server? Type yes: ").strip().lower() == "yes"
    except EOFError:
        return False


def _show(*lines: str) -> None:
    meter.stop()
    print(printable("\n".join(lines)))
