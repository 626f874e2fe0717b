"""Emulate a clinical trial on health records. The names here are the whole public API."""

from typing import TYPE_CHECKING

from vtharness.contracts.errors import InputError, VtharnessError, WaitingForAnswers

if TYPE_CHECKING:
    from vtharness.study.study import Study

__all__ = ["InputError", "Study", "VtharnessError", "WaitingForAnswers"]


def __getattr__(name: str) -> object:
    # Imported late, so that `vtharness --help` need not load a database.
    if name == "Study":
        from vtharness.study.study import Study

        return Study
    raise AttributeError(f"module 'vtharness' has no attribute {name!r}")
