"""Time: times are the site's wall clock."""

import time

import pyarrow as pa
import pytest
from engines.stores import from_rows
from tiny import F, T, Tiny, cohort

DOSES = """
    patient | time                      | drug
    1       | 2020-06-01T02:30:00Z      | enoxaparin
    2       | 2020-06-01T02:30:00-07:00 | heparin
    3       | 2020-06-01 02:30:00+09:00 | heparin
    4       | 2020-06-01 02:30:00       | heparin
    """


@pytest.fixture
def machine_zone():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "America/New_York")
        patch.setenv("LC_ALL", "tr_TR.UTF-8")
        time.tzset()
        yield
    time.tzset()


def test_offsets_and_z_are_dropped_whatever_the_zone_of_the_machine(tiny, machine_zone):
    tiny.add(doses=DOSES)
    assert [at for _, at in cohort(tiny.run()).values()] == ["2020-06-01 02:30"] * 4


def test_offsets_are_converted_when_a_skill_names_the_zone(tiny):
    tiny.add(doses=DOSES)
    tiny.add_skill("Grounding", "dates: {zone: America/New_York}")
    assert cohort(tiny.run()) == {
        1: ("Enoxaparin", "2020-05-31 22:30"),
        2: ("Heparin", "2020-06-01 05:30"),
        3: ("Heparin", "2020-05-31 13:30"),
        4: ("Heparin", "2020-06-01 02:30"),
    }


def test_daylight_saving_on_the_machine_does_not_move_a_window(tiny, machine_zone):
    tiny.enrol(2, at="2020-03-08 06:00")
    tiny.add(
        doses="""
        patient | time
        1       | 2020-03-07 23:59
        2       | 2020-03-08 00:00
        """
    )
    tiny.check({"Warfarin given in the 6 hours before time zero": [F, T]})


@pytest.mark.parametrize("store", ["duckdb", pytest.param("postgres", marks=pytest.mark.slow)])
def test_a_zoned_column_beside_plain_ones_is_a_warning_until_a_skill_names_the_zone(started, store, tmp_path):
    def with_zoned_labs(tables, _folder):
        stored = {name: from_rows(*table) for name, table in tables.items()}
        labs = stored["labs"]
        stored["labs"] = labs.drop_columns("time").append_column("time", labs["time"].cast(pa.timestamp("us", "UTC")))
        return started(store).load(stored)

    tiny, criterion = Tiny(with_zoned_labs, tmp_path), "A sodium result before time zero"
    tiny.enrol(1)
    tiny.add(labs="patient | time | test | result\n1 | 2020-06-01 14:00 | sodium | 140")
    assert "labs.time are read in UTC" in " ".join(tiny.check({criterion: [F]}).report().split())
    tiny.add_skill("Grounding", "dates: {zone: America/New_York}")
    assert "labs.time" not in tiny.check({criterion: [T]}).report()
