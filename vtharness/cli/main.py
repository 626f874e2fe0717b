"""The command line's arguments, and the one place where errors become exit codes."""

import argparse
import atexit
import gc
import io
import os
import re
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from vtharness.cli import benchmark, fhir, mcp, preparing, profile, serving, skills
from vtharness.cli.meter import meter
from vtharness.contracts.errors import VtharnessError
from vtharness.contracts.resources import OUT_OF_MEMORY
from vtharness.report.text import printable


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        # A misplaced database address may hold a password.
        super().error(re.sub(r"(?s)\S*://.*", "[an address]", message))


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="vtharness",
        description="Emulate a clinical trial on health records.",
        epilog="Exit codes: 0 done, 1 failed, 2 bad input, 3 waiting for answers.",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, does: str, of_study: bool = True, changes: bool = False) -> argparse.ArgumentParser:
        one = commands.add_parser(name, help=does, description=does[0].upper() + does[1:] + ".", allow_abbrev=False)
        if of_study:
            one.add_argument("study", metavar="STUDY", help="the study's folder")
        if changes:
            one.add_argument("--by", metavar="NAME", help="who makes the change (default: the login name)")
            one.add_argument("--why", metavar="TEXT", help="the reason, for the log")
        return one

    demo = command("demo", "run an example protocol on a small synthetic hospital", of_study=False)
    demo.add_argument("--out", default="vtharness-demo", metavar="DIR", help="default: %(default)s")

    tutorial = command("tutorial", "write the tutorial's protocol and its simulated OMOP database", of_study=False)
    tutorial.add_argument("--out", default="vtharness-tutorial", metavar="DIR", help="default: %(default)s")

    new = command("new", "write a protocol to start from", of_study=False)
    new.add_argument("file", nargs="?", default="protocol.md", metavar="FILE", help="default: %(default)s")
    atlas = command("import", "write a protocol from ATLAS cohort definitions", of_study=False)
    atlas.set_defaults(command="import_cohorts")
    atlas.add_argument("arms", nargs="+", metavar="COHORT", help="a JSON file for each arm, the comparator last")
    atlas.add_argument(
        "--outcome", action="extend", nargs="+", default=[], metavar="COHORT", help="the first is primary; may repeat"
    )
    atlas.add_argument("--out", default="protocol.yaml", metavar="FILE", help="default: %(default)s")
    check = command("check", "show how a protocol is read, with no database", of_study=False)
    check.add_argument("protocol", metavar="PROTOCOL")
    check.add_argument(
        "--skills", action="extend", nargs="+", default=[], metavar="PACK", help="packs with more terminology"
    )
    check.add_argument("--json", action="store_true")

    run = command("run", "turn a protocol into a cohort and its estimates", of_study=False, changes=True)
    run.add_argument(
        "protocol", metavar="PROTOCOL", help="Word, PDF, HTML, Markdown, text, a registry record, ATLAS JSON, or YAML"
    )
    run.add_argument(
        "--source",
        required=True,
        metavar="PATH_OR_URL",
        help="a folder of CSV, Parquet or FHIR JSON, a DuckDB or SQLite file, or a server's URL",
    )
    run.add_argument("--out", required=True, metavar="STUDY", help="a new folder, or a study to revise")
    run.add_argument(
        "--skills",
        action="extend",
        nargs="+",
        default=[],
        metavar="PACK",
        help="a folder of skills or a shipped pack; may repeat",
    )
    for one in (check, run):
        one.add_argument(
            "--codes",
            action="extend",
            nargs="+",
            metavar="FILE",
            help="the study's own code lists: a CSV, xlsx or ATLAS JSON file, or a folder of them; may repeat",
        )
    run.add_argument(
        "--reasoner", default="builtin", help="builtin (default), anthropic:MODEL, openai:MODEL or external"
    )
    run.add_argument(
        "--knowledge",
        default="staged",
        metavar="POLICY",
        help="how skills are shown: staged (default), retrieval, retrieval-no-procedures or schema-only",
    )
    run.add_argument(
        "--accept-defaults", action="store_true", help="answer the questions that have a default, on the record"
    )
    run.add_argument("--blind", action="store_true", help="hide each revision's estimates until it is approved")
    run.add_argument("--answers", metavar="FILE", help="answers saved by `questions --save`")
    run.add_argument("--refresh", action="store_true", help="read the source again, even where it seems unchanged")

    questions = command("questions", "list the open questions")
    questions.add_argument("--json", action="store_true")
    questions.add_argument("--answered", action="store_true", help="list the answered ones instead")
    questions.add_argument("--save", metavar="FILE", help="write the answers so far to a file, for `run --answers`")

    answer = command("answer", "answer a question, or change an earlier answer, and carry on", changes=True)
    answer.add_argument("question", metavar="QUESTION_ID")
    answer.add_argument("text", metavar="TEXT", help="an option, its number, or the sentence reworded")

    revise = command("revise", "replace, add, remove or move one part of the protocol", changes=True)
    revise.add_argument(
        "subject",
        metavar="ID",
        help="such as E2, time_zero, arm1, O1 or analysis1; inclusion, exclusion, outcome, analysis, variant, "
        "definition or arm adds one",
    )
    revise.add_argument("text", nargs="?", metavar="TEXT")
    revise.add_argument("--remove", action="store_true")
    revise.add_argument("--before", metavar="ID", help="move it before this one")
    for one in (answer, revise):
        one.add_argument("--preview", action="store_true", help="show what would change, and change nothing")

    command("status", "say what is open, stale or approved").add_argument("--json", action="store_true")
    report = command("report", "print the read-back and the results, and write the report as one HTML file")
    report.add_argument("--out", metavar="FILE", help="default: report.html in the study")
    report.add_argument("--exact-counts", action="store_true", help="show counts from 1 to 10 too; not for sharing")
    command("sensitivity", "show how each criterion and each answer moves the cohort and the estimate").add_argument(
        "--json", action="store_true"
    )
    command("log", "list the revisions").add_argument(
        "--exchanges", action="store_true", help="list the requests to a model instead, with tokens and time"
    )
    diff = command("diff", "compare two revisions (default: the last two with products)")
    diff.add_argument("earlier", nargs="?", type=int, metavar="EARLIER")
    diff.add_argument("later", nargs="?", type=int, metavar="LATER")
    diff.add_argument("--patients", action="store_true", help="list the patients too")
    command("undo", "restore the revision before the last change", changes=True)
    command("approve", "sign the current revision").add_argument("--by", required=True, metavar="NAME")
    replay = command("replay", "rebuild the products from the stored contracts, and verify their hashes")
    replay.add_argument("--source", metavar="PATH_OR_URL", help="where the source is now, if it has moved")
    command("explain", "show the source rows that decided each criterion for one patient").add_argument(
        "patient", metavar="PATIENT_ID"
    )
    export = command("export", "write the products, the estimates and the analysis table as files")
    export.add_argument("--to", required=True, metavar="DIR")
    export.add_argument("--format", choices=("csv", "parquet"), default="csv")
    sql = command("sql", "print a script that yields the products, for a site that must run it by hand")
    sql.add_argument("--dialect", required=True, metavar="NAME", help="duckdb, postgres or spark")
    sql.add_argument("--product", metavar="NAME", help="one statement, such as attrition (default: all)")

    command("brief", "print the next decision for an outside agent").add_argument("--json", action="store_true")
    submit = command("submit", "hand in an outside agent's reply to the brief, and print the next one")
    submit.add_argument("file", metavar="FILE", help="the reply as JSON, or - for standard input")
    submit.add_argument("--brief", metavar="ID", help="refuse the reply unless the study is still at this brief")
    submit.add_argument("--json", action="store_true")
    mcp.add_arguments(command("mcp", "serve any agent over MCP, on standard input and output", of_study=False))
    serving.add_arguments(command("serve", "review studies in a browser", of_study=False))
    for name in ("serve", "run", "answer", "revise", "sensitivity", "replay", "explain", "submit"):
        _add_resources(commands.choices[name])
    preparing.add_commands(command)
    _add_resources(commands.choices["prepare"])
    profile.add_commands(command)
    _add_resources(commands.choices["profile"])
    skills.add_commands(command, _add_resources)
    fhir.add_commands(command)
    benchmark.add_commands(command)
    return parser


def _add_resources(command: argparse.ArgumentParser) -> None:
    command.add_argument("--threads", type=int, metavar="N", help="default: one for each core")
    command.add_argument("--memory-limit", metavar="SIZE", help="such as 2GB; past it, queries spill to disk")
    command.add_argument("--timeout", type=float, metavar="SECONDS", help="cancel a statement that runs longer")


def _tune_process() -> None:
    """Only for a process that is all ours."""
    # Nearly all that a command makes lives to its end, so the collector would search it again and again for nothing.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    # pydantic would search every installed package for plugins, and show them what it validates.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    if argv is None:
        _tune_process()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        # Imported late, so that `--help` need not load a database.
        from vtharness.cli import commands

        if "threads" in arguments:
            meter("Opening the study and its source")
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say(f"Warning: {message}")
            code: int = (vars(arguments).get("act") or getattr(commands, arguments.command))(arguments)
        sys.stdout.flush()
        return code
    except VtharnessError as error:
        _say(f"Error: {error}")
        return error.exit_code
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        _say(f"Error: {error.filename or 'A file'} could not be used: {error.strerror or error}.")
        return (
            2 if isinstance(error, FileNotFoundError | PermissionError | IsADirectoryError | NotADirectoryError) else 1
        )
    except (Exception, KeyboardInterrupt) as error:
        # DuckDB turns Ctrl-C into an error of its own.
        if isinstance(error, KeyboardInterrupt) or error.args == ("Query interrupted",):
            _say("Stopped. The last revision is unchanged.")
            return 1
        if type(error).__name__ == "OutOfMemoryException":
            _say(f"Error: {OUT_OF_MEMORY}")
            return 1
        if os.environ.get("VTHARNESS_DEBUG"):
            raise
        # The message could quote a cell of patient data.
        _say(
            f"Error: vtharness met an unexpected {type(error).__name__}. Set VTHARNESS_DEBUG=1 to see where, "
            "and report it."
        )
    finally:
        meter.stop()
    return 1


def _say(message: str) -> None:
    meter.stop()
    print(printable(message), file=sys.stderr)
