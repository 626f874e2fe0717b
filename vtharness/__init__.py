"""Emulate a clinical trial on health records. The names here are the whole public API."""

from importlib import import_module
from typing import TYPE_CHECKING

from vtharness.contracts.errors import InputError, VtharnessError, WaitingForAnswers

if TYPE_CHECKING:
    from vtharness.study.check import check
    from vtharness.study.study import Study

__all__ = ["InputError", "Study", "VtharnessError", "WaitingForAnswers", "check"]


def __getattr__(name: str) -> object:
    # Imported late, so that `vtharness --help` need not load a database.
    if name in ("Study", "check"):
        return getattr(import_module(f"vtharness.study.{name.lower()}"), name)
    raise AttributeError(f"module 'vtharness' has no attribute {name!r}")
