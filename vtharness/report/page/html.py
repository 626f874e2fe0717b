"""The report, and the sensitivity analysis alone, each as one HTML file that loads nothing."""

from markupsafe import Markup

from vtharness.contracts.dossier import Dossier
from vtharness.contracts.findings import Sensitivity


def report_page(dossier: Dossier, *, exact_counts: bool = False) -> str:
    assert dossier.revision.state.contracts
    contracts = dossier.revision.state.contracts
    return _page(contracts.protocol.title, [one.text for one in contracts.protocol.criteria])


def sensitivity_page(title: str, sensitivity: Sensitivity, *, exact_counts: bool = False) -> str:
    return _page(title, [one.change for one in sensitivity.scenarios])


def _page(title: str, lines: list[str]) -> str:
    listed = Markup().join(Markup("<p>{}</p>").format(line) for line in lines)
    return str(Markup('<!doctype html><meta charset="utf-8"><title>{0}</title><h1>{0}</h1>{1}').format(title, listed))
