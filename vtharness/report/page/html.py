"""The report, and the sensitivity analysis alone, each as one HTML file that loads nothing."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from vtharness.contracts import design_words, endpoint_words, method_words, words
from vtharness.contracts.dossier import Dossier
from vtharness.contracts.findings import PRIMARY
from vtharness.contracts.lists import MODEL_LABELLED
from vtharness.report import endpoints, readback, reads
from vtharness.report.estimates import DIAGNOSTICS, SAME_ERROR, calibration_limits, excludes_one, p_value
from vtharness.report.generated import DECIDING
from vtharness.report.page import document, implementation, plots, scatters, wording
from vtharness.report.page.counts import Guard, total
from vtharness.report.page.flow_chart import flow_chart
from vtharness.report.page.timeline import timeline
from vtharness.report.text import printable


def report_page(dossier: Dossier, *, exact_counts: bool = False) -> str:
    """Unless `exact_counts`, no count from 1 to 10 is shown, or follows from those that are."""
    shown = document.Document(dossier, Guard(hides=not exact_counts))
    return _page("report.html", shown.protocol.title, exact_counts, study=shown, revision=dossier.revision)


def sensitivity_page(dossier: Dossier, *, exact_counts: bool = False) -> str:
    """The report's own section, since two different ranges of one count could meet in a single value."""
    shown = document.Document(dossier, Guard(hides=not exact_counts))
    return _page("sensitivity.html", shown.protocol.title, exact_counts, study=shown)


def _page(template: str, title: str, exact: bool, **shown: object) -> str:
    return environment().get_template(template).render(title=title or "Untitled study", exact=exact, **shown)


@cache
def environment() -> Environment:
    made = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: printable(value.expandtabs(4)) if type(value) is str else value,
    )
    style = (files(__package__) / "templates" / "style.css").read_text(encoding="utf-8")
    made.globals.update(
        style=Markup(style),
        style_hash=b64encode(sha256(style.encode()).digest()).decode(),
        DECIDING=DECIDING,
        DIAGNOSTICS=DIAGNOSTICS,
        MODEL_LABELLED=MODEL_LABELLED,
        PRIMARY=PRIMARY,
        SAME_ERROR=SAME_ERROR,
        calibration_limits=calibration_limits,
        design_words=design_words,
        document=document,
        endpoint_words=endpoint_words,
        endpoints=endpoints,
        excludes_one=excludes_one,
        flow_chart=flow_chart,
        implementation=implementation,
        method_words=method_words,
        p_value=p_value,
        plots=plots,
        readback=readback,
        reads=reads,
        scatters=scatters,
        timeline=timeline,
        total=total,
        wording=wording,
        words=words,
    )
    return made
