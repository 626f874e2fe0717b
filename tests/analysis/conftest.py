import pytest
from studies import Site, copy_of, with_analysis

from vtharness.synth.demo import write_hospital


@pytest.fixture(scope="session")
def hospital(tmp_path_factory):
    site = Site.make(tmp_path_factory.mktemp("hospital"))
    write_hospital(site.source, 400)
    return site


@pytest.fixture(scope="session")
def analysed(hospital, tmp_path_factory):
    text = with_analysis(
        exclusion=[
            "Warfarin in the 30 days before time zero",
            "Any creatinine above 2.5 mg/dL in the 12 hours before time zero",
        ]
    )
    return hospital.run(tmp_path_factory.mktemp("analysed") / "study", text, accept_defaults=True)


@pytest.fixture
def study(analysed, tmp_path):
    return copy_of(analysed, tmp_path / "copy")
