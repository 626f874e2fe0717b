"""The command `skills`. Its imports are late, so that `--help` need not load a database."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from vtharness.cli import drafting, learning
from vtharness.cli.meter import meter
from vtharness.cli.profile import SOURCE, opened
from vtharness.report.text import counted, printable, wrapped

_ROLES = ("Interpretation", "Grounding", "Cohort", "Eligibility", "Endpoint", "Preparation")


def add_commands(command: Callable[..., ArgumentParser], add_resources: Callable[[ArgumentParser], None]) -> None:
    parent = command("skills", "read, check, draft and extend a site's skills", of_study=False)
    verbs = parent.add_subparsers(dest="verb", required=True, metavar="VERB")

    def verb(name: str, does: str, act: Callable[[Namespace], int]) -> ArgumentParser:
        one = verbs.add_parser(name, help=does, description=does[0].upper() + does[1:] + ".", allow_abbrev=False)
        one.set_defaults(act=act)
        return one

    listing = verb("list", "list the skills of packs, or the shipped packs", _list)
    show = verb("show", "print the sections that a role may see", _show)
    show.add_argument("--role", type=str.capitalize, choices=_ROLES, help="default: all")
    show.add_argument("--skill", metavar="NAME", help="only this skill")
    for one in (listing, show):
        one.add_argument("packs", nargs="*", metavar="PACK", help="a folder of skills or a shipped pack")
        one.add_argument("--skills", action="extend", nargs="+", default=[], metavar="PACK", help="the same")
        one.add_argument("--json", action="store_true")
    check = verb("check", "test a pack against a source, and find what has changed there", _check)
    check.epilog = "Exit codes: 0 the pack fits, 1 there are errors or drift, 2 bad input."
    check.add_argument("source", metavar="SOURCE", help=SOURCE)
    check.add_argument(
        "--skills", action="extend", nargs="+", default=[], metavar="PACK", help="default: the shipped one that fits"
    )
    check.add_argument("--accept", action="store_true", help="unless there are errors, make this the pack's baseline")
    check.add_argument("--json", action="store_true")
    add_resources(check)
    learning.add_verbs(verb)
    drafting.add_verbs(verb, add_resources)


def _list(arguments: Namespace) -> int:
    from vtharness.knowledge.packs import shipped_packs, skills_by_pack

    named = [*arguments.packs, *arguments.skills]
    packs = skills_by_pack(named) if named else {pack: skills_by_pack([pack])[pack] for pack in shipped_packs()}
    found = [
        {
            "pack": pack,
            "name": skill.name,
            "roles": list(dict.fromkeys(section.role for section in skill.sections)),
            "description": skill.description,
        }
        for pack, skills in packs.items()
        for skill in skills
    ]
    if arguments.json:
        print(json.dumps(found, indent=2))
        return 0
    for pack in dict.fromkeys(one["pack"] for one in found):
        print(printable(str(pack)))
        for one in (one for one in found if one["pack"] == pack):
            print(printable(f"  {one['name']} ({', '.join(one['roles'])}): {one['description']}"))
    return 0


def _show(arguments: Namespace) -> int:
    from vtharness.contracts.errors import InputError
    from vtharness.knowledge.packs import skills_by_pack

    packs = skills_by_pack([*arguments.packs, *arguments.skills] or ["clinical"])
    skills = [skill for own in packs.values() for skill in own if arguments.skill in (None, skill.name)]
    if not skills:
        raise InputError(f'There is no skill "{arguments.skill}" in these packs. `vtharness skills list` names them.')
    sections = [one for skill in skills for one in skill.sections if arguments.role in (None, one.role)]
    if arguments.json:
        print(json.dumps([{"skill": one.skill, "role": one.role, "text": one.text} for one in sections], indent=2))
    else:
        shown = "\n\n".join(f"# {one.skill}: {one.role}\n\n{one.text}" for one in sections)
        print(printable(shown or f"No skill here has a section for {arguments.role}."))
    return 0


def _check(arguments: Namespace) -> int:
    from vtharness.contracts.errors import InputError
    from vtharness.knowledge.packs import load_library, shipped_packs
    from vtharness.knowledge.writing import own_pack
    from vtharness.onboarding.checking import baseline, check
    from vtharness.study.site import shipped_for

    with opened(arguments) as engine:
        packs = arguments.skills or [shipped_for(engine)]
        library = load_library(packs)
        stored = [path for pack in packs if (path := Path(shipped_packs().get(pack, pack), baseline.NAME)).exists()]
        own = own_pack(packs[-1]) if arguments.accept else None
        try:
            earlier = baseline.read(stored[-1]) if stored else None
        except InputError:
            if not own:
                raise
            earlier = None
        meter("Running each binding")
        findings, now = check(engine, library, earlier, arguments.accept)
    meter.stop()
    errors, drift = (sum(one.level == level for one in findings) for level in ("error", "drift"))
    written = baseline.write(own, now) if own and not errors else None
    fits = not errors and (not drift or bool(written))
    if arguments.json:
        told = {"fits": fits, "baseline": bool(earlier), "accepted": bool(written)}
        print(json.dumps(told | {"findings": list(map(asdict, findings))}, indent=2))
        return int(not fits)
    for one in findings:
        print(printable(wrapped(f"{one.about}: {one.text}", label=f"{one.level:<7}")))
    changes = counted(drift, "change") + " since the baseline" if earlier else "no baseline to compare with"
    ran = f"{counted(len(now.bindings), 'binding')} ran; {counted(errors, 'error')}, {changes}"
    print(printable(f"{', '.join(library.packs[1:] or library.packs)}: {ran}."))
    if written:
        print(printable(f"Wrote {written}."))
    elif own:
        print("The baseline is not written until the errors are mended.")
    elif drift and not errors:
        print("Mend the skills where a change matters, then run this again with --accept.")
    return int(not fits)
