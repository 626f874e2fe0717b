"""A careful reader. It takes the numbers off a page, adds all that it knows of how they relate, and solves."""

import re
import sys
from itertools import combinations, pairwise

import lxml.html
import numpy as np
from report.worlds import HORIZON, awkward
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import lil_array

from vtharness.report.page.html import report_page

SMALL = range(1, 11)
REASONS = ("outcome", "death", "end of observation", "horizon")


def bounds(text):
    low, high = re.match(r"([\d,]+)(?:–([\d,]+))?", text.strip()).groups()
    return int(low.replace(",", "")), int((high or low).replace(",", ""))


def rows(element):
    return [[" ".join(cell.text_content().split()) for cell in row] for row in element.xpath(".//tr[td]")]


class Reader:
    """Each group of patients is an unknown. Its members are kept only to check the page, and to know which are few."""

    def __init__(self, world, html):
        self.world, self.page = world, lxml.html.fromstring(html)
        self.members, self.limits, self.sums = {}, {}, []
        for place, arm in enumerate(world.arms):
            self._read_arm(place, arm)
        self._read_totals()
        if world.is_blind:
            self._read_pooled_events()

    def group(self, name, members):
        assert name not in self.members or (self.members[name] == members).all(), name
        self.members[name] = members
        return name

    def size(self, name):
        return int(self.members[name].sum())

    def saw(self, name, text):
        low, high = bounds(text)
        assert low <= self.size(name) <= high, f"the page gives {text} for {name}, which is {self.size(name)}"
        known = self.limits.get(name, (0, np.inf))
        self.limits[name] = (max(low, known[0]), min(high, known[1]))

    def split(self, whole, *parts):
        assert self.size(whole) == sum(map(self.size, parts)), (whole, parts)
        self.sums.append((whole, parts))

    def without(self, whole, part):
        rest = self.group((whole, "without", part), self.members[whole] & ~self.members[part])
        self.split(whole, part, rest)
        return rest

    def both(self, whole, one, other):
        """With all four cells of their table."""
        common = self.group((one, "and", other), self.members[one] & self.members[other])
        self.without(one, common)
        self.without(self.without(whole, one), self.without(other, common))
        return common

    def _read_arm(self, place, arm):
        world, page = self.world, self.page
        base = self.group((arm, "after", 0), world.arm == place)
        eligible = self._read_flow(place, arm, base)
        summary = rows(page.get_element_by_id("numbers"))[place]
        self.saw(base, summary[1])
        self.saw(eligible, summary[2])
        if world.outcomes:
            self._read_outcomes(place, arm, eligible)
            for pair in [place] if arm != world.arms[-1] else range(place):
                self._read_pair(arm, eligible, pair, int(arm == world.arms[-1]))

    def _read_flow(self, place, arm, base):
        world, chain = self.world, [base]
        steps, counts = (rows(self.page.get_element_by_id(name)) for name in ("attrition", "criteria"))
        for step, name in enumerate(world.ids, start=1):
            passed, met, unknown = (
                self.group((arm, name, kind), self.members[base] & getattr(world, kind)[name])
                for kind in ("passed", "met", "unknown")
            )
            chain.append(self.group((arm, "after", step), self.members[chain[-1]] & world.passed[name]))
            self.split(chain[-1], self.both(base, chain[-2], passed))
            self.saw(self.without(chain[-2], chain[-1]), steps[step][1 + 2 * place])
            self.saw(chain[-1], steps[step][2 + 2 * place])
            for group, text in zip((met, unknown, passed), counts[step - 1][2 + 3 * place :], strict=False):
                self.saw(group, text)
            unmet = self.without(self.without(base, met), unknown)
            self.split(passed, met if name[0] == "I" else unmet, *[unknown] * (world.policy[name] == "pass"))
        self.split(self.without(base, chain[0]))
        for earlier, later in combinations(chain, 2):
            self.without(earlier, later)
        for step, (name, members) in enumerate(world.scenarios.items(), start=1):
            larger = self.group((arm, "dropped", name), members & self.members[base])
            self.saw(larger, rows(self.page.get_element_by_id("scenarios"))[step][1 + place])
            rest = self.without(self.without(chain[step - 1], chain[step]), self.without(larger, chain[-1]))
            if step == len(world.ids):
                self.split(rest)
        return chain[-1]

    def _read_outcomes(self, place, arm, eligible):
        world = self.world
        at_risk = self.group((arm, "at risk"), self.members[eligible] & world.at_risk)
        for outcome, variant, name in world.followed(world.outcomes):
            reasons = {
                why: self.group((arm, name, why), self.members[at_risk] & (world.ended[name] == why))
                for why in (*REASONS, *["stopping"] * (name != outcome))
            }
            self.split(at_risk, *reasons.values())
            for one, other in combinations(reasons.values(), 2):
                self.split(self.group((one, "or", other), self.members[one] | self.members[other]), one, other)
            self.without(at_risk, reasons["outcome"])
            if name != outcome:
                # Those who stopped are taken out of each of the other reasons.
                self.split(reasons["stopping"], *(self.without((arm, outcome, why), reasons[why]) for why in REASONS))
            if world.is_blind:
                continue
            table = self.page.xpath(f"//tbody[@data-outcome='{outcome}'][@data-variant='{variant}']")[0]
            listed = {row[0].lower(): row[1 + place] for row in rows(table)}
            for why, group in reasons.items():
                self.saw(group, listed.pop(why, "0"))
            self.saw(self.without(eligible, at_risk), next(iter(listed.values()), "0"))
        if "O2" in world.outcomes:
            for (*_, either), (*_, one) in zip(world.followed(["O2"]), world.followed(["O1"]), strict=True):
                self.split((arm, either, "outcome"), (arm, one, "outcome"), (arm, one, "death"))

    def _read_pooled_events(self):
        """All that a blind page says of outcomes."""
        world = self.world
        for treated, table in zip(world.arms[:-1], self.page.find_class("checks"), strict=True):
            for outcome, variant, name in world.followed(world.outcomes):
                parts = []
                for arm in (treated, world.arms[-1]):
                    analysed = ((arm, "kept", treated), "and", (arm, "at risk"))
                    parts.append(self.both((arm, "at risk"), analysed, (arm, name, "outcome")))
                pooled = self.group((treated, name, "pooled"), self.members[parts[0]] | self.members[parts[1]])
                self.split(pooled, *parts)
                label = f"Power for {outcome}, {world.variants[variant].contrast.replace('_', ' ')}"
                said = next(row[0] for row in rows(table) if row[0].startswith(label))
                if "together: " in said:
                    self.saw(pooled, said.partition("together: ")[2])

    def _read_pair(self, arm, eligible, pair, side):
        world, treated = self.world, self.world.arms[pair]
        kept = self.group((arm, "kept", treated), self.members[eligible] & world.kept[treated, None])
        analysed = self.both(eligible, kept, (arm, "at risk"))
        self._read_baseline(arm, eligible, kept, treated, side)
        for outcome, variant, name in world.followed(sorted({"O1", "O2"} & {*world.outcomes})) * (not world.is_blind):
            table = self.page.xpath(f"//table[@data-outcome='{outcome}'][@data-variant='{variant}']")[pair]
            events = (arm, name, "outcome")
            crude, *adjusted = table.xpath(".//tr[@class='events']")[side].xpath("td/text()")
            counted = (self.both((arm, "at risk"), analysed, events), analysed)
            for texts, groups in ((crude, (events, (arm, "at risk"))), *((one, counted) for one in adjusted)):
                for text, group in zip(texts.split(" of "), groups, strict=True):
                    self.saw(group, text)
            following = "../following-sibling::*[preceding-sibling::h3[1] = $h]"
            heading = table.xpath("../preceding-sibling::h3[1]")[0].text_content()
            for figure in table.xpath(following + "[@class='curves']", h=heading):
                self._read_at_risk(figure, side, name, *counted[::-1])
            for found in table.xpath(following + "/table[@class='subgroups']", h=heading):
                self._read_subgroups(rows(found), arm, treated, side, events)

    def _read_baseline(self, arm, eligible, kept, treated, side):
        world = self.world
        tables = self.page.xpath("//table[@class='baseline'][thead/tr[2]/th[1] = $arm]", arm=treated)
        if not tables:
            return
        listed = rows(tables[0])
        if len(listed[0]) > 4:
            self.saw(kept, listed[0][4 + side])
        missing, true = {}, {}
        for row, below in pairwise([*listed, [""]]):
            if (name := row[0].removesuffix(" (years)")) in world.values:
                missing[name] = self.group((arm, "lacks", name), self.members[eligible] & np.isnan(world.values[name]))
                self.saw(missing[name], below[1 + side] if below[0] == "missing" else "0")
            if name in world.binary:
                true[name] = self.group((arm, "has", name), self.members[eligible] & world.binary[name])
                self.saw(true[name], row[1 + side])
                self.without(self.without(eligible, missing[name]), true[name])
        self.without(missing["Anaemia"], missing["Creatinine"])
        self.without(true["Aged 60 or older"], true["Aged 70 or older"])

    def _read_at_risk(self, figure, side, name, analysed, events):
        texts = figure.xpath(".//text[@font-size='11']/text()")
        days = np.linspace(0, HORIZON, len(texts) // 2)
        chain = [analysed]
        for day, text in zip(days, texts[side * len(days) :], strict=False):
            chain.append(self.group((analysed, name, day), self.members[analysed] & (self.world.days[name] >= day)))
            self.saw(chain[-1], text)
            self.without(*chain[-2:])
        self.without(self.without(analysed, events), chain[-1])
        if self.size(analysed) == self.size((arm := analysed[2][0], "at risk")):
            self.split(chain[-1], (arm, name, "horizon"))

    def _read_subgroups(self, listed, arm, treated, side, events):
        at_risk, halves = (arm, "at risk"), []
        for row, (name, members) in zip(listed, self.world.subgroups.items(), strict=True):
            patients = self.group(
                (arm, name, treated), self.members[at_risk] & self.world.kept[treated, name] & members
            )
            halves.append((self.both(at_risk, patients, events), patients))
            for text, group in zip(row[1 + side].split(" of "), halves[-1], strict=True):
                self.saw(group, text)
        for whole, (one, other) in zip((events, at_risk), zip(*halves, strict=True), strict=True):
            rest = self.without(self.without(whole, one), other)
            if self.world.method.adjustment == "weighting" and not self.size(rest):
                self.split(rest)

    def _read_totals(self):
        """The flow chart adds the arms up."""
        arms, ids = self.world.arms, self.world.ids
        chart = {one[0].text.split()[0]: one[-1].text for one in self.page.xpath("//figure[@id='flow']//g")[::-1]}
        totals = {"Base": [(arm, "after", 0) for arm in arms], "Eligible": [(arm, "after", len(ids)) for arm in arms]}
        for label, (first, last) in {"Not": (0, len(ids)), **{name: (k, k + 1) for k, name in enumerate(ids)}}.items():
            totals[label] = [((arm, "after", first), "without", (arm, "after", last)) for arm in arms]
        for label, parts in totals.items():
            self.split(self.group(label, np.any([self.members[one] for one in parts], axis=0)), *parts)
            self.saw(label, chart[label])

    def few(self):
        return [name for name in self.members if self.size(name) in SMALL]

    def pinned(self):
        """The groups of 1 to 10 patients that have the same size in every solution."""
        names = {name: place for place, name in enumerate(self.members)}
        matrix = lil_array((len(self.sums), len(names)))
        for row, (whole, parts) in enumerate(self.sums):
            matrix[row, names[whole]] -= 1
            for part in parts:
                matrix[row, names[part]] += 1
        sums = LinearConstraint(matrix.tocsr(), 0, 0)
        limits = np.array([self.limits.get(name, (0, self.world.size)) for name in names]).T
        true = np.array([self.size(name) for name in names])

        def moved(costs):
            solved = milp(costs, constraints=sums, bounds=Bounds(*limits), integrality=np.ones(len(names)))
            return np.round(solved.x) != true

        doubted, pinned = np.isin(true, SMALL), []
        for sign in (1, -1):
            doubted &= ~moved(sign * doubted)
        for name, place in names.items():
            for sign in (1, -1):
                if doubted[place]:
                    doubted &= ~moved(sign * (np.arange(len(names)) == place))
            pinned += [(name, int(true[place]))] * bool(doubted[place])
        return pinned


def attacked(seed):
    world = awkward(seed)
    return Reader(world, report_page(world.dossier()))


if __name__ == "__main__":
    few, found = 0, {}
    for seed in range(*map(int, sys.argv[1:])):
        reader = attacked(seed)
        few += len(reader.few())
        if pinned := reader.pinned():
            found[seed] = pinned
            print(seed, pinned)
    print(f"{sum(map(len, found.values()))} of {few:,} small counts are fixed, on {len(found)} pages")
