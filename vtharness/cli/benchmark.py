"""The commands `synth` and `bench`. Their imports are late, so that `--help` need not load a database."""

import json
import shlex
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from vtharness.cli import fhir_suite, learning, preparation_suite
from vtharness.contracts.errors import InputError, WaitingForAnswers
from vtharness.report.text import counted, printable

_HOSPITALS = "simple, clinical, federated or enterprise"
# Each adds its action, given `action(name, does, act, *shared options)`.
_SUITES: list[Callable[[Callable[..., ArgumentParser]], None]] = [
    fhir_suite.add_suite,
    learning.add_suite,
    preparation_suite.add_suite,
]
_NAMES: dict[str, Any] = {"nargs": "+", "action": "extend", "default": None}
_OPTIONS: dict[str, dict[str, Any]] = {
    "--out": {
        "default": "vtharness-bench",
        "metavar": "DIR",
        "help": "a run to make or resume (default: vtharness-bench)",
    },
    "--hospitals": {**_NAMES, "metavar": "NAME", "help": f"{_HOSPITALS} (default: all)"},
    "--protocols": {**_NAMES, "metavar": "NAME", "help": "as `bench tasks` names them (default: all)"},
    "--reasoner": {"default": "builtin", "help": "builtin (default), anthropic:MODEL, openai:MODEL or external"},
    "--knowledge": {
        **_NAMES,
        "metavar": "POLICY",
        "help": "staged (default), retrieval, retrieval-no-procedures, schema-only, or all",
    },
    "--repeats": {"type": int, "default": 1, "metavar": "K", "help": "runs of each workflow (default: 1)"},
    "--prose-only": {"action": "store_true", "default": False, "help": "take the typed facts out of the sites' skills"},
    "--patients": {"type": int, "default": 2000, "metavar": "N", "help": "default: 2000; at most 50000 can be scored"},
    "--seed": {"type": int, "default": 1, "metavar": "S", "help": "default: 1"},
    "--jobs": {"type": int, "default": None, "metavar": "N", "help": "worker processes (default: one per core)"},
}


def _option(name: str, **changes: Any) -> dict[str, Any]:
    return _OPTIONS[name] | changes


def add_commands(command: Callable[..., ArgumentParser]) -> None:
    synth = command("synth", "write one of the benchmark's synthetic hospitals as a DuckDB file", of_study=False)
    synth.add_argument("name", metavar="NAME", help=_HOSPITALS)
    synth.add_argument("--out", required=True, metavar="FILE.duckdb", help="a new file")
    synth.add_argument("--patients", **_option("--patients", help="default: 2000; at most 1000000"))
    synth.add_argument("--seed", **_OPTIONS["--seed"])
    synth.add_argument("--relabelled", action="store_true", help="the same facts, with every id replaced")
    synth.set_defaults(act=_synth)

    bench = command("bench", "run the benchmark, or score another system on it", of_study=False)
    for name, option in _OPTIONS.items():
        bench.add_argument(name, **option)
    bench.set_defaults(act=_run)
    actions = bench.add_subparsers(metavar="[ACTION]", prog=bench.prog)

    def action(name: str, does: str, act: Callable[[Namespace], int], *options: str) -> ArgumentParser:
        one = actions.add_parser(name, help=does, description=f"{does[0].upper()}{does[1:]}.", allow_abbrev=False)
        for option in options:
            # A default here would undo the same option given before the action.
            one.add_argument(option, **_option(option, default=SUPPRESS))
        one.set_defaults(act=act)
        return one

    action("run", "run and score the workflows (the default action)", _run, *_OPTIONS)
    for_grounding = (name for name in _OPTIONS if name not in ("--protocols", "--repeats"))
    action("grounding", "run and score the source-grounding tasks alone", _grounding, *for_grounding)
    score = action("score", "score another system's five CSV files", _score, "--patients", "--seed")
    score.add_argument(
        "folder", metavar="FOLDER", help="the products on the original database, with the arm names of `bench tasks`"
    )
    score.add_argument("--protocol", required=True, metavar="NAME")
    score.add_argument("--clarified", action="store_true", help="they were made after the clarification")
    score.add_argument("--relabelled", metavar="FOLDER", help="the products on the relabelled copy")
    score.add_argument("--json", action="store_true")
    tasks = action("tasks", "write the protocols, their clarifications and the sites' skills", _tasks)
    tasks.add_argument("--to", required=True, metavar="DIR", help="a new folder")
    for add_suite in _SUITES:
        add_suite(action)


def _synth(arguments: Namespace) -> int:
    from vtharness.bench.folder import pack_of
    from vtharness.bench.truth import Population
    from vtharness.synth import hospitals

    name, out, population = arguments.name, Path(arguments.out), Population(arguments.patients, arguments.seed)
    if name not in hospitals.NAMES:
        raise InputError(f'There is no synthetic hospital "{name}". Choose one of: {", ".join(hospitals.NAMES)}.')
    if out.exists() or out.is_symlink():
        raise InputError(f"{out} exists, and is not overwritten. Delete it, or name another file.")
    hospitals.write(name, population.facts(arguments.relabelled), out)
    _show(
        f"Wrote the {name} hospital to {out}: {counted(population.patients, 'patient')}, seed {population.seed}"
        f"{', relabelled' * arguments.relabelled}. Use it with the skill pack {pack_of(name)}:\n"
        f"  vtharness run PROTOCOL --source {shlex.quote(str(out))} --skills {pack_of(name)} --out STUDY"
    )
    return 0


def _run(arguments: Namespace) -> int:
    return _bench(arguments, workflows=True, grounding=not arguments.hospitals and not arguments.protocols)


def _grounding(arguments: Namespace) -> int:
    return _bench(arguments, workflows=False, grounding=True)


def _bench(arguments: Namespace, workflows: bool, grounding: bool) -> int:
    from vtharness.bench import report, runner, workers
    from vtharness.bench.folder import Folder, Settings

    settings = Settings(**{name: getattr(arguments, name) for name in ("patients", "seed", "reasoner", "prose_only")})
    selection = runner.Selection(
        hospitals=arguments.hospitals or (),
        protocols=arguments.protocols or (),
        policies=arguments.knowledge or ("staged",),
        repeats=arguments.repeats,
        workflows=workflows,
        grounding=grounding,
    )
    processes = workers.cores() if arguments.jobs is None else arguments.jobs
    outcome = runner.run(Folder(Path(arguments.out), settings), selection, processes, _progress)
    if isinstance(outcome, list):
        _show(
            "These studies wait for an outside agent. Take each through `vtharness brief STUDY` and "
            "`vtharness submit STUDY FILE`, then run this command again.",
            *(str(one.study) for one in outcome),
        )
        return WaitingForAnswers.exit_code
    _show(report.report(outcome), "", f"The report is saved in {arguments.out}, as text and JSON.")
    return 0


def _score(arguments: Namespace) -> int:
    from vtharness.bench.report import verdict
    from vtharness.bench.submissions import score_files
    from vtharness.bench.truth import Population

    population = Population(arguments.patients, arguments.seed)
    copy = Path(arguments.relabelled) if arguments.relabelled else None
    score = score_files(Path(arguments.folder), copy, arguments.protocol, arguments.clarified, population)
    if arguments.json:
        print(json.dumps({"complete": score.is_complete, **score.model_dump()}, indent=1))
    else:
        when = "after" if arguments.clarified else "before"
        sample = f"{counted(population.patients, 'patient')}, seed {population.seed}"
        _show(f"{arguments.protocol}, {when} its clarification. {sample}.", "", verdict(score))
    return 0


def _tasks(arguments: Namespace) -> int:
    from vtharness.bench.handout import write_tasks

    write_tasks(Path(arguments.to))
    _show(f"Wrote the tasks to {arguments.to}. Start with its tasks.yaml. `vtharness synth` writes the databases.")
    return 0


def _show(*lines: str) -> None:
    print(printable("\n".join(lines)))


def _progress(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)
