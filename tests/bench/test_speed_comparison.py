import shutil

import duckdb
import pytest
from vtharness.benchmark.speed.agreement import Disagreement, check_duckcdm, check_products, check_revised
from vtharness.benchmark.speed.generate import generate
from vtharness.benchmark.speed.race import CONTESTANTS, entry
from vtharness.benchmark.speed.stopwatch import measure


def altered(path, sql):
    copy = shutil.copy(path, path.with_name("altered.duckdb"))
    with duckdb.connect(copy) as database:
        database.execute(sql)
    return copy


@pytest.mark.slow
def test_the_three_contestants_agree_and_a_changed_result_does_not(tmp_path):
    source = tmp_path / "omop.duckdb"
    generate(source, 5000)
    commands, (ours, by_hand, duckcdm) = zip(
        *(entry(who, source, 30, tmp_path / who) for who in CONTESTANTS), strict=True
    )
    for command in commands:
        measure(*command)

    check_products(ours, by_hand)
    check_duckcdm(ours, duckcdm)

    for sql, product in [
        ("UPDATE criterion_flags SET met = false WHERE met IS NULL", "criterion_flags"),
        ("INSERT INTO cohort_index FROM cohort_index LIMIT 1", "cohort_index"),
    ]:
        with pytest.raises(Disagreement, match=f"differ in {product}"):
            check_products(ours, altered(by_hand, sql))
    for sql, part in [
        ("UPDATE results.cohort SET cohort_start_date = cohort_start_date + 1", "eligible patients"),
        ("DELETE FROM results.cohort_inclusion_result WHERE inclusion_rule_mask % 2 = 0", "attrition"),
        ("UPDATE results.cohort_inclusion_stats SET person_count = 0 WHERE rule_sequence = 29", "patients who pass"),
    ]:
        with pytest.raises(Disagreement, match=f"differ in {part}"):
            check_duckcdm(ours, altered(duckcdm, sql))
    with pytest.raises(Disagreement, match="no criterion"):
        check_revised(ours, by_hand, "E1")
