"""How many raw names the built-in matcher maps, and how many wrongly.

VTHARNESS_DATA=... python -m benchmark.labels.names [--held-out] [--errors]
"""

import argparse
import os
from collections import defaultdict
from pathlib import Path

from benchmark.labels.cases import Case, real_cases
from benchmark.labels.figures import print_table, share, verdict
from benchmark.labels.generated import generated_cases
from vtharness.knowledge.naming import Match, Namer
from vtharness.knowledge.packs import load_library
from vtharness.knowledge.terminology import Terminology

Judged = list[tuple[Case, Match]]


def matched(namer: Namer, case: Case) -> Match:
    if case.kind == "lab":
        return namer.measurement(case.name, case.unit, case.specimen, case.codes[0] if case.codes else None)
    return namer.drug(case.name) if case.kind == "drug" else namer.unit(case.name)


def counts(judged: Judged) -> tuple[int, int, int, int]:
    """Names with an entry, those mapped to it, names mapped at all, and those mapped that have no entry."""
    return (
        sum(bool(case.truth) for case, _ in judged),
        sum(bool(case.truth) and match.targets == case.truth for case, match in judged),
        sum(bool(match.targets) for _, match in judged),
        sum(bool(match.targets) and not case.truth for case, match in judged),
    )


def row(title: str, judged: Judged) -> list[object]:
    known, right, mapped, invented = counts(judged)
    return [title, len(judged), share(right, known), share(mapped - right, mapped), f"{invented}/{len(judged) - known}"]


def print_independent_checks(namer: Namer, judged: Judged) -> None:
    """These rest on the samples' own codes, and on no model's labels."""
    by_code = {code: key for key, one in namer.terminology.measurements.items() for code in one.loinc}
    coded = [(case, by_code[case.codes[0]]) for case, _ in judged if case.codes and case.codes[0] in by_code]
    blind = [(namer.measurement(case.name, case.unit, case.specimen).target, key) for case, key in coded]
    differing = [f"{target} for {key}" for target, key in blind if target and target != key]
    print(f"With the LOINC code hidden, of {len(blind)} labs whose code the terminology lists:")
    print(f"  {sum(target == key for target, key in blind)} agree with it, and {len(differing)} differ: {differing}")
    by_gsn = defaultdict(list)
    for case, match in judged:
        for code in case.codes if case.kind == "drug" and match.targets else ():
            by_gsn[code].append(match.targets)
    shared = [set(targets) for targets in by_gsn.values() if len(targets) > 1]
    differing = [sorted(targets) for targets in shared if len(targets) > 1]
    print(f"Of {len(shared)} GSN codes under several mapped names, {len(differing)} differ: {differing}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--held-out", action="store_true", help="the half that the matcher is not tuned on")
    parser.add_argument("--errors", action="store_true", help="list the wrong maps")
    options = parser.parse_args()
    namer = Namer(Terminology(load_library([]).sections("Interpretation")))
    sets = {"real": real_cases(Path(os.environ["VTHARNESS_DATA"])), "generated": generated_cases(namer.terminology)}
    judged = {
        origin: [(case, matched(namer, case)) for case in cases if case.is_held_out == options.held_out]
        for origin, cases in sets.items()
    }
    every = [*judged["real"], *judged["generated"]]
    rows = []
    for origin, ones in judged.items():
        rows += [
            row(f"{origin} {kind}s", [one for one in ones if one[0].kind == kind]) for kind in ("lab", "drug", "unit")
        ]
        rows.append(row(f"all {origin}", ones))
    print(f"Reasoner: builtin. Half: {'held out' if options.held_out else 'development'}.\n")
    header = (
        "Names",
        "Count",
        "Mapped rightly, of those with an entry",
        "Wrong, of those mapped",
        "Mapped, of those with no entry",
    )
    print_table(header, [*rows, row("all", every)])
    print_independent_checks(namer, judged["real"])
    for origin, ones in (*judged.items(), ("all", every)):
        known, right, mapped, _ = counts(ones)
        print(
            f"{origin}: 80% of those with an entry {verdict(right >= 0.8 * known)}; "
            f"80% of all names {verdict(right >= 0.8 * len(ones))} ({right / len(ones):.1%}); "
            f"under 0.5% wrong {verdict(mapped - right < 0.005 * mapped)}"
        )
    for case, match in every if options.errors else ():
        if match.targets and match.targets != case.truth:
            print(f"{case.name!r} [{case.unit}, {case.specimen}] gave {match.targets}, not {case.truth}")


if __name__ == "__main__":
    main()
