"""The command `prepare`. Its imports are late, so that `--help` need not load a database."""

import json
import shlex
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vtharness.cli.meter import meter
from vtharness.contracts.errors import InputError, WaitingForAnswers
from vtharness.report.text import printable

if TYPE_CHECKING:
    from vtharness.contracts.preparing import Proposal
    from vtharness.preparation.preparer import Preparer


def add_commands(command: Callable[..., ArgumentParser]) -> None:
    one = command("prepare", "propose steps that studies read a source through, and apply them", of_study=False)
    one.set_defaults(act=_prepare)
    one.add_argument("source", metavar="SOURCE", help="a folder, a database file or a server's URL")
    one.add_argument("request", nargs="?", metavar="REQUEST", help='in words, such as "drop duplicate labs"')
    one.add_argument(
        "--skills",
        action="extend",
        nargs="+",
        default=[],
        metavar="PACK",
        help="the site's packs; steps are saved to the last, a folder of your own, which may be new",
    )
    other = one.add_mutually_exclusive_group()
    other.add_argument("--step", metavar="YAML", help="a step or a list of steps, written out or in a file")
    other.add_argument("--list", action="store_true", help="show the saved steps")
    other.add_argument("--remove", nargs="+", metavar="NAME", help="take saved steps out")
    other.add_argument("--export", metavar="DIR", help="write the prepared tables as files")
    one.add_argument("--format", choices=("csv", "parquet"), default="csv", help="of --export")
    one.add_argument("--confirm", metavar="PLAN", help="apply the plan, if it is still the one with this id")
    one.add_argument("--reasoner", default="builtin", help="builtin (default), anthropic:MODEL or openai:MODEL")
    one.add_argument("--no-profile", action="store_true", help="do not profile the source, which reads every table")
    one.add_argument("--json", action="store_true")


def _prepare(arguments: Namespace) -> int:
    from vtharness.contracts.resources import Resources
    from vtharness.preparation.preparer import Preparer
    from vtharness.report import proposals
    from vtharness.sources import locate

    if sum(map(bool, (arguments.request, arguments.step, arguments.list, arguments.remove, arguments.export))) != 1:
        raise InputError("Give one of: a request, right after SOURCE; --step; --list; --remove; --export.")
    if arguments.export and Path(arguments.export).resolve().is_relative_to(locate(arguments.source)):
        raise InputError("The source is only ever read. Export to a folder outside it.")
    resources = Resources(threads=arguments.threads, memory_limit=arguments.memory_limit, timeout=arguments.timeout)
    options = {"reasoner": arguments.reasoner, "with_profile": not arguments.no_profile}
    meter("Reading the source")
    with Preparer.open(arguments.source, arguments.skills, resources, **options) as preparer:
        if arguments.list:
            listed = [one.model_dump(mode="json", exclude_defaults=True) for one in preparer.steps]
            _show(json.dumps(listed, indent=2) if arguments.json else proposals.steps(preparer.steps))
        elif arguments.export:
            paths = [str(path) for path in preparer.export(arguments.export, arguments.format, resources)]
            _show(json.dumps(paths, indent=2) if arguments.json else "\n".join(paths))
        elif arguments.remove:
            return _settle(preparer, preparer.propose_removal(arguments.remove), arguments)
        else:
            return _settle(preparer, preparer.propose(arguments.request or _steps(arguments.step)), arguments)
    return 0


def _steps(given: str) -> list[Any]:
    from vtharness.contracts import yaml_text

    is_written_out = ": " in given
    try:
        text = given if is_written_out else Path(given).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{given} is not UTF-8 text. Save it as UTF-8.") from None
    found = yaml_text.parse(text, "--step" if is_written_out else given)
    found = found["steps"] if isinstance(found, dict) and found.keys() == {"steps"} else found
    return found if isinstance(found, list) else [found]


def _settle(preparer: "Preparer", proposal: "Proposal", arguments: Namespace) -> int:
    from vtharness.report import proposals

    if not arguments.json:
        _show(proposals.proposal(proposal))
    is_plan = proposal.status == "plan"
    if is_plan and arguments.confirm not in (None, proposal.id):
        raise InputError(f"The plan is {proposal.id}, and not the one that was confirmed. Nothing is changed.")
    is_applied = is_plan and (bool(arguments.confirm) or (bool(preparer.pack) and not arguments.json and _agrees()))
    path = preparer.apply(proposal) if is_applied else None
    if arguments.json:
        _show(json.dumps(proposal.model_dump(mode="json") | {"applied": is_applied}, indent=2))
    elif path:
        _show(f"\nSaved in {path}. Studies read through it with: --skills {shlex.join(preparer.skills)}")
    elif is_plan:
        own = "" if preparer.pack else ", and a folder of your own last in --skills"
        _show(f"\nNothing is changed yet. To apply it, run this again with --confirm {proposal.id}{own}.")
    return WaitingForAnswers.exit_code if proposal.status == "question" or (is_plan and not is_applied) else 0


def _agrees() -> bool:
    try:
        is_terminal = sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()
        return bool(is_terminal) and input("\nApply this plan? Type yes or no: ").strip().casefold() in ("y", "yes")
    except EOFError:
        return False


def _show(text: str) -> None:
    meter.stop()
    print(printable(text))
