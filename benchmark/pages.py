"""Times every page of a finished study, on a copy of it: python benchmark/pages.py STUDY [--source FILE]

Each page is timed as it is first asked for after the study's file has changed, and then again. It exits with 1 if
any takes over 300 ms.
"""

import argparse
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx2

from vtharness import Study
from vtharness.study.editing import stamp

TARGET_MS, REPEATS = 300, 5
TABS = ("questions", "patients", "results", "history", "history/1", "approval", "downloads")

ANALYSIS = """
## Outcomes
- Primary outcome: myocardial infarction (SNOMED 22298006) within 365 days
- Secondary outcome: stroke (SNOMED 230690007) within 365 days

## Analysis
Cox model with inverse probability of treatment weights.

Covariates: age; sex; most recent creatinine in the 365 days before time zero.
"""


def build(study: Path, source: Path) -> None:
    """The speed benchmark's 30 criteria, with outcomes."""
    protocol = study.with_suffix(".md")
    protocol.write_text((Path(__file__).parent / "speed/protocols/30.md").read_text() + ANALYSIS)
    Study.run(protocol, source=source, out=study, accept_defaults=True)


class Timer:
    def __init__(self, client: httpx2.Client, study: Study) -> None:
        self.client, self.study, self.missed = client, study, []

    def ms(self, url: str) -> float:
        began = time.perf_counter()
        self.client.get(url).raise_for_status()
        return 1000 * (time.perf_counter() - began)

    def times(self, url: str) -> tuple[float, float]:
        os.utime(self.study.path / "study.duckdb")
        return self.ms(url), statistics.median(self.ms(url) for _ in range(REPEATS))

    def report(self, name: str, first: float, again: float, remark: str = "") -> None:
        is_missed = max(first, again) > TARGET_MS
        self.missed += [name] * is_missed
        print(f"{name:44}{first:8.0f}{again:8.0f}  {'MISSED ' * is_missed}{remark}", flush=True)

    def page(self, name: str, url: str) -> None:
        self.report(name, *self.times(url))

    def slowest(self, name: str, urls: dict[str, str]) -> None:
        found = {key: self.times(url) for key, url in urls.items()}
        worst = max(found, key=lambda key: max(found[key]))
        self.report(f"{name}, slowest of {len(urls)} ({worst})", *found[worst])

    def job(self, name: str, url: str, **fields: str) -> str:
        """The progress page that answers the form, and the page that follows the work."""
        # Until the next child process has loaded.
        time.sleep(3)
        fields |= {"seen": stamp(self.study.revision), "by": "benchmark"}
        began = time.perf_counter()
        answer = self.client.post(url, data=fields).raise_for_status()
        job = str(answer.history[0].url.join(answer.history[0].headers["location"]))
        first, polls = 1000 * (time.perf_counter() - began), [self.ms(f"{job}/progress")]
        while self.client.get(f"{job}/progress").json()["running"]:
            time.sleep(0.25)
            polls.append(self.ms(f"{job}/progress"))
        self.report(
            f"{name}: progress", first, statistics.median(polls), f"the work took {time.perf_counter() - began:.1f} s"
        )
        self.page(f"{name}: result", job)
        if fault := re.search(r'role="alert">(.*?)</p>', self.client.get(job).text, re.DOTALL):
            sys.exit(f"{name} failed: {fault[1]}")
        return job


def measure(timer: Timer) -> None:
    at, study = "/studies/study", timer.study
    timer.page("list of studies", "/")
    timer.page("protocol", at)
    for tab in TABS:
        timer.page(tab, f"{at}/{tab}")
    passages = {
        one.id: f"{at}/passages/{one.id}" for one in study.revision.state.inputs.script.entries if not one.removed
    }
    timer.slowest("passage", passages)
    timer.page("fetched later: status", f"{at}/status")
    timer.slowest("fetched later: SQL", {key: f"{url}/grounds" for key, url in passages.items()})
    last = study.contracts().eligibility.criteria[-1].id
    timer.job("timeline", f"{at}/timeline", failing=last)
    timer.job("report", f"{at}/export", kind="report")
    timer.job("tables as CSV", f"{at}/export", kind="csv")
    preview = timer.job(f"preview without {last}", f"{at}/revise", subject=last, do="remove")
    timer.job("confirmation", f"{preview}/confirm")
    number = study.revision.number
    timer.page("a revision's changes", f"{at}/history/{number}")
    timer.job("comparison", f"{at}/compare", earlier=str(number - 1), later=str(number))
    timer.job("approval", f"{at}/approve")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    parser.add_argument("--source", type=Path, help="first build the study on this database of benchmark.speed")
    arguments = parser.parse_args()
    if arguments.source:
        build(arguments.study, arguments.source)
    with tempfile.TemporaryDirectory() as folder:
        study = Study(shutil.copytree(arguments.study, Path(folder) / "study"))
        if study.status().stale or not (results := study.revision.state.results):
            sys.exit("The study must be finished, and not stale.")
        print(f"{sum(results.steps[0].remaining.values()):,} patients in the base cohort; {os.cpu_count()} cores")
        print(f"{'Milliseconds':44}{'first':>8}{'again':>8}")
        command = [sys.executable, "-m", "vtharness", "serve", folder]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                root, _, token = server.stdout.readline().split()[1].partition("/?")
                headers = {"Origin": root}
                with httpx2.Client(base_url=root, headers=headers, timeout=600, trust_env=False) as client:
                    client.get(f"/?{token}")
                    client.follow_redirects = True
                    time.sleep(3)
                    measure(timer := Timer(client, study))
            finally:
                server.send_signal(signal.SIGINT)
    print(f"Over {TARGET_MS} ms: {'; '.join(timer.missed) or 'none'}")
    return int(bool(timer.missed))


if __name__ == "__main__":
    sys.exit(main())
