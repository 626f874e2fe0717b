"""The skill that says who the patient is, what the clock is, and where age and sex are."""

import re

from vtharness.catalog.columns import OLD_AGES
from vtharness.catalog.times import SHIFTED_BIRTHS
from vtharness.contracts.bindings import Filter, Latest
from vtharness.knowledge.facts import Policy
from vtharness.onboarding.draft import offsets
from vtharness.onboarding.draft.chapter import PATIENTS, Chapter, rows
from vtharness.onboarding.draft.identity import ADMISSION, FIRST_STAY, ONLY_ONCE, PERSON, STAY, is_sex
from vtharness.onboarding.draft.site import Site
from vtharness.onboarding.draft.source import Cell, in_words, translated
from vtharness.onboarding.draft.times import moments, span
from vtharness.onboarding.draft.views import FEW, Step, View

_OLDEST, _BEYOND_LIFE = 90, 130
_BAND = r"[\[(>=≥ ]*(\d+)(?:\.0)? ?(?:\+|(?:-|–|to) ?\d+[\])]?)?"
_AS_OLDEST, _AS_UNKNOWN = f"count them as {_OLDEST}", "leave their age unknown"
_UNITS = {
    STAY: "Each stay is a patient of its own, so one person can enter twice, and no earlier stay is seen.",
    FIRST_STAY: "Each admission's first stay is a patient, so one person can enter twice, and no other is seen.",
    ADMISSION: "Each admission is a patient of its own, so one person can enter twice, and no earlier one is seen.",
    ONLY_ONCE: "People who were admitted more than once are left out, since nothing orders their admissions.",
}


def draft_persons(site: Site) -> Chapter:
    identity = site.identity
    chapter = Chapter(PATIENTS, "Who the patient is at this site, its clock, and where age and sex are.")
    chapter.metadata["patient"] = str(identity.patient if identity.versions else identity.person or identity.key)
    view = site.view(identity.root)
    each = "person" if identity.person is identity.key else "stay"
    chapter.say(
        f"`{view.name}` has {rows(view.table.rows)}, one for each {each}.",
        f"A study's patient is `{identity.patient.name}`.",
    )
    if identity.unit != PERSON:
        chapter.caution("unit of study", _UNITS[identity.unit])
    _say_clock(site, chapter)
    cells = _of_the_person(site, view)
    steps: list[Step] = []
    if identity.versions:
        is_current = identity.versions.is_current
        chapter.say(f"A person may have several rows, and only the {'current' if is_current else 'last'} one is read.")
        steps += [Filter(where=is_current)] if is_current else []
    if merges := identity.merges:
        chapter.say(f"Where `{merges.retired}` names a patient, the rows are those of `{merges.surviving}`.")
        if merges.retired is not identity.key and site.source.overlap(merges.surviving, merges.retired):
            says = "Some records were merged more than once. Only one merge is followed, so they count twice."
            chapter.caution("chains of merges", says, asks=True)
        steps.append(Filter(where=f"CAST({view.patient} AS TEXT) = {identity.key.text}"))
    sex, of_sex = _sex(site, view, cells)
    birth, of_birth = _birth(site, chapter, view, cells, steps)
    if identity.versions and not identity.versions.is_current and not any(isinstance(one, Latest) for one in steps):
        steps.append(Latest(latest=identity.key.text, per=(view.patient,)))
    race = next((cell.ref for cell in cells if cell.name in ("race", "race_cd", "race_code")), None)
    fields = {"sex": sex, **birth, "race": race}
    chapter.say(of_sex, of_birth, bindings={"persons": view.binding("person", fields, steps)})
    return chapter


def _say_clock(site: Site, chapter: Chapter) -> None:
    clock = site.identity.offsets
    if clock:
        origin = f"`{clock.origin}`" if clock.origin else "the start of the stay"
        chapter.say(f"Times are offsets from {origin}, in {clock.unit}, {clock.evidence}.")
    if clock and not clock.is_dated:
        at = "at its own time of day" if clock.origin else "at midnight, so a day is 24 hours counted from that start"
        chapter.caution(
            "calendar",
            f"The source has offsets and no calendar. Each record is set to begin on {offsets.FIRST_DAY} {at}. "
            "Dates mean nothing, and a look-back finds only what that record holds.",
        )
        for role in () if clock.origin else ("Cohort", "Eligibility", "Endpoint"):
            chapter.choose(role, "Stays begin at midnight by design.", {"midnights": Policy(use="keep")})
    elif site.caveats:
        chapter.say("Dates lie far in the future or are said to be shifted, so a calendar period is a question.")
    else:
        chapter.say(
            "Nothing shows that dates were shifted. If they were, give each binding the caveat `shifted_dates`."
        )


def _of_the_person(site: Site, view: View) -> list[Cell]:
    """A stay's own columns, and those of its person where they are kept apart."""
    person = site.identity.person
    link = site.link(person) if person and person is not site.identity.key else None
    return [*view.own, *(view.follow(link, person).values() if link and person else ())]


def _sex(site: Site, view: View, cells: list[Cell]) -> tuple[str | None, str]:
    found = [(cell, view.meanings(cell)) for cell in cells if is_sex(cell) and cell.has_at_most(12)]
    for cell, meanings in sorted(found, key=lambda pair: not pair[0].has("sex")):
        known = {one.value: tag for one in meanings for tag in ("female", "male") if tag in one.tags}
        if known:
            is_plain = all(value.casefold() in (sex, sex[0]) for value, sex in known.items())
            return cell.ref if is_plain else translated(cell.text, known), f"Sex is `{cell.name}`."
    for cell, meanings in found:
        if len(common := sorted(one.value for one in sorted(meanings, key=lambda one: -one.rows)[:2])) == 2:
            ways = {f"{a} is male, {b} is female": {a: "male", b: "female"} for a, b in (common, common[::-1])}
            text = f"`{cell}` holds codes, and nothing says which sex each stands for."
            answer = site.decisions.choose("codes of sex", str(cell), text, list(ways), None, ["person"])
            return translated(cell.text, ways[answer]), f"Sex is `{cell.name}`, where {answer}."
    return None, "No column for sex was found, so it is unknown."


def _birth(
    site: Site, chapter: Chapter, view: View, cells: list[Cell], steps: list[Step]
) -> tuple[dict[str, str], str]:
    births = [cell for cell in cells if cell.says("birth")]
    dated = [] if site.identity.has_no_calendar else moments(site, view, [cell for cell in births if cell.is_moment])
    if dated:
        best = max(dated, key=lambda one: one.cell.filled)
        birth = _unhidden(site, chapter, view, best.sql)
        if birth == best.sql and any(one.text == SHIFTED_BIRTHS for one in best.cell.profile.sentinels):
            says = "Some births lie about 300 years back, as when ages above 89 are hidden. They are taken as they are."
            chapter.caution("hidden ages", says, ages_from=_OLDEST)
        return {"birth_date": birth}, f"Birth is `{best.cell.name}`."
    parts = {
        f"birth_{part}": cell.ref
        for part in ("year", "month", "day")
        for cell in births
        if cell.has(part) and cell.profile.numbers and not site.identity.has_no_calendar
    }
    if "birth_year" in parts:
        return parts, f"Birth is {', '.join(f'`{one}`' for one in parts.values())}; a missing month or day counts as 1."
    # To hide a date of birth, some sources put the age in its column.
    small = [one for one in births if one.profile.numbers and (one.profile.numbers.high or 0) <= _BEYOND_LIFE]
    ages = [cell for cell in cells if cell.has("age")] or [one for one in small if one.has("time")]
    ages = [cell for cell in ages if not cell.has("day", "month")]
    ages = [cell for cell in ages if cell.profile.numbers] or [cell for cell in ages if _bands(view, cell)]
    stay = [] if ages else _of_a_visit(site, view)
    ages = ages or [cell for cell in stay if cell.has("age") and cell.profile.numbers and not cell.has("day", "month")]
    if not ages:
        chapter.caution("age", "No birth date or age was found, so every age is unknown.", ages_from=0)
        return {}, ""
    cell = max(ages, key=lambda one: one.filled)
    age, said = _stated_age(chapter, view, cell), f"There is no birth date. `{cell.name}` is the age"
    if site.identity.has_no_calendar:
        # The stays of one admission may state different ages. The youngest is that at its start.
        steps += [Latest(latest=f"-({age})", per=(view.patient,))] * (site.identity.patient is not site.identity.key)
        return {"birth_year": f"{offsets.YEAR} - {age}"}, f"{said} throughout the stay."
    years = [one for one in cells if one.has("year") and one.name.split("_")[0] == cell.name.split("_")[0]]
    if years := [one for one in years if one.profile.numbers]:
        return {"birth_year": f"CAST({years[0].ref} AS INT) - {age}"}, f"{said} in the year `{years[0].name}`."
    if start := span(moments(site, view, stay or view.own))[0]:
        steps.append(Latest(latest=start.typed, per=(view.patient,)))
        chapter.caution(
            "stated ages",
            "Age is known only in whole years, at the person's last stay. At other times it can be a year out.",
            kinds=["person"],
        )
        return {"birth_date": f"{start.typed} - INTERVAL (12 * {age} + 6) MONTH"}, f"{said} at {start}."
    chapter.caution("age", f"`{cell}` is an age, but nothing says at what time, so every age is unknown.", ages_from=0)
    return {}, ""


def _of_a_visit(site: Site, view: View) -> list[Cell]:
    """The columns of a person's visits, where only those state an age."""
    key = site.identity.key
    for table in (site.tables[one.table] for one in site.admissions if one.table != view.name):
        own = next((cell for cell in table.cells if (link := site.link(cell)) and link.key is key), None)
        if own and any(cell.has("age") for cell in table.cells):
            return list(view.add(table, "visit", f"\0.{own.ref} = {key.ref}", key).values())
    return []


def _bands(view: View, cell: Cell) -> list[int]:
    """The least age of each band, where ages are given as "60-69" or in steps of five years."""
    texts = [one.value for one in view.groups(cell.ref) if one.value] if cell.has_at_most(FEW) else []
    least = sorted({int(found[1]) for text in texts if (found := re.fullmatch(_BAND, text))})
    is_stepped = len(least) > 3 and not any(age % 5 for age in least)
    return least if is_stepped or (not cell.profile.numbers and 2 * len(least) > len(texts)) else []


def _stated_age(chapter: Chapter, view: View, cell: Cell) -> str:
    """An age such as "> 89" is the least that it can be."""
    if bands := _bands(view, cell):
        says = (
            f"`{cell}` gives ages only in steps, and each counts as its first number: {in_words(bands)}. A limit of "
            "age between two of these is not exact, nor is any if the ages were rounded."
        )
        chapter.caution("steps of age", says, ages_from=0)
        return f"CAST(NULLIF(REGEXP_EXTRACT({cell.text}, '[0-9]+'), '') AS INT)"
    digits = f"CAST(NULLIF(REGEXP_EXTRACT({cell.text}, '^[>=≥ ]*([0-9]+)([.][0-9]*)?[+]?$', 1), '') AS INT)"
    bounds = [one.text for one in cell.profile.exceptions if one.text[:1] in ">≥" or one.text.endswith("+")]
    is_hidden = any(one.text == OLD_AGES for one in cell.profile.sentinels)
    if not bounds and not is_hidden:
        return digits
    least = min((int("".join(filter(str.isdigit, one)) or 0) + _is_above(one) for one in bounds), default=_OLDEST)
    says = f"Ages of {least} and more are hidden, and count as {least}. No higher limit can be told from it."
    chapter.caution("hidden ages", says, ages_from=least)
    return f"CASE WHEN {cell.text} LIKE '>%' OR {digits} > {least} THEN {least} ELSE {digits} END"


def _is_above(bound: str) -> bool:
    return bound.startswith(">") and not bound.startswith(">=")


def _unhidden(site: Site, chapter: Chapter, view: View, birth: str) -> str:
    """Some sources hide a great age by moving the birth back for centuries."""
    stays = next((one for one in site.admissions if not one.steps and one.fields["time"].isidentifier()), None)
    if not stays or not stays.fields["patient"].isidentifier() or stays.table == view.name:
        return birth
    key = site.identity.key
    joined = view.add(site.tables[stays.table], "stay", f"\0.{stays.fields['patient']} = {key.ref}", key)
    admitted, born = f"CAST({joined[stays.fields['time']].ref} AS DATE)", f"CAST({birth} AS DATE)"
    day = "(YEAR({0}) * 10000 + MONTH({0}) * 100 + DAY({0}))"
    age = f"FLOOR(({day.format(admitted)} - {day.format(born)}) / 10000.0)"
    great = [one for one in view.groups(age) if one.value and float(one.value) > _BEYOND_LIFE]
    view.joined = [cell for cell in view.joined if cell not in joined.values()]
    if not great:
        return birth
    least = int(min(float(one.value) for one in great))
    text = f"Some patients are about {round(least, -1)} years old at admission, as when ages above 89 are hidden."
    answer = site.decisions.choose("hidden ages", view.name, text, (_AS_OLDEST, _AS_UNKNOWN), _AS_OLDEST, ["person"])
    is_hidden = f"YEAR({admitted}) - YEAR({born}) > {_BEYOND_LIFE}"
    if answer == _AS_UNKNOWN:
        chapter.say(text, "Their age is unknown.")
        return f"CASE WHEN {is_hidden} THEN NULL ELSE {born} END"
    chapter.caution("hidden ages", f"{text} They count as {_OLDEST} at their first admission.", ages_from=_OLDEST)
    return f"CASE WHEN {is_hidden} THEN CAST({born} + INTERVAL {least - _OLDEST} YEAR AS DATE) ELSE {born} END"
