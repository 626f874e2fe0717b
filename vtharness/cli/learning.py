"""`skills learn`, `skills forget` and `bench memory`. Imports are late, so that `--help` need not load a database."""

import json
import shlex
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vtharness.report.text import counted, printable, wrapped

if TYPE_CHECKING:
    from vtharness.knowledge.lessons import Lesson
    from vtharness.onboarding.memory.learning import Learning, Proposal

_IDS: dict[str, Any] = {"action": "extend", "nargs": "+", "default": [], "metavar": "ID"}
_STATUS = {"new": "new", "repeated": "adds an origin", "known": "learned already", "conflict": "CONFLICT"}


def add_verbs(verb: Callable[..., ArgumentParser]) -> None:
    learn = verb("learn", "propose skills from a study's answers and repairs, and keep those that are accepted", _learn)
    learn.add_argument("study", metavar="STUDY", help="the study's folder")
    learn.add_argument("--accept", **_IDS, help="these proposals, or `all` that have no conflict")
    learn.add_argument("--widen", **_IDS, help="make these conventions, or `all`, the rule for every protocol")
    learn.add_argument("--replace", **_IDS, help="accept these in place of what they conflict with")
    learn.add_argument(
        "--to", metavar="PACK", help="default: the study's own pack, or ./NAME-learned over a shipped one"
    )
    learn.add_argument("--by", metavar="NAME", help="who accepts them (default: the login name)")
    forget = verb("forget", "take learned entries out of a pack, or list them", _forget)
    forget.add_argument("pack", metavar="PACK")
    forget.add_argument("ids", nargs="*", metavar="ID", help="with none, and no --study, they are only listed")
    forget.add_argument("--study", metavar="NAME", help="all that only this study taught")
    for one in (learn, forget):
        one.add_argument("--json", action="store_true")


def add_suite(action: Callable[..., ArgumentParser]) -> None:
    options = ("--out", "--hospitals", "--protocols", "--patients", "--seed", "--jobs")
    does = "learn on half of the protocols, and count the questions on the other half"
    action("memory", does, _bench, *options).add_argument(
        "--starts", action="extend", nargs="+", metavar="NAME", help="plain, open or answered (default: all)"
    )


def _learn(arguments: Namespace) -> int:
    from vtharness.onboarding.memory.learning import Learning
    from vtharness.study.revisions import login_name
    from vtharness.study.study import Study

    learning = Learning(Study(arguments.study), arguments.to, arguments.widen)
    chosen, replacing = arguments.accept, arguments.replace
    is_at_terminal = not arguments.json and sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()
    is_asked = is_at_terminal and not (chosen or replacing)
    if is_asked:
        chosen, replacing = _ask(learning)
    proposals = learning.proposals()
    taken = {one.id for one in learning.accept(chosen, arguments.by or login_name(), replacing)}
    if arguments.json:
        found = {
            "skill": str(learning.notebook.file),
            "packs": learning.packs,
            "proposals": [_as_data(one) | {"accepted": one.id in taken} for one in proposals],
            "not_learned": [one.model_dump() for one in learning.passed],
        }
        print(json.dumps(found, indent=2))
        return 0
    blocks = [] if is_asked else list(map(_described, proposals))
    passed = [wrapped(f"{one.about}, {one.topic}: {one.why}", 2, "- ") for one in learning.passed]
    blocks += ["\n".join(["Not learned", *passed])] * bool(passed)
    print(printable("\n\n".join([*blocks, _outcome(learning, proposals, taken)])))
    return 0


def _outcome(learning: "Learning", proposals: Sequence["Proposal"], taken: set[str]) -> str:
    left = [one for one in proposals if one.id not in taken and one.status != "known"]
    lines = []
    if taken:
        lines.append(f"Wrote {counted(len(taken), 'proposal')} to {learning.notebook.file}.")
        lines.append(f"Later studies use it with: --skills {shlex.join(learning.packs)}")
    elif left:
        lines.append(f"Nothing was written. `--accept all` or `--accept ID ...` writes to {learning.notebook.file}.")
    if conflicts := [one.id for one in left if one.conflicts]:
        lines.append(f"Left for a conflict: {', '.join(conflicts)}. `--replace ID` lets one stand.")
    return "\n".join(lines) or "There is nothing new to learn from this study."


def _ask(learning: "Learning") -> tuple[list[str], list[str]]:
    chosen: list[str] = []
    replacing: list[str] = []
    for one in learning.proposals():
        print(printable(f"\n{_described(one)}"))
        if one.status == "known" or any(each.is_final for each in one.conflicts):
            continue
        may_widen = one.may_widen and not one.conflicts
        replies = {"r": "replace what it conflicts with"} if one.conflicts else {"y": "yes"}
        widened = "take every offered list from now on" if one.trusts_all_lists else "widen it to every protocol"
        replies |= {"w": widened} if may_widen else {}
        prompt = f"Learn it? {'; '.join(f'{key}: {text}' for key, text in replies.items())}; Enter: no. "
        try:
            while (reply := input(prompt).strip().casefold()[:1]) not in ("", "n", *replies):
                pass
        except EOFError:
            break
        if reply == "w":
            learning.widened.add(one.id)
        if reply in replies:
            (replacing if reply == "r" else chosen).append(one.id)
    # Widening may bring a conflict that was not shown.
    late = [one for one in learning.proposals() if one.id in chosen and one.conflicts]
    for one in late:
        print(printable(f"\n{_described(one)}"))
    return [identity for identity in chosen if all(identity != one.id for one in late)], replacing


def _described(one: "Proposal") -> str:
    from vtharness.onboarding.memory.prose import origin, statement

    lesson = one.lesson
    lines = [f"{one.id} ({_STATUS[one.status]}), under {lesson.role}", wrapped(statement(lesson), 2)]
    if lesson.scope == "words" and not lesson.quoted:
        lines.append(wrapped(one.written, 2, "Words: "))
    elif lesson.form == "option" and lesson.scope != "words":
        lines.append(wrapped(one.written, 2, "Asked: "))
    for name, binding in lesson.bindings.items():
        lines.append(wrapped(binding.model_dump_json(exclude_defaults=True), 2, f"{name}: "))
    lines += [wrapped(origin(each), 2, "From: ") for each in lesson.origins]
    lines += [wrapped(f'It takes the place of a skill\'s default, "{one.default}".', 2)] * bool(one.default)
    lines += [wrapped(each.text, 2, "Conflict: ") for each in one.conflicts]
    if one.may_widen:
        rule = "to take every list that is offered" if one.trusts_all_lists else "whatever the words"
        lines.append(f"  If it is the site's rule, {rule}: --widen {one.id}")
    return "\n".join(lines)


def _entry(lesson: "Lesson") -> dict[str, object]:
    from vtharness.onboarding.memory.prose import statement

    facts = lesson.model_dump(mode="json", exclude_defaults=True)
    return {"id": lesson.id, "text": statement(lesson), "scope": lesson.scope, "role": lesson.role, "facts": facts}


def _as_data(one: "Proposal") -> dict[str, object]:
    conflicts = [each.text for each in one.conflicts]
    return _entry(one.lesson) | {"id": one.id, "status": one.status, "may_widen": one.may_widen, "conflicts": conflicts}


def _forget(arguments: Namespace) -> int:
    from vtharness.knowledge.packs import locate
    from vtharness.knowledge.writing import own_pack
    from vtharness.onboarding.memory.notebook import Notebook, forget
    from vtharness.onboarding.memory.prose import paragraph

    pack, study = locate(arguments.pack), arguments.study and Path(arguments.study).resolve().name
    is_listing = not arguments.ids and not study
    lessons = Notebook(own_pack(pack)).read() if is_listing else forget(pack, arguments.ids, study)
    if arguments.json:
        print(json.dumps({"learned" if is_listing else "forgotten": list(map(_entry, lessons))}, indent=2))
        return 0
    closing = (
        f"{len(lessons)} learned. Name those to forget."
        if is_listing
        else f"Forgot {len(lessons)}. A study that took one of them is now stale, and asks when it is run again."
    )
    print(printable("\n\n".join([*(wrapped(paragraph(one)) for one in lessons), closing])))
    return 0


def _bench(arguments: Namespace) -> int:
    from vtharness.bench import workers
    from vtharness.bench.folder import Folder, Settings
    from vtharness.bench.memory import suite
    from vtharness.contracts.errors import InputError

    if arguments.reasoner != "builtin":
        raise InputError("The memory suite runs with the built-in reasoner, whose questions its analyst can answer.")
    folder = Folder(Path(arguments.out), Settings(patients=arguments.patients, seed=arguments.seed))
    jobs = workers.cores() if arguments.jobs is None else arguments.jobs
    progress = partial(print, file=sys.stderr, flush=True)
    hospitals, protocols, starts = arguments.hospitals or (), arguments.protocols or (), arguments.starts or ()
    report = suite.run(folder, hospitals, protocols, starts, jobs, progress)
    print(printable(f"{report}\n\nThe report is saved in {arguments.out}, as memory.txt and memory.json."))
    return 0
