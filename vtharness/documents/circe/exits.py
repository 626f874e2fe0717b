"""When a cohort ends: for an arm, the end of follow-up, and for an outcome, when a later event is a new one."""

from collections.abc import Sequence

from vtharness.contracts import rules
from vtharness.contracts.concepts import DEATH, Concept
from vtharness.contracts.endpoints import Censoring, RiskWindow
from vtharness.contracts.errors import InputError
from vtharness.contracts.rules import Events, Near
from vtharness.contracts.time import ON_OR_BEFORE, Window
from vtharness.documents.circe import groups, logic
from vtharness.documents.circe.cohorts import Cohort, limits_of, no_entry
from vtharness.documents.circe.nodes import Node, Uncarried
from vtharness.documents.circe.records import Record, codes_of, record_of
from vtharness.documents.circe.windows import days, on_day, overlap

_BEFORE_THE_ROW = Window(end=on_day(-1))


def _strategy(root: Node) -> tuple[str, Node] | None:
    wrapper = root.child("EndStrategy")
    return wrapper.only_child() if wrapper else None


def _pad(root: Node) -> int:
    settings = root.child("CollapseSettings")
    if settings:
        settings.choice("CollapseType", ("ERA",), "ERA")
    return settings.whole("EraPad", 0) if settings else 0


def without_follow_up(cohort: Cohort) -> None:
    """A study with no outcome has no use for the cohort's end, unless that takes entries away."""
    root = cohort.root
    _pad(root)
    if strategy := _strategy(root):
        kind, node = strategy
        node.drop()
        if kind == "DateOffset" and node.whole("Offset", 0) < 0:
            node.omit("Offset", "ATLAS drops an entry that ends before it starts, and here it stays")
        root.omit("EndStrategy", "the cohort's end is not computed, since there is no outcome", decisive=False)
    if "CensoringCriteria" in root:
        root.omit("CensoringCriteria", "the cohort's end is not computed, since there is no outcome", decisive=False)


def follow_up(cohort: Cohort, others: Sequence[Cohort]) -> RiskWindow:
    root, window = cohort.root, RiskWindow()
    _pad(root)
    if strategy := _strategy(root):
        with strategy[1].or_left_out("this end of follow-up"):
            window = _by_strategy(cohort, *strategy)
        if not cohort.has_one_entry and all(kind == "All" for _, kind in limits_of(root)):
            root.omit("EndStrategy", "later entries that overlap the first do not lengthen its follow-up")
    if (dates := root.child("CensorWindow")) and "EndDate" in dates:
        dates.omit("EndDate", "follow-up does not end on this date")
    censors: dict[Concept, Node] = {}
    for wrapper in root.children("CensoringCriteria"):
        with wrapper.or_left_out("this end of follow-up"):
            record = record_of(wrapper, cohort.sets)
            if record.events != Events(concepts=(record.concept,)):
                raise Uncarried(wrapper, "only death and the other arms' events end follow-up")
            censors |= {_unnamed(record.concept): wrapper} if record.concept != DEATH else {}
    theirs = {_unnamed(concept) for one in others for concept in one.events.concepts}
    if censors and set(censors) == theirs and not cohort.tied:
        return window.model_copy(update={"censoring": (*window.censoring, Censoring(at="switching"))})
    for wrapper in censors.values():
        wrapper.omit("", "only death and the other arms' events end follow-up, so this end of follow-up is left out")
    return window


def _unnamed(concept: Concept) -> Concept:
    return concept.model_copy(update={"name": "-", "codes": tuple(sorted(concept.codes, key=repr))})


def _by_strategy(cohort: Cohort, kind: str, node: Node) -> RiskWindow:
    offset = node.whole("Offset", 0)
    if kind == "DateOffset":
        if node.choice("DateField", ("StartDate", "EndDate"), "StartDate") == "EndDate":
            raise Uncarried(node, "follow-up cannot end with the entry event's own end")
        return RiskWindow(horizon=days(offset))
    if kind != "CustomEra":
        raise Uncarried(node, f"the strategy {kind} is not known")
    name, codes = codes_of(node, "DrugCodesetId", cohort.sets)
    exposures = Concept(domain="drug", name=name, codes=codes, recorded_as="drug")
    if {_unnamed(one) for one in cohort.events.concepts} != {_unnamed(exposures)}:
        raise Uncarried(node, "only exposures to the entry event's own concept set can keep a patient on treatment")
    node.omit(
        "DrugCodesetId", "an exposure with one of these only as its source concept extends no era", decisive=False
    )
    return RiskWindow(
        censoring=(Censoring(at="stopping", gap=days(node.whole("GapDays", 0) + offset), grace=days(offset)),)
    )


def outcome_of(cohort: Cohort) -> tuple[rules.Truth, Window | None]:
    """The starts of the cohort's episodes. Who has had the only one in the window is at no risk of it."""
    root, reader = cohort.root, groups.Groups(cohort.sets)
    primary = root.required("PrimaryCriteria")
    kinds: list[tuple[Record, Events]] = []
    for wrapper in primary.children("CriteriaList"):
        with wrapper.or_left_out("this event of the outcome"):
            record = record_of(wrapper, cohort.sets)
            kinds += [(record, one) for one in reader.kinds(record)]
    if not kinds:
        raise no_entry(root)
    window = primary.required("ObservationWindow")
    for key in (key for key in ("PriorDays", "PostDays") if window.whole(key, 0)):
        window.omit(key, "an outcome counts whatever the observation around it")
    rules_ = [(one, one.required("expression")) for one in root.children("InclusionRules")]
    stages = [[], [(one, one) for one in [root.child("AdditionalCriteria")] if one], rules_]
    root.child("CensorWindow")
    is_single = False
    for stage, (node, limit) in zip(stages, limits_of(root), strict=True):
        for rule, group in stage:
            rule.raw("name"), rule.raw("description")
            with rule.or_left_out("this rule of the outcome"):
                kinds = [(row, new) for row, one in kinds for new in groups.with_ways(one, reader.ways(group, row))]
        if limit != "All" and not is_single:
            if limit == "Last" and node:
                node.omit("", "the latest event cannot be an outcome, and the earliest is taken")
            kinds = [(row, one if row.concept == DEATH else groups.while_observed(one)) for row, one in kinds]
            kinds, is_single = _with_none_in(kinds, _BEFORE_THE_ROW), True
    if is_single:
        for key in ("EndStrategy", "CensoringCriteria", "CollapseSettings"):
            root.raw(key)
    else:
        kinds = _episodes(root, kinds)
    truth = logic.any_of([rules.Exists(events=events) for _, events in kinds])
    if isinstance(truth, bool):
        raise InputError(f"{primary.place()} has criteria that no event can meet.")
    return truth, ON_OR_BEFORE if is_single and any(row.concept != DEATH for row, _ in kinds) else None


def _episodes(root: Node, kinds: list[tuple[Record, Events]]) -> list[tuple[Record, Events]]:
    """An event inside an earlier one's episode starts none."""
    pad, strategy = _pad(root), _strategy(root)
    if not strategy:
        return _with_none_in(kinds, Window(end=on_day(-1), observed=True))
    kind, node = strategy
    with node.or_left_out("the joining of events into episodes"):
        if kind != "DateOffset" or (reach := node.whole("Offset", 0)) < 0 or pad < 0:
            raise Uncarried(node, "only a fixed number of days can end an outcome's episode")
        if node.choice("DateField", ("StartDate", "EndDate"), "StartDate") == "EndDate":
            earlier = overlap(on_day(-1), on_day(-reach - pad))
            return _with_none_in(kinds, earlier.model_copy(update={"observed": True}))
        if reach + pad:
            return _with_none_in(kinds, Window(start=on_day(-reach - pad), end=on_day(-1), observed=True))
    return kinds


def _with_none_in(kinds: list[tuple[Record, Events]], window: Window) -> list[tuple[Record, Events]]:
    """Those with no such event in the window. A person dies once."""
    others = [one for row, one in kinds if row.concept != DEATH]
    absent = tuple(Near(events=one.model_copy(update={"window": window}), absent=True) for one in others)
    return [(row, new) for row, one in kinds for new in groups.with_ways(one, [absent])]
