"""The pages that only show. Each reads the study's file at most, and what takes longer arrives on its own."""

from fastapi import APIRouter, BackgroundTasks
from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response

from vtharness.contracts.errors import InputError, VtharnessError
from vtharness.report import readback
from vtharness.study import difference, grounds
from vtharness.web import passages
from vtharness.web.handed import TheDesk, TheVisit, Visit
from vtharness.web.rendering import page

router = APIRouter()


@router.get("/")
def studies(desk: TheDesk) -> Response:
    opened, broken = [], {}
    for name, folder in desk.shelf.studies().items():
        try:
            opened.append(desk.opened(name, folder))
        except VtharnessError as error:
            broken[name] = desk.shelf.without_places(str(error))
    if desk.shelf.is_one_study and opened:
        return RedirectResponse(opened[0].url, 303)
    opened.sort(key=lambda one: one.revision.at, reverse=True)
    return page("studies", studies=opened, broken=broken, shelf=desk.shelf, busy=desk.jobs.running())


@router.get("/new")
def new(desk: TheDesk, after: str = "") -> Response:
    if not desk.shelf.can_start:
        raise HTTPException(404, "This server was started with no source to run new studies on.")
    job = desk.jobs.get(after)
    return page("new", sources=list(desk.shelf.sources), user=desk.user, typed=job.typed if job else {}, fault="")


@router.get("/studies/{name}")
def protocol(visit: TheVisit) -> Response:
    return visit.page("protocol", "protocol")


def _passage(visit: Visit, identity: str) -> passages.Passage:
    if found := visit.study.passages.get(identity):
        return found
    raise HTTPException(404, "The protocol has no such passage now.")


@router.get("/studies/{name}/passages/{identity}")
def passage(visit: TheVisit, identity: str) -> Response:
    found, contracts = _passage(visit, identity), visit.study.plans
    matches: dict[str, list[passages.Match]] = {}
    tables: dict[str, str] = {}
    for reading in found.readings:
        if contracts and (plan := grounds.plan_of(contracts, reading.subject)):
            matches[reading.subject] = list(passages.matches(plan, contracts.grounding))
            tables |= {one: readback.source(contracts.grounding, one) for one in grounds.bindings_of(plan)}
    return visit.page("passage", "protocol", passage=found, matches=matches, tables=tables)


@router.get("/studies/{name}/passages/{identity}/grounds")
def passage_grounds(visit: TheVisit, identity: str) -> Response:
    found, study = _passage(visit, identity), visit.study
    subjects, contracts = [one.subject for one in found.readings], study.plans
    sql = dict.fromkeys(grounds.sql_of(contracts, one) for one in subjects) if contracts else {}
    try:
        skills, fault = grounds.skills_of(study.state, study.store.folder, subjects), ""
    except InputError as error:
        skills, fault = [], study.in_page_words(str(error))
    return visit.page(
        "grounds", "protocol", passage=found, sql="\n".join(filter(None, sql)), skills=skills, fault=fault
    )


@router.get("/studies/{name}/status")
def status(visit: TheVisit, later: BackgroundTasks, tab: str = "", seen: str = "") -> Response:
    if tab:
        # Someone is in the study, and may look at its results next.
        later.add_task(lambda: visit.study.document)
    fault = ""
    try:
        visit.desk.check(visit.study)
    except VtharnessError as error:
        fault = visit.study.in_page_words(str(error))
    return visit.page("status", tab, fault=fault, is_outdated=seen not in ("", visit.study.stamp))


@router.get("/studies/{name}/questions")
def questions(visit: TheVisit) -> Response:
    return visit.page("questions", "questions", fault="")


@router.get("/studies/{name}/patients")
def patients(visit: TheVisit) -> Response:
    return visit.page("patients", "patients", study=visit.study.document)


@router.get("/studies/{name}/results")
def results(visit: TheVisit) -> Response:
    return visit.page("results", "results", study=visit.study.document, revision=visit.study.revision, exact=True)


@router.get("/studies/{name}/history")
def history(visit: TheVisit) -> Response:
    return visit.page("history", "history")


@router.get("/studies/{name}/history/{number:int}")
def revision(visit: TheVisit, number: int) -> Response:
    if not 1 <= number <= visit.study.revision.number:
        raise HTTPException(404, "The study has no such revision.")
    earlier, later = visit.study.numbered(number - 1) if number > 1 else None, visit.study.numbered(number)
    found = difference.in_words(earlier, later)
    return visit.page("revision", "history", before=earlier, after=later, found=found)


@router.get("/studies/{name}/approval")
def approval(visit: TheVisit) -> Response:
    return visit.page("approval", "approval", study=visit.study.document)


@router.get("/studies/{name}/downloads")
def downloads(visit: TheVisit) -> Response:
    return visit.page("downloads", "downloads")
