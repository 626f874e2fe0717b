"""A source's profile as one page that stands alone."""

from vtharness.catalog import wording
from vtharness.catalog.summary import by_interest
from vtharness.contracts.profile import Profile
from vtharness.report.page.html import environment

_MOST_OPEN = 30


def profile_page(shared: Profile) -> str:
    """Of a profile that `shareable` gave."""
    tables = [table for table in by_interest(shared) if table.rows]
    return (
        environment()
        .get_template("profile.html")
        .render(
            title="Profile of a source",
            exact=False,
            profile=shared,
            tables=tables,
            empty=[table.name for table in shared.tables if not table.rows],
            places={table.name: place for place, table in enumerate(tables)},
            cautions=[(table, text) for table in tables for text in wording.cautions(table)],
            are_open=len(tables) <= _MOST_OPEN,
            wording=wording,
        )
    )
