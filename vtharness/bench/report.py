"""A run's figures and one delivery's score, as text."""

import csv
import io
from collections.abc import Sequence

from vtharness.bench.attempts import TIMED_HOSPITAL
from vtharness.bench.scoring import Score
from vtharness.bench.statistics import ALPHA, FEW_PROTOCOLS, RESAMPLES
from vtharness.bench.summary import DeliveryFigures, Spending, Summary
from vtharness.bench.truth import DEFAULT
from vtharness.bench.workflows import DELIVERIES, Delivered
from vtharness.compiler.products import PRODUCTS
from vtharness.report.text import counted, table, wrapped

_CAVEAT = (
    "The built-in reasoner's score checks the harness on tasks written with it. It is not comparable with published "
    "scores of language models."
)

Rows = list[Sequence[object]]


def report(summary: Summary) -> str:
    settings = summary.settings
    head = (
        f"Reasoner {settings.reasoner}{', prose-only skills' * settings.prose_only}. "
        f"{counted(settings.patients, 'patient')}, seed {settings.seed}. Hospitals: {', '.join(summary.hospitals)}."
    )
    if summary.policies:
        head += f" {counted(summary.protocols, 'protocol')}, {counted(summary.repeats, 'repeat')}."
        if settings.population != DEFAULT:
            head += (
                f" That patients sit on every boundary is tested only at {DEFAULT.patients:,} patients and seed "
                f"{DEFAULT.seed}, so a near miss may pass here."
            )
    sections = (_completion, _hospitals, _agreement, _causes, _repeats, _differences, _grounding, _costs, _timings)
    blocks = [wrapped(head), *(section(summary) for section in sections), *_examples(summary)]
    return "\n\n".join(filter(None, [*blocks, wrapped(_CAVEAT) * (settings.reasoner == "builtin")]))


def _section(title: str, header: Sequence[str], rows: Rows, left: int = 1) -> str:
    return f"{wrapped(title)}\n{table([header, *rows], left)}" if rows else ""


def _deliveries(summary: Summary) -> list[tuple[str, str, DeliveryFigures]]:
    return [(policy, name, one) for policy, all_ in summary.policies.items() for name, one in all_.deliveries.items()]


def _completion(summary: Summary) -> str:
    rows: Rows = [
        (
            policy,
            one.workflows,
            *(f"{each.complete} ({each.complete / one.workflows:.1%})" for each in one.deliveries.values()),
            one.repaired,
            one.broken,
        )
        for policy, one in summary.policies.items()
    ]
    title = "Complete deliveries: all five products right, on the original and on relabelled ids"
    return _section(title, ("policy", "workflows", *DELIVERIES, "repaired", "broken"), rows)


def _hospitals(summary: Summary) -> str:
    rows: Rows = [(policy, name, *one.complete_by_hospital.values()) for policy, name, one in _deliveries(summary)]
    title = f"Complete by hospital, of {summary.protocols * summary.repeats}"
    return _section(title, ("policy", "delivery", *summary.hospitals), rows, 2) * (len(summary.hospitals) > 1)


def _agreement(summary: Summary) -> str:
    rows: Rows = [
        (
            policy,
            product,
            *(
                cell
                for each in one.deliveries.values()
                for cell in (each.matching[product], f"{each.overlap[product]:.3f}")
            ),
        )
        for policy, one in summary.policies.items()
        for product in PRODUCTS
    ]
    title = "Agreement on the original: deliveries that match exactly, and the mean overlap of rows"
    header = ("policy", "product", *(cell for name in DELIVERIES for cell in (name, "overlap")))
    return _section(title, header, rows, 2)


def _causes(summary: Summary) -> str:
    rows: Rows = [
        (policy, cause, *(each.causes.get(cause, 0) for each in one.deliveries.values()))
        for policy, one in summary.policies.items()
        for cause in dict.fromkeys(cause for each in one.deliveries.values() for cause in each.causes)
    ]
    return _section("Failure causes", ("policy", "cause", *DELIVERIES), rows, 2)


def _repeats(summary: Summary) -> str:
    rows: Rows = [
        (policy, name, *(f"{share:.3f}" for share in one.pass_hat.values()), f"{one.variance:.5f}")
        for policy, name, one in _deliveries(summary)
        if one.variance is not None
    ]
    title = "Repeats: the chance that all of k runs are complete, and the run-to-run variance of the complete share"
    header = ("policy", "delivery", *(f"pass^{k + 1}" for k in range(summary.repeats)), "variance")
    return _section(title, header, rows, 2)


def _differences(summary: Summary) -> str:
    rows: Rows = [
        (
            f"{one.policy} less {one.against}",
            one.delivery,
            f"{100 * one.mean:+.1f}",
            " to ".join(f"{100 * end:+.1f}" for end in one.interval) if one.interval else "needs 2 protocols",
        )
        for one in summary.differences
    ]
    title = (
        f"Paired differences in percentage points. {1 - ALPHA:.0%} expanded percentile intervals from {RESAMPLES:,} "
        f"resamples of base protocols, Bonferroni-adjusted for {len(rows)} comparisons"
    )
    if 1 < summary.protocols < FEW_PROTOCOLS:
        title += f". With only {summary.protocols} protocols they can be too narrow, above all those of no width"
    return _section(title, ("policies", "delivery", "difference", "interval"), rows, 2)


def _grounding(summary: Summary) -> str:
    rows: Rows = [
        (policy, one.tasks, f"{one.recall:.1%}", f"{one.precision:.1%}", one.exact)
        for policy, one in summary.grounding.items()
    ]
    title = "Source grounding: the tables that a criterion reads, as means over tasks"
    return _section(title, ("policy", "tasks", "recall", "precision", "exact"), rows)


def _costs(summary: Summary) -> str:
    spent: list[tuple[str, str, int, Spending]] = [
        *(
            (policy, name, summary.policies[policy].workflows, one.spending)
            for policy, name, one in _deliveries(summary)
        ),
        *((policy, "grounding", one.tasks, one.spending) for policy, one in summary.grounding.items()),
    ]
    rows: Rows = [
        (policy, name, one.input_tokens, one.output_tokens, f"{one.seconds:,.1f}", f"{one.seconds / count:,.1f}")
        for policy, name, count, one in spent
    ]
    title = "Tokens and time, in total" + ". Tokens are estimates" * any(one.tokens_are_estimates for *_, one in spent)
    return _section(title, ("policy", "work", "tokens in", "tokens out", "seconds", "each"), rows, 2)


def _timings(summary: Summary) -> str:
    timed = [
        *((policy, "protocols", one.timing) for policy, one in summary.policies.items()),
        *((policy, "grounding tasks", one.timing) for policy, one in summary.grounding.items()),
    ]
    rows: Rows = [
        (policy, work, one.studies, f"{one.median:.2f}", f"{one.slowest:.2f}") for policy, work, one in timed if one
    ]
    title = f"Seconds for catalog reading plus grounding, on {TIMED_HOSPITAL}"
    return _section(title, ("policy", "work", "studies", "median", "slowest"), rows, 2)


def _examples(summary: Summary) -> list[str]:
    listed = [
        *((f"The commonest failures under {policy}", one.examples) for policy, one in summary.policies.items()),
        *(
            (f"The commonest grounding faults under {policy}", one.examples)
            for policy, one in summary.grounding.items()
        ),
    ]
    return ["\n".join([title, *(wrapped(line, 2, "- ") for line in lines)]) for title, lines in listed if lines]


def deliveries_csv(delivered: Sequence[Delivered]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    costs = ("input_tokens", "output_tokens", "seconds")
    writer.writerow(("policy", "hospital", "protocol", "repeat", "delivery", "complete", "cause", *costs, "detail"))
    for one in delivered:
        for name in DELIVERIES:
            score, cost = one.delivery(name).score, one.delivery(name).cost
            spent = (getattr(cost, column) for column in costs)
            writer.writerow((*vars(one.workflow).values(), name, score.is_complete, score.cause, *spent, score.detail))
    return text.getvalue()


def verdict(score: Score) -> str:
    rows: Rows = [
        (name, one.shared, one.missing, one.extra, "yes" if one.matches else "no")
        if (one := score.agreement.get(name))
        else (name, "-", "-", "-", "no")
        for name in PRODUCTS
    ]
    if score.is_complete:
        said = "Complete: all five products match, on the original database and on the relabelled copy."
    elif score.cause == "relabelled copy not given":
        said = f"Completeness is not established. {score.detail}"
    else:
        said = f"Not complete, so the score is zero: {score.cause}. {score.detail}"
    header = ("product", "right rows", "missing", "wrong", "matches")
    differing = "\n  ".join(score.differing_rows)
    blocks = (_section("On the original database", header, rows), wrapped(said))
    return "\n\n".join([*blocks, f"Some rows that differ, in {differing}"] if differing else blocks)
