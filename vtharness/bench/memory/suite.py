"""Runs the memory suite, and reports it."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from vtharness.bench import workers
from vtharness.bench.folder import Folder, Settings, store
from vtharness.bench.memory.trials import STARTS, Run, Trial, trials_of
from vtharness.bench.tasks import tasks
from vtharness.bench.truth import task_named
from vtharness.contracts.base import Contract
from vtharness.contracts.errors import InputError
from vtharness.report.text import counted, table, wrapped
from vtharness.synth.hospitals import NAMES

# With fewer questions than this before any learning, halving them would show little.
ENOUGH = 20
_HALVES = ("first half", "second half")
_COLUMNS = (
    *("Hospital", "Start", "Learned from", "Lessons", "Asked", "With memory", "Floor"),
    *("Complete", "With memory", "Broken", "Target"),
)
_KEY = (
    "Each row counts the half that was not learned from. The target is half the questions and no broken study. The "
    "floor counts its questions about something that the other half was never asked about."
)


class Measured(Contract):
    settings: Settings
    trials: tuple[Trial, ...]


def run(
    folder: Folder,
    hospitals: Sequence[str],
    protocols: Sequence[str],
    starts: Sequence[str],
    jobs: int,
    progress: Callable[[str], None],
) -> str:
    folder.settings.population.check_can_be_scored()
    if unknown := set(hospitals) - set(NAMES):
        raise InputError(f'There is no synthetic hospital "{min(unknown)}". Choose among: {", ".join(NAMES)}.')
    if unknown := set(starts) - set(STARTS):
        raise InputError(f'There is no start "{min(unknown)}". Choose among: {", ".join(STARTS)}.')
    named = [task_named(name) for name in protocols]
    chosen = [one for one in tasks() if one in named or not named]
    if len(chosen) < 2:
        raise InputError("Memory needs at least two protocols: one to learn from, and one to try.")
    if jobs < 1:
        raise InputError(f"--jobs must be at least 1, not {jobs}.")
    begun = [one for one in STARTS if one in starts or not starts]
    work = {
        name: partial(trials_of, folder, name, chosen, begun) for name in NAMES if name in hospitals or not hospitals
    }
    with folder.claimed():
        progress(f"Drafting {counted(len(work), 'pack')}, and running {len(chosen)} protocols twice from each start")
        done = {}
        for name, done[name] in workers.completed(work, jobs):
            progress(f"Measured the {name} hospital")
        measured = Measured(settings=folder.settings, trials=tuple(one for name in work for one in done[name]))
        store(folder.path / "memory.json", measured)
        store(folder.path / "memory.txt", (text := report(measured)) + "\n")
    return text


def verdict(without: Sequence[Run], with_memory: Sequence[Run], made_stale: int) -> str:
    before, after = _asked(without).total(), _asked(with_memory).total()
    if made_stale or _changed(without, with_memory):
        return "missed: broke a study"
    if before < ENOUGH:
        return f"under {ENOUGH} to halve"
    return "met" if 2 * after <= before else "missed"


def floor(taught: Sequence[Run], held_out: Sequence[Run]) -> int:
    """The held-out questions about something that no study of the other half was asked about."""
    met = {thing for run in taught for things in run.things for thing in things}
    return sum(not met.issuperset(things) for run in held_out for things in run.things)


def report(measured: Measured) -> str:
    settings = measured.settings
    head = (
        f"Memory, reasoner {settings.reasoner}: {counted(settings.patients, 'patient')}, seed {settings.seed}, "
        f'vtharness {settings.version}. From the start "open", only the draft\'s wrong guesses were answered in the '
        'pack; from "answered", all its questions were. "plain" is "answered" with protocols that give no ICD lists '
        'and do not say "given".'
    )
    return "\n\n".join([wrapped(head), results(measured.trials)])


def results(trials: Sequence[Trial]) -> str:
    rows: list[list[object]] = [list(_COLUMNS)]
    for trial in trials:
        for half, one, other in zip(_HALVES, trial.directions, reversed(trial.directions), strict=True):
            asked = [_asked(runs).total() for runs in (one.without, one.with_memory)]
            complete = [f"{_complete(runs)} of {len(runs)}" for runs in (one.without, one.with_memory)]
            broken = one.made_stale + _changed(one.without, one.with_memory)
            outcome = verdict(one.without, one.with_memory, one.made_stale)
            least = floor(other.without, one.without)
            rows.append([trial.hospital, trial.start, half, one.lessons, *asked, least, *complete, broken, outcome])
    return "\n\n".join([wrapped(_KEY), table(rows, left=3, indent=0), *map(_details, trials)])


def _details(trial: Trial) -> str:
    without = [run for one in trial.directions for run in one.without]
    with_memory = [run for one in trial.directions for run in one.with_memory]
    after, conflicts = _asked(with_memory), sum(one.conflicts for one in trial.directions)
    topics = sorted(_asked(without) | after, key=lambda topic: (-_asked(without)[topic], topic))
    lines = [
        f"{trial.hospital}, {trial.start}: {trial.answered_first} answered in the pack, whose first draft had "
        f"{counted(trial.draft_questions, 'question')}; {counted(conflicts, 'conflict')} in learning",
        *(f"  {topic}: {_asked(without)[topic]} without memory, {after[topic]} with" for topic in topics),
    ]
    for half, direction in zip(_HALVES, trial.directions, strict=True):
        if direction.widened:
            lines.append(wrapped("; ".join(direction.widened), 2, f"Widened from the {half}: "))
    for label, runs in (("Incomplete without memory: ", without), ("Incomplete with memory: ", with_memory)):
        failed = (one for one in runs if not one.score.is_complete)
        lines += [wrapped(f"{one.protocol}, {one.score.cause}: {one.score.detail}", 2, label) for one in failed]
    return "\n".join(lines)


def _asked(runs: Sequence[Run]) -> Counter[str]:
    return sum((Counter(one.asked) for one in runs), Counter())


def _complete(runs: Sequence[Run]) -> int:
    return sum(one.score.is_complete for one in runs)


def _changed(without: Sequence[Run], with_memory: Sequence[Run]) -> int:
    """Studies that had products, and with memory have other ones that are not the true ones, or none."""
    return sum(
        bool(before.products) and before.products != after.products and not after.score.is_complete
        for before, after in zip(without, with_memory, strict=True)
    )
