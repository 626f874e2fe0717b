"""The command `mcp`."""

import logging
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path

from vtharness.cli import fhir_suite
from vtharness.cli.fhir_connecting import TOKEN_HELP, seeded
from vtharness.contracts.errors import InputError


def add_arguments(command: ArgumentParser) -> None:
    command.set_defaults(act=_serve)
    command.add_argument(
        "folder",
        nargs="?",
        default=".",
        metavar="FOLDER",
        help="a study, a folder of studies, or a run of the FHIR suite (default: this one)",
    )
    command.add_argument("--fhir", metavar="URL", help="adds the FHIR tools, for a server that the benchmark seeded")
    command.add_argument("--token-file", metavar="FILE", help=TOKEN_HELP)


def _serve(arguments: Namespace) -> int:
    # Imported late, since the SDK is slow to load.
    from vtharness.fhir.tools import Tools
    from vtharness.mcp.fhir import add_tools, server_for_suite
    from vtharness.mcp.server import server_for

    # The SDK turns logging on, and an agent's host may read it. A link to a next page can hold a token.
    logging.getLogger("httpx2").setLevel(logging.WARNING)
    with ExitStack() as opened:
        if fhir_suite.is_run(arguments.folder):
            if arguments.fhir:
                raise InputError("A run of the FHIR suite has its own server. Leave out --fhir.")
            run = opened.enter_context(fhir_suite.outside(arguments.folder, arguments.token_file))
            server = server_for_suite(run.call, run.brief, run.submit)
        else:
            server = server_for(Path(arguments.folder))
            if arguments.fhir:
                add_tools(server, Tools(opened.enter_context(seeded(arguments.fhir, arguments.token_file))))
        server.run()
    return 0
