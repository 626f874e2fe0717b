"""Drafts every skill of a pack, in the order in which they rest on each other."""

from vtharness.compiler.bindings import compile_binding, source_columns
from vtharness.onboarding.draft.chapter import Chapter, some
from vtharness.onboarding.draft.codes import draft_codes
from vtharness.onboarding.draft.deaths import draft_deaths
from vtharness.onboarding.draft.drugs import draft_drugs
from vtharness.onboarding.draft.measurements import draft_measurements
from vtharness.onboarding.draft.persons import draft_persons
from vtharness.onboarding.draft.site import ISSUER, Site
from vtharness.onboarding.draft.stays import draft_stays


def draft_chapters(site: Site) -> list[Chapter]:
    stays = draft_stays(site)
    persons = draft_persons(site)
    chapters = [
        persons,
        stays,
        draft_deaths(site),
        draft_drugs(site),
        draft_codes(site, "diagnosis"),
        draft_codes(site, "procedure"),
        draft_measurements(site),
    ]
    for chapter in chapters:
        joined = {table for binding in chapter.bindings.values() for table in binding.tables[1:]}
        listing = (table for table in joined if not site.view(site.tables[table]).patient)
        if shown := sorted(table for table in listing if _lists_no_people(site, table)):
            chapter.metadata["dictionaries"] = " ".join(shown)
        _name_unread_columns(site, chapter)
    read = {table for chapter in chapters for binding in chapter.bindings.values() for table in binding.tables}
    made = site.decisions.made
    for identity in [
        key for key, one in made.items() if one.question.topic == ISSUER and one.question.about not in read
    ]:
        del made[identity]
    unread = sorted((one for one in site.source.tables.values() if one.name not in read), key=lambda one: -one.rows)
    if unread:
        persons.say(f"No skill reads {some([f'`{one.name}`' for one in unread], 30)}.")
    if broken := sorted(site.source.profile.unreadable):
        persons.caution(
            "unreadable tables", f"The draft could not read {some(broken)}, so their rows are missed.", asks=True
        )
    return chapters


def _name_unread_columns(site: Site, chapter: Chapter) -> None:
    """Someone who knows the site may see among them one that decides which rows count."""
    of_events = [one for one in chapter.bindings.values() if one.kind not in ("person", "death")]
    read = {place for one in of_events for place in source_columns(compile_binding(one, one.fields))}
    for table in dict.fromkeys(one.table for one in of_events):
        unread = [one for one in site.tables[table].cells if (table, one.name) not in read and not one.is_id]
        if unread:
            chapter.say(f"Not read from `{table}`: {some([f'`{one.name}`' for one in unread], 20)}.")


def _lists_no_people(site: Site, name: str) -> bool:
    """A model may see such a table whole."""
    table = site.tables[name]
    is_personal = any(cell.is_moment or cell.says("person", "staff", "encounter", "birth") for cell in table.cells)
    return not is_personal and not table.says("person", "staff", "retired")
