"""Pages from templates. They share the report's sections and figures, and its escaping."""

import re
from difflib import SequenceMatcher
from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from starlette.responses import HTMLResponse

from vtharness.contracts.study import Edit
from vtharness.report.page import html
from vtharness.report.text import counted, printable
from vtharness.web import guards, jobs, passages
from vtharness.web.effects import effects, most_counted
from vtharness.web.graph_picture import graph_picture
from vtharness.web.pictures import attrition_picture, share_bar
from vtharness.web.timeline_picture import timeline_picture, verdict

_WORDS_COMPARED = 2_000


def page(template: str, status: int = 200, **shown: Any) -> HTMLResponse:
    shown = {"here": None, "tab": "", "done": None, "typed": {}, "busy": ()} | shown
    return HTMLResponse(environment().get_template(f"web/{template}.html").render(shown), status)


@cache
def environment() -> Environment:
    report = html.environment()
    assert report.loader
    made = report.overlay(loader=ChoiceLoader([PackageLoader(__package__), report.loader]), auto_reload=False)
    made.filters = made.filters | {"label": passages.label, "number": "{:,}".format, "sentence": _sentence}
    made.filters |= {"full_label": passages.full_label, "pointed": _pointed, "prose": _prose}
    made.globals = dict(made.globals) | {
        "ADDABLE": passages.ADDABLE,
        "HEADINGS": passages.HEADINGS,
        "ROLES": list(jobs.ROLES.values()),
        "UPLOAD_MB": guards.UPLOAD_BYTES // 1_000_000,
        "attrition_picture": attrition_picture,
        "changed_lines": changed_lines,
        "counted": counted,
        "effects": effects,
        "graph_picture": graph_picture,
        "marked_up": marked_up,
        "most_counted": most_counted,
        "share_bar": share_bar,
        "timeline_picture": timeline_picture,
        "verdict": verdict,
    }
    return made


def _sentence(text: str) -> str:
    """A name such as eGFR keeps its small letter."""
    return text if text[1:2].isupper() else text[:1].upper() + text[1:]


def _prose(markdown: str) -> Markup:
    """Of Markdown, only the layout. Tags, links and pictures stay text."""
    return Markup(MarkdownIt("zero").enable(["list", "table", "backticks", "emphasis", "fence"]).render(markdown))


def _pointed(text: str) -> Markup:
    """A question brackets the words that were not understood, and says so."""
    pieces = re.split(r"\[\[(.+?)\]\]", text.replace(", in [[ ]]", ""))
    return Markup().join(
        Markup("<mark>{}</mark>").format(_shown(one)) if place % 2 else _shown(one) for place, one in enumerate(pieces)
    )


def changed_lines(edit: Edit) -> Markup:
    """Of a part's read-back, without its words, which are shown apart. A line is compared only with its like."""
    before, after = _by_label(edit.before), _by_label(edit.after)
    if ("Applied" in before) != ("Applied" in after) and "Read as" in before and "Read as" in after:
        # A rule that is applied as it was read has only the one line.
        for side in (before, after):
            side["Read as"] = [line.replace("Applied:", "Read as:", 1) for line in side.pop("Applied", side["Read as"])]
    marked = []
    for label in after | before:
        old, new = before.get(label, []), after.get(label, [])
        for kind, start, end, first, last in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
            if kind != "equal" and label != "Words":
                marked.append(marked_up("\n".join(old[start:end]), "\n".join(new[first:last])))
    return Markup("\n").join(marked) or Markup("It is applied as before.")


def _by_label(block: str | None) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    label = ""
    for line in re.sub(r"\n {11}(?=\S)", " ", block or "").splitlines():
        label = labelled[1] if (labelled := re.match(r"  ([A-Z][a-z ]+):", line)) else label
        found.setdefault(label, []).append(line)
    return found


def marked_up(before: str | None, after: str | None) -> Markup:
    """One text, with the words that went and the words that came."""
    old, new = (re.findall(r"\S+|\s+", text or "") for text in (before, after))
    changes = SequenceMatcher(None, old, new, autojunk=len(new) > _WORDS_COMPARED).get_opcodes()
    pieces, gone, come = [], "", ""
    for kind, start, end, first, last in [*changes, ("end", 0, 0, 0, 0)]:
        was, now = "".join(old[start:end]), "".join(new[first:last])
        # A space between two changed words belongs to the change.
        if kind not in ("equal", "end") or (now == " " and (gone or come)):
            gone, come = gone + was, come + now
            continue
        marks = (("del", gone), ("ins", come))
        pieces += [Markup("<{0}>{1}</{0}>").format(name, _shown(text)) for name, text in marks if text.strip()]
        pieces.append(_shown(now))
        gone = come = ""
    return Markup().join(pieces)


def _shown(text: str) -> Markup:
    return escape(printable(text.expandtabs(4)))
