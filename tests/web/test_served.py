"""The real server with its child processes, and a real browser."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import zipfile
from contextlib import closing

import httpx2
import pytest
from browsing import served
from engines.postgres_server import PASSWORD
from playwright.sync_api import expect, sync_playwright
from studies import AGE, OLDER, PLATELETS, WARFARIN, contents, document, edit, products, with_analysis

from vtharness import Study, VtharnessError
from vtharness.cli.main import main
from vtharness.study.editing import stamp

pytestmark = pytest.mark.slow

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PATIENCE_MS = 180_000


@pytest.fixture
def page():
    if not CHROMIUM:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-background-networking"])
        page = browser.new_page()
        page.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS)
        yield page
        browser.close()


def reach(page, name):
    """With the Tab key alone."""
    control = page.get_by_role("button", name=name, exact=True).or_(page.get_by_role("link", name=name, exact=True))
    control.first.wait_for()
    for _ in range(100):
        page.keyboard.press("Tab")
        if control.first.evaluate("one => one === document.activeElement"):
            return page.keyboard.press("Enter")
    pytest.fail(f"The keyboard does not reach {name}")


def test_the_whole_loop_gives_the_command_lines_products(page, site, tmp_path):
    protocol, folder = tmp_path / "trial.md", tmp_path / "studies"
    protocol.write_text(with_analysis(exclusion=[WARFARIN, "Looks rather peaky"]))
    asked, faults = [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    with served(folder, "--source", f"ward={site.source}", "--skills", site.pack) as (server, address):
        page.goto(address)
        reach(page, "Start a study")
        page.get_by_label("Choose a file").set_input_files(protocol)
        page.get_by_label("Your name").fill("Ada")
        reach(page, "Start")
        expect(page.get_by_role("heading", name="2 questions to answer")).to_be_visible()
        page.get_by_role("radio", name="Ordered").check()
        page.get_by_role("group", name="E2").get_by_label("The passage, reworded").fill(PLATELETS)
        reach(page, "Preview the answers")
        reach(page, "Confirm")
        expect(page.get_by_text("saved, as revision 2")).to_be_visible()
        study = Study(folder / "trial")
        answered = products(study)

        reach(page, f"I1 {AGE}")
        expect(page.get_by_text("where to find people")).to_be_visible()
        page.get_by_label("New words").fill(OLDER)
        reach(page, "Preview the change")
        expect(page.get_by_text("ceased to be eligible")).to_be_visible()
        expect(page.get_by_role("img", name="steps are worked out again")).to_contain_text("Who meets I1")
        assert products(study) == answered
        reach(page, "Confirm")
        expect(page.get_by_text("saved, as revision 3")).to_be_visible()
        assert products(study) != answered

        reach(page, "History")
        reach(page, "Undo the last change…")
        reach(page, "Confirm")
        expect(page.get_by_text("saved, as revision 4")).to_be_visible()
        reach(page, "Approval")
        reach(page, "Approve")
        expect(page.locator("#badges")).to_contain_text("Approved by Ada")
        reach(page, "Downloads")
        reach(page, "Prepare as CSV")
        with page.expect_download() as download:
            reach(page, "Download all as one zip file")
        zipfile.ZipFile(download.value.path()).extractall(tmp_path / "downloaded")

        # A change of the files shows on a page that was drawn before the server knew of it.
        edit(next(study.path.glob("uploads/*/trial.md")), "Aged 40", "Aged 41")
        reach(page, "Results")
        expect(page.get_by_text("This study is out of date")).to_be_visible()
        server.send_signal(signal.SIGINT)
        logged = server.communicate()[1]
    assert (server.returncode, faults) == (0, [])
    assert all(url.startswith(address.partition("?")[0]) for url in asked)
    assert address.partition("=")[2] not in logged
    assert "Traceback" not in logged

    other = str(tmp_path / "other")
    assert main(site.arguments(tmp_path / "other", protocol)) == 3
    assert [main(["answer", other, *one]) for one in (("E1", "ordered"), ("E2", PLATELETS))] == [3, 0]
    assert main(["export", other, "--to", str(tmp_path / "exported")]) == 0
    downloaded, exported = contents(tmp_path / "downloaded"), contents(tmp_path / "exported")
    assert b'"approved_by": "Ada"' in downloaded.pop("export.json")
    del exported["export.json"]
    assert downloaded == exported
    assert {"cohort_index.csv", "estimates.csv"} <= set(downloaded)


class Client:
    def __init__(self, address):
        root = address.partition("/?")[0]
        self.http = httpx2.Client(
            base_url=root, headers={"Origin": root}, follow_redirects=True, trust_env=False, timeout=120
        )
        self.http.get(address)

    def begin(self, path, **fields):
        """The job's address."""
        return self.http.post(path, data=fields, follow_redirects=False).headers["location"]

    def finished(self, job):
        until(lambda: not self.http.get(f"{job}/progress").json()["running"])
        return self.http.get(job).text


def until(is_so):
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_cancelled_change_leaves_the_last_revision_and_the_command_line_works_meanwhile(own_site, tmp_path):
    study = own_site.run(tmp_path / "study")
    before, skill = contents(study.path), own_site.skill.read_bytes()
    revise = ["revise", str(study.path), "I1", OLDER]
    with served(study.path) as (_, address), closing((client := Client(address)).http):
        preview = client.begin("/studies/study/revise", seen=stamp(study.revision), subject="I1", text=OLDER)
        assert "Nothing has changed yet" in client.finished(preview)
        # Reading an empty pipe holds the change up, as a slow query would.
        own_site.skill.unlink()
        os.mkfifo(own_site.skill)
        job = client.begin(f"{preview}/confirm", by="Ada")
        with own_site.skill.open("w"):
            with pytest.raises(VtharnessError, match="Another command is changing"):
                study.undo()
            assert "Making the change" in client.http.get("/studies/study/history").text
            client.begin(f"{job}/cancel")
            assert "Cancelled" in client.finished(job)
        assert contents(study.path) == before
        own_site.skill.unlink()
        own_site.skill.write_bytes(skill)
        assert main(revise) == 0
        assert OLDER in client.http.get("/").text


@pytest.mark.parametrize("ending", [signal.SIGHUP, signal.SIGTERM])
def test_no_download_outlives_the_server(ending, study, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    # The tests themselves may run under `nohup`, which a child would inherit.
    usual = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    with served(study.path) as (server, address), closing((client := Client(address)).http):
        signal.signal(signal.SIGHUP, usual)
        client.finished(client.begin("/studies/study/export", seen=stamp(study.revision), kind="csv"))
        assert list(scratch.glob("*/cohort_index.csv"))
        server.send_signal(ending)
        server.wait(60)
    assert not list(scratch.iterdir())


def test_a_servers_address_stays_hidden_and_cancelling_stops_its_query(started, site, tmp_path):
    database = started("postgres")
    arguments = ("--source", f"ward={database.copy_of(site.source)}", "--skills", site.pack)

    def sleeping():
        return database.admin.execute("SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'").fetchall()

    with served(tmp_path, *arguments) as (_, address), closing((client := Client(address)).http):
        pages = [client.finished(client.begin("/new", source="ward", pasted=document(), name="trial", by="Ada"))]
        pages.append(client.finished(client.begin("/studies/trial/timeline", patient="X2")))
        assert "fails E1, E2" in pages[-1]
        pages.append(client.http.get("/studies/trial/status").text)
        assert "The server was not asked" in pages[-1]
        rerun = {"seen": stamp(Study(tmp_path / "trial").revision), "refresh": "on"}
        database.admin.execute(
            "ALTER TABLE people RENAME TO kept; CREATE VIEW people AS SELECT kept.* FROM kept, pg_sleep(600)"
        )
        job = client.begin("/studies/trial/run", **rerun)
        until(sleeping)
        assert client.http.get(f"{job}/progress").json()["role"] > 0
        client.begin(f"{job}/cancel")
        assert "Cancelled" in client.finished(job)
        assert not sleeping()
        database.admin.execute("ALTER ROLE reader NOLOGIN")
        try:
            pages.append(client.finished(client.begin("/studies/trial/run", **rerun)))
        finally:
            database.admin.execute("ALTER ROLE reader LOGIN")
        assert "That did not work" in pages[-1]
    for secret in (PASSWORD, "127.0.0.1", f":{database.port}", f"port {database.port}", str(tmp_path)):
        assert secret not in "".join(pages)


def test_a_port_in_use_or_a_missing_folder_is_an_error(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        for arguments, said in (([tmp_path, "--port", port], "cannot be used"), ([tmp_path / "no"], "is not a study")):
            command = [sys.executable, "-m", "vtharness", "serve", *arguments]
            ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
            assert (ended.returncode, said in ended.stderr) == (2, True)
