from importlib.resources import files

from vtharness.reasoners.builtin.productions import EXPANDED, expanded


def test_the_expanded_grammar_is_up_to_date():
    kept = files("vtharness.reasoners.builtin").joinpath(EXPANDED).read_text(encoding="utf-8")
    assert kept == expanded(), "Run `make grammar`."
