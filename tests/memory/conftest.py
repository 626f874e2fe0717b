import json

import pytest
from studies import document, own_site

from vtharness.cli.main import main

__all__ = ["own_site"]


@pytest.fixture
def run(own_site, tmp_path):
    def run(name, *exclusion, answers=None, **options):
        study = own_site.run(tmp_path / name, document(inclusion=(), exclusion=exclusion), threads=1, **options)
        if answers:
            study.answer(answers, by="Ann")
        return study

    return run


@pytest.fixture
def learn(capsys):
    def learn(study, *options, code=0):
        capsys.readouterr()
        assert main(["skills", "learn", str(study.path), "--json", *options]) == code
        printed = capsys.readouterr()
        return printed.err if code else json.loads(printed.out)

    return learn
