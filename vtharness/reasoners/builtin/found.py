"""A passage as the walk through a document finds it: its words, its part and where it stands."""

from dataclasses import dataclass, replace

from vtharness.reasoners.builtin.headings import Headings, Spot
from vtharness.reasoners.builtin.printed import Printed
from vtharness.reasoners.builtin.routing import Route, is_of_subgroups, other_analysis_at
from vtharness.reasoners.builtin.titles import ENDPOINTS, Topic, label_of, timing_in


@dataclass(frozen=True)
class Section:
    topic: Topic = "other"
    title: str = ""
    opened_by_item: bool = False
    is_inline: bool = False
    """Opened by a label with its text on the same line, so a later paragraph may be about something else."""


@dataclass
class Found:
    route: Route
    text: str
    section: Section
    spot: Spot
    doubt: str = ""
    is_item: bool = False
    is_in_an_item: bool = False
    """One of the sentences of a list item."""
    is_whole: bool = False
    """Cut with its section, so it is never divided."""
    printed: Printed | None = None

    @property
    def is_of_another_analysis(self) -> bool:
        """Its words stay as they are, since no label over it can make it the primary one's."""
        line = self.text.partition("\n")[0]
        is_beside = self.route == "analysis" and other_analysis_at(line) is not None and not is_of_subgroups(line)
        return is_beside or self.route == "variant"

    @property
    def title(self) -> str:
        """Its heading, and the label under that."""
        return " > ".join(dict.fromkeys(filter(None, (self.spot.heading, self.section.title))))

    @property
    def place(self) -> str:
        return ", ".join(filter(None, (self.title, f"page {self.spot.page}" * bool(self.spot.page))))

    @property
    def label(self) -> str:
        return label_under(self.section, self.spot)


def label_under(section: Section, spot: Spot | Headings) -> str:
    """What the titles over a passage add to its part, such as "Covariates"."""
    return label_of(section.title, section.topic) or spot.label * (spot.topic == section.topic)


def section_after(inner: Section, outer: Section) -> Section:
    """What a label such as "Primary outcome:" adds holds for its own item or paragraph, and not for the next."""
    adds = inner.topic in ENDPOINTS and (label_of(inner.title, inner.topic) or timing_in(inner.title))
    is_a_bullet = inner.opened_by_item and inner.topic in (*ENDPOINTS, "sealed")
    if outer.topic in ENDPOINTS and (is_a_bullet or (adds and outer.topic == inner.topic)):
        return outer
    return replace(inner, title="") if adds else inner
