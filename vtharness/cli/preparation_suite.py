"""The action `bench preparation`. Its imports are late, so that `--help` need not load a database."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

from vtharness.cli.meter import meter
from vtharness.report.text import printable


def add_suite(action: Callable[..., ArgumentParser]) -> None:
    one = action("preparation", "put requests to `prepare`, and judge the rows", _bench, "--seed", "--jobs")
    one.add_argument("--out", default=SUPPRESS, metavar="DIR", help="for the report (default: vtharness-bench)")
    one.add_argument("--reasoner", default=SUPPRESS, help="builtin (default), anthropic:MODEL or openai:MODEL")
    one.add_argument("--repeats", type=int, default=SUPPRESS, metavar="K", help="each with new rows (default: 1)")
    one.add_argument("--tasks", nargs="+", action="extend", default=[], metavar="NAME", help="or templates, or groups")
    one.add_argument("--split", choices=("all", "training", "held-out"), default="all", help="default: %(default)s")


def _bench(arguments: Namespace) -> int:
    from vtharness.bench import workers
    from vtharness.bench.preparation import suite, tasks

    settings = suite.Settings(reasoner=arguments.reasoner, seed=arguments.seed, repeats=arguments.repeats)
    jobs = workers.cores() if arguments.jobs is None else arguments.jobs
    text = suite.run(settings, tasks.chosen(arguments.tasks, arguments.split), Path(arguments.out), jobs, meter)
    meter.stop()
    print(printable(f"{text}\n\nThe report is saved in {arguments.out}, as text and JSON."))
    return 0
