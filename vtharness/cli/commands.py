"""One function per command, named after it. Each returns the exit code.

What only one command needs is imported there, so that the others start sooner.
"""

import json
import shlex
import sys
from argparse import Namespace
from contextlib import AbstractContextManager, nullcontext
from importlib.resources import files
from pathlib import Path
from typing import Any

from vtharness.cli import drafting, fhir_suite
from vtharness.cli.meter import meter
from vtharness.contracts import limits, yaml_text
from vtharness.contracts.errors import InputError, WaitingForAnswers
from vtharness.contracts.study import Revision
from vtharness.documents.files import imported, read_text
from vtharness.report import checked, estimates, history, patient, readback, reads
from vtharness.report.text import printable, table, wrapped
from vtharness.study import check as checking
from vtharness.study.answers import is_wording, not_an_option, option_of
from vtharness.study.copies import REPORT, SENSITIVITY_PAGE
from vtharness.study.staleness import documents_may_differ
from vtharness.study.study import Study


def _show(*blocks: str) -> None:
    meter.stop()
    print(printable("\n\n".join(filter(None, blocks))))


def _resources(arguments: Namespace) -> dict[str, Any]:
    return {name: vars(arguments).get(name) for name in ("threads", "memory_limit", "timeout")}


def _study(arguments: Namespace) -> Study:
    return Study(arguments.study, progress=meter, **_resources(arguments))


def _name(study: Study) -> str:
    return shlex.quote(str(study.path))


def _waiting(study: Study, revision: Revision) -> int:
    if revision.state.awaited:
        _show(f"The study waits for an outside agent. Its next decision: vtharness brief {_name(study)}")
        return WaitingForAnswers.exit_code
    how = f"Answer with an option or with the sentence reworded: vtharness answer {_name(study)} QUESTION_ID TEXT"
    how += (
        '\nAny passage also takes "set it aside" or "waive", "read it as time zero" (or another part), and lines'
        '\nsuch as "exclusion: ...", "time zero: ...", "primary outcome: ..." or "definition: NAME: ...".'
    )
    has_defaults = any(one.default for one in revision.questions)
    _show(readback.questions(revision.questions), how + "\n`run --accept-defaults` takes every default." * has_defaults)
    return WaitingForAnswers.exit_code


def _changed(study: Study, revision: Revision, preview: bool = False, is_restored: bool = False) -> int:
    if preview:
        head = "Preview. Nothing has been changed."
        redone = history.stale(revision.redone, "Would be redone:") if revision.redone else ""
    else:
        head, redone = (
            f"The study is at revision {revision.number}.",
            f"Redone: {', '.join(revision.redone) or 'nothing'}.",
        )
    if not revision.state.results:
        _show(head, readback.questions(revision.questions) + "\n" if preview else "")
        return WaitingForAnswers.exit_code if preview else _waiting(study, revision)
    # A preview shows no estimate, so that none is chosen for its result without a trace.
    results = _findings(study) if revision.state.results.analysed and not preview else ""
    if revision.changes.since is None:
        _show(head * preview, readback.report(revision, None), results)
    else:
        mixed = reads.block(used) if len(used := revision.state.manifest.reads) > 1 else ""
        _show(
            head, redone, mixed, history.changes(revision.changes), readback.attrition(revision.state.results), results
        )
    may_be_stale = not preview and (is_restored or documents_may_differ(revision.state.inputs))
    if may_be_stale and (stale := study.status().stale):
        _show("", history.stale(stale, "STALE: these products do not match the files as they are now."))
    return 0


def demo(arguments: Namespace) -> int:
    from vtharness.synth.demo import run_demo

    study = run_demo(Path(arguments.out), meter)
    name = _name(study)
    _show(
        study.report(),
        f"The study is in {name}, with its protocol and synthetic hospital. Next, try:\n"
        f'  vtharness revise {name} I1 "Aged 65 or older" --preview\n'
        f"  vtharness export {name} --to products",
    )
    return 0


def tutorial(arguments: Namespace) -> int:
    from vtharness.synth.tutorial import write_tutorial

    folder = Path(arguments.out)
    protocol, source, out = (shlex.quote(str(path)) for path in (*write_tutorial(folder), folder / "study"))
    _show(f"Wrote a protocol and simulated claims. Next:\n  vtharness run {protocol} --source {source} --out {out}")
    return 0


def new(arguments: Namespace) -> int:
    path = Path(arguments.file)
    if path.suffix.lower() not in (".md", ".txt"):
        raise InputError(f"The template is Markdown, so {path} must end in .md or .txt.")
    try:
        with path.open("xb") as file:
            file.write((files("vtharness.protocols") / "template.md").read_bytes())
    except FileExistsError:
        raise InputError(f"{path} exists already. Name another file.") from None
    _show(f"Wrote {path}. Edit it, then see how it is read with `vtharness check`.")
    return 0


def import_cohorts(arguments: Namespace) -> int:
    path = Path(arguments.out)
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"The protocol is a contract in YAML, so {path} must end in .yaml.")
    protocol = imported([*map(Path, arguments.arms)], [*map(Path, arguments.outcome)])
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(yaml_text.dump(protocol))
    except FileExistsError:
        raise InputError(f"{path} exists already. Name another file.") from None
    labels = {True: "Not carried over, so `run` will ask: ", False: "Not carried over: "}
    _show(
        "\n".join(wrapped(one.in_words, label=labels[one.decisive]) for one in protocol.not_carried),
        f"Wrote {path}. See how it is read with `vtharness check`.",
    )
    return 0


def check(arguments: Namespace) -> int:
    found = checking.check(arguments.protocol, skills=arguments.skills, codes=arguments.codes or ())
    print(found.model_dump_json(indent=2) if arguments.json else printable(checked.in_words(found)))
    return WaitingForAnswers.exit_code if found.questions else 0


def run(arguments: Namespace) -> int:
    options = ("source", "out", "skills", "reasoner", "knowledge", "accept_defaults", "answers", "refresh", "by", "why")
    given = {name: getattr(arguments, name) for name in options} | _resources(arguments)
    study = Study.run(arguments.protocol, codes=arguments.codes, blind=arguments.blind, progress=meter, **given)
    if sys.stdin and sys.stdin.isatty() and sys.stdout.isatty():
        _ask_in_place(study, arguments.by)
    revision = study.revision
    if not revision.state.results:
        return _waiting(study, revision)
    _show(history.changes(revision.changes) * (revision.changes.since is not None), _just_written(study))
    return 0


def _just_written(study: Study) -> str:
    """The report of a run that has just ended, which cannot be stale. So the source need not be opened again."""
    copy = study.path / REPORT
    return copy.read_bytes().decode().removesuffix("\n") if copy.exists() else study.report()


def _ask_in_place(study: Study, by: str | None) -> None:
    """One round at a time, until nothing is open or the analyst leaves a question for later."""
    while asked := study.questions():
        given, stopped = {}, False
        for place, question in enumerate(asked, start=1):
            _show(f"\nQuestion {place} of {len(asked)}: {readback.question(question)}")
            free = "a hint" if question.takes_note else "the sentence reworded"
            choices = "an option's number, or " * bool(question.options) + free
            prompt = f"Type {choices}. Enter {'takes the default' if question.default else 'leaves it for later'}: "
            try:
                while (text := input(prompt)).strip() and not (option_of(question, text) or is_wording(text)):
                    _show(str(not_an_option(question, text)))
            except EOFError:
                stopped = True
                break
            if text := text.strip() or question.default or "":
                given[question.id] = text
            stopped |= not text
        while given:
            try:
                study.answer(given, by=by)
                break
            except InputError as error:
                # One slip must not cost the other answers of the round.
                slips = [identity for identity in given if identity in str(error)]
                if not slips:
                    raise
                _show(str(error))
                del given[slips[0]]
        if stopped:
            return


def questions(arguments: Namespace) -> int:
    if drafting.is_drafted(arguments.study):
        return drafting.questions(arguments)
    study = _study(arguments)
    if arguments.save:
        study.save_answers(arguments.save)
        _show(f"Saved the answers to {arguments.save}.")
        return 0
    state = study.revision.state
    if arguments.json:
        records = [one.question.model_dump() | {"answer": one.text} for one in state.answered]
        print(json.dumps(records if arguments.answered else [one.model_dump() for one in state.questions], indent=2))
    elif arguments.answered:
        answered = [f"{readback.question(one.question)}\n  Answer: {one.text}" for one in state.answered]
        _show(*answered or ["Nothing has been answered."])
    else:
        _show(
            readback.questions(state.questions) if state.questions else "No question is open.",
            readback.AWAITED * bool(state.awaited),
        )
    return 0


def answer(arguments: Namespace) -> int:
    if drafting.is_drafted(arguments.study):
        return drafting.answer(arguments)
    study = _study(arguments)
    revision = study.answer(
        {arguments.question: arguments.text}, preview=arguments.preview, by=arguments.by, why=arguments.why
    )
    return _changed(study, revision, arguments.preview)


def revise(arguments: Namespace) -> int:
    study = _study(arguments)
    options = {name: getattr(arguments, name) for name in ("remove", "before", "preview", "by", "why")}
    return _changed(study, study.revise(arguments.subject, arguments.text, **options), arguments.preview)


def undo(arguments: Namespace) -> int:
    study = _study(arguments)
    revision = study.undo(by=arguments.by, why=arguments.why)
    _show(f"{revision.why}.")
    return _changed(study, revision.model_copy(update={"redone": {}}), is_restored=True)


def status(arguments: Namespace) -> int:
    found = _study(arguments).status()
    _show(found.model_dump_json(indent=2) if arguments.json else history.status(found))
    return 0


def report(arguments: Namespace) -> int:
    study = _study(arguments)
    if not study.revision.state.results:
        _show(study.report())
        return WaitingForAnswers.exit_code
    page = study.write_report(arguments.out, exact_counts=arguments.exact_counts)
    sharing = "It shows every count, so do not share it." if arguments.exact_counts else "It hides counts from 1 to 10."
    _show(study.report(), f"The report is in {page}\n{sharing}")
    return 0


def sensitivity(arguments: Namespace) -> int:
    study = _study(arguments)
    found = study.sensitivity()
    if arguments.json:
        meter.stop()
        print(found.model_dump_json(indent=2))
    else:
        _show(estimates.sensitivity(found), f"The plot is in {study.path / SENSITIVITY_PAGE}, and in the next report.")
    return 0


def _findings(study: Study) -> str:
    found = study.findings()
    return estimates.findings(found) if found else ""


def log(arguments: Namespace) -> int:
    study = _study(arguments)
    _show(history.exchanges(study.exchanges()) if arguments.exchanges else history.log(study.log(), study.approvals()))
    return 0


def diff(arguments: Namespace) -> int:
    study = _study(arguments)
    _show(history.changes(study.diff(arguments.earlier, arguments.later)))
    if arguments.patients:
        rows = study.changed_patients(arguments.earlier, arguments.later)
        cells = [[cell or "" for cell in row.values()] for row in rows.to_pylist()]
        _show(table([rows.column_names, *cells], left=rows.num_columns))
    return 0


def approve(arguments: Namespace) -> int:
    study = _study(arguments)
    approval = study.approve(arguments.by)
    _show(
        f"Revision {approval.revision} ({approval.hash}) is approved by {approval.by}. Any later change drops "
        "the approval.",
        history.caveats(study.status()),
        _findings(study) if study.revision.state.inputs.blind else "",
    )
    return 0


def replay(arguments: Namespace) -> int:
    hashes = _study(arguments).replay(source=arguments.source)
    _show(
        "The products and any estimates were rebuilt, and match their recorded hashes.",
        table(list(hashes.items()), left=2),
    )
    return 0


def explain(arguments: Namespace) -> int:
    _show(patient.explanation(_study(arguments).explain(arguments.patient)))
    return 0


def export(arguments: Namespace) -> int:
    study = _study(arguments)
    manifest, *files = study.export(arguments.to, format=arguments.format)
    stated = json.loads(manifest.read_text(encoding="utf-8"))
    standing = (
        f"approved by {stated['approved_by']}"
        if stated["approved"]
        else "STALE, not approved"
        if stated["stale"]
        else "not approved"
    )
    _show(
        f"Exported revision {stated['revision']} ({standing}):\n"
        + "\n".join(f"  {path}" for path in (*files, manifest)),
        history.caveats(study.status()) if "reads" in stated else "",
    )
    return 0


def sql(arguments: Namespace) -> int:
    script = _study(arguments).sql(arguments.dialect, product=arguments.product)
    # In any other encoding, a name in the script might no longer match the same name in the data.
    sys.stdout.buffer.write(script.encode())
    return 0


def _played(arguments: Namespace) -> AbstractContextManager[Any]:
    is_suite = fhir_suite.is_run(arguments.study)
    return fhir_suite.outside(arguments.study) if is_suite else nullcontext(_study(arguments))


def brief(arguments: Namespace) -> int:
    with _played(arguments) as played:
        turn = played.brief()
    _show(turn.model_dump_json(indent=2) if arguments.json else turn.text)
    return 0


def submit(arguments: Namespace) -> int:
    if arguments.file == "-":
        reply = sys.stdin.read(limits.REPLY_BYTES + 1)
    else:
        file = Path(arguments.file)
        limits.refuse_past(limits.REPLY_BYTES, file.stat().st_size, f"Bytes in {file}", "Shorten the reply.")
        reply = read_text(file)
    with _played(arguments) as played:
        turn = played.submit(reply, brief=arguments.brief)
    if arguments.json:
        _show(turn.model_dump_json(indent=2))
    elif turn.fault:
        _show(f"Not accepted. {turn.fault}", "Submit it again, mended.")
    else:
        _show(turn.text)
    return InputError.exit_code if turn.fault else 0 if turn.waits_for == "nothing" else WaitingForAnswers.exit_code
