"""The arguments of `serve`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from vtharness.cli.meter import meter


def add_arguments(command: ArgumentParser) -> None:
    command.set_defaults(act=_serve)
    command.add_argument("folder", metavar="STUDY", help="a study, or a folder of studies")
    command.add_argument("--port", type=int, default=0, metavar="N", help="default: any free one")
    command.add_argument(
        "--source",
        action="append",
        default=[],
        metavar="NAME=SOURCE",
        help="a source that new studies may use, of which the page shows only the name; may repeat",
    )
    command.add_argument(
        "--skills",
        action="append",
        default=[],
        metavar="[NAME=]PACK",
        help="a skill pack for the source of that name, or for all; may repeat",
    )
    command.add_argument("--reasoner", default="builtin", help="for new studies, as for `run`")


def _serve(arguments: Namespace) -> int:
    meter.stop()
    # Imported late, since the web framework is slow to load.
    from vtharness.contracts.resources import Resources
    from vtharness.reasoners.names import check_name
    from vtharness.web.app import serve
    from vtharness.web.shelf import Shelf, named_sources

    check_name(arguments.reasoner)
    shelf = Shelf(
        Path(arguments.folder).resolve(),
        named_sources(arguments.source, arguments.skills),
        arguments.reasoner,
        Resources(arguments.threads, arguments.memory_limit, arguments.timeout),
    )

    def announce(address: str) -> None:
        print(f"Open {address}\nWhoever has this address can see patient data. Ctrl-C stops the server.", flush=True)

    serve(shelf, arguments.port, announce)
    return 0
