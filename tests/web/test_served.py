"""The real server with its child processes, and a real browser."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
import zipfile
from importlib.resources import files

import httpx2
import pytest
from browsing import served
from playwright.sync_api import expect, sync_playwright
from studies import AGE, OLDER, PLATELETS, WARFARIN, contents, edit, products, with_analysis

from vtharness import Study
from vtharness.cli.main import main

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


def test_a_cancelled_change_leaves_the_last_revision_and_the_command_line_works_meanwhile(own_site, tmp_path):
    study = own_site.run(tmp_path / "study")
    before = contents(study.path)
    with (
        served(study.path) as (_, address),
        httpx2.Client(follow_redirects=True, trust_env=False, timeout=120) as client,
    ):
        root = address.partition("/?")[0]
        client.headers["Origin"] = root
        seen = re.search(r'name="seen" value="(.+?)"', client.get(address).text)[1]

        def finished(job):
            while client.get(f"{job}/progress").json()["running"]:
                time.sleep(0.05)
            return client.get(job).text

        preview = client.post(f"{root}/studies/study/revise", data={"seen": seen, "subject": "I1", "text": OLDER}).url
        assert "Nothing has changed yet" in finished(preview)
        # Reading an empty pipe holds the change up, as a slow query would.
        own_site.skill.unlink()
        os.mkfifo(own_site.skill)
        job = client.post(f"{preview}/confirm", data={"by": "Ada"}).url
        with own_site.skill.open("w"):
            assert main(["undo", str(study.path)]) == 1
            assert client.get(f"{root}/studies/study/history").status_code == 200
            client.post(f"{job}/cancel")
            assert "Cancelled" in finished(job)
        assert contents(study.path) == before
        own_site.skill.unlink()
        shutil.copyfile(files("vtharness.skills") / "demo-hospital/demo-tables/SKILL.md", own_site.skill)
        assert main(["revise", str(study.path), "I1", OLDER]) == 0
        assert OLDER in client.get(root).text


def test_a_port_in_use_or_a_missing_folder_is_an_error(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        for arguments, said in (([tmp_path, "--port", port], "cannot be used"), ([tmp_path / "no"], "is not a study")):
            command = [sys.executable, "-m", "vtharness", "serve", *arguments]
            ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
            assert (ended.returncode, said in ended.stderr) == (2, True)
