"""Who may ask, how much, and what a request or an error can give away."""

import asyncio
import errno
import io

import pytest
from browsing import ADDRESS, PORT, TOKEN
from starlette.testclient import TestClient
from studies import document

from vtharness import InputError
from vtharness.contracts.study import Inputs
from vtharness.study import review
from vtharness.web import guards, uploads
from vtharness.web.shelf import Shelf, Source, named_sources


def test_every_request_needs_the_token(browser, study):
    stranger = TestClient(browser.app, ADDRESS)
    for path in (
        "/",
        "/studies/study",
        "/static/page.css",
        "/report.css",
        "/jobs/x/progress",
        "/?token=wrong",
        "/?token=é",
    ):
        assert stranger.get(path).status_code == 403
    assert stranger.post(f"/studies/study/undo?token={TOKEN}", headers={"Origin": ADDRESS}).status_code == 403
    entered = stranger.get(f"/?token={TOKEN}", follow_redirects=False)
    assert entered.headers["location"] == "/"
    assert entered.headers["set-cookie"] == f"vtharness-{PORT}={TOKEN}; HttpOnly; Path=/; SameSite=strict"
    for path in ("/", "/static/page.css"):
        headers = stranger.get(path).raise_for_status().headers
        assert (headers["cache-control"], headers["referrer-policy"]) == ("no-store", "no-referrer")
        assert headers["content-security-policy"].startswith("default-src 'none'")


def test_another_host_or_origin_is_refused(browser):
    def status(method, **headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return browser.client.request(method, "/new", headers=named).status_code

    assert status("GET", host=f"localhost:{PORT}", cookie=f"vtharness-{PORT}={TOKEN}") == 200
    assert status("GET", host=f"rebound.invalid:{PORT}", cookie=f"vtharness-{PORT}={TOKEN}") == 403
    assert status("GET", sec_fetch_site="same-site") == 403
    assert status("POST") == status("POST", origin="null") == 403
    assert status("POST", origin=f"http://127.0.0.1:{PORT + 1}") == 403
    assert status("POST", origin="null", sec_fetch_site="same-site") == 403
    # These reach the form, which is empty.
    assert status("POST", origin=ADDRESS) == status("POST", origin="null", sec_fetch_site="same-origin") == 400


def test_an_upload_is_cut_off_at_the_limit_though_it_states_no_length(browser, monkeypatch, tmp_path):
    monkeypatch.setattr(guards, "UPLOAD_BYTES", 10_000)
    headers = {"host": f"127.0.0.1:{PORT}", "origin": ADDRESS, "cookie": f"vtharness-{PORT}={TOKEN}"}
    headers["content-type"] = "multipart/form-data; boundary=b"
    scope = {"type": "http", "method": "POST", "path": "/new", "query_string": b""}
    scope["headers"] = [(name.encode(), value.encode()) for name, value in headers.items()]
    chunks = [b'--b\r\nContent-Disposition: form-data; name="file"; filename="p.md"\r\n\r\n', *[b"x" * 1000] * 100]
    sent = []

    async def receive():
        return {"type": "http.request", "body": chunks.pop(0), "more_body": bool(chunks)}

    async def send(message):
        sent.append(message)

    asyncio.run(browser.app(scope, receive, send))
    assert (sent[0]["status"], len(chunks)) == (413, 90)
    assert not list(tmp_path.iterdir())


def test_the_browser_can_name_no_path(browser, study, site, tmp_path):
    for source in (str(site.source), "postgresql://127.0.0.1/x"):
        assert (
            "Choose one of the sources"
            in browser.post("/new", {"source": source, "pasted": document(), "by": "A"}).text
        )
    for path in (
        "/studies/%2e%2e",
        "/studies/study%2f..%2fstudy",
        "/static/%2e%2e/app.py",
        "/jobs/x/files/study.duckdb",
    ):
        assert browser.get(path).status == 404
    assert browser.app.state.desk.shelf.new_folder("../../study") == tmp_path / "study-2"
    for name in ("../../p.md", "C:\\x\\p.md", "/etc/p.md", "..", "p\0\n.md", "é" * 300 + ".md"):
        kept = uploads.keep(study.path, uploads.Upload(name, io.BytesIO(b"mine")))
        assert kept.protocol.resolve().parent.parent == study.path / "uploads"
        assert kept.protocol.read_bytes() == b"mine"


def test_a_failed_start_names_no_path_and_leaves_nothing(browse, site, tmp_path):
    browser = browse(site, source=site.folder / "not there")
    page = browser.get("/new").submit("/new", source="ward", pasted=document(), by="Ada")
    assert "The source “ward” does not exist." in page.text
    assert document().strip() in browser.get(page.soup.select_one("a.button")["href"]).soup.textarea.text
    page = browser.get("/new").submit("/new", files={"file": ("my trial.pdf", b"words")}, source="ward", by="Ada")
    assert page.soup.select_one("[role=alert]").text.startswith("my trial.pdf is not a .pdf file")
    assert not list(tmp_path.iterdir())


def test_an_upload_to_a_full_disk_says_so_and_leaves_nothing(browser, study, monkeypatch, tmp_path):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = sorted(tmp_path.rglob("*"))
    monkeypatch.setattr(uploads.shutil, "copyfileobj", full)
    assert "No space left" in browser.get("/new").submit("/new", source="ward", pasted=document(), by="Ada").text
    assert "No space left" in browser.get("/studies/study").submit("/protocol", pasted=document()).text
    assert sorted(tmp_path.rglob("*")) == before


def test_a_message_loses_the_servers_address_and_paths(tmp_path):
    located = "postgresql://ann@db.invalid:5432/ehr"
    shelf = Shelf(
        tmp_path / "my studies", {"ward": Source("ward", located.replace("@", ":pw@"), located, ("/a b/pack",))}
    )
    inputs = Inputs(protocol="/home/a b/trial.md", document="", source=located, packs=())
    said = f"{located}: db.invalid:5432 is down; /a b/pack/x, /home/a b/trial.md, {shelf.folder}/one and /var/lib/x."
    assert shelf.without_places(said, inputs) == "“ward”: [the server] is down; pack/x, trial.md, one and [a path]."


@pytest.mark.parametrize(
    ("sources", "skills", "message"),
    [
        (["postgresql://ann:secret@db.invalid/ehr?a=b"], [], "Give each source a name"),
        (["a=x", "a=y"], [], "Two sources"),
        (["a=x"], ["b=omop"], "for no source"),
    ],
)
def test_sources_are_named_once_each(sources, skills, message):
    with pytest.raises(InputError, match=message) as refusal:
        named_sources(sources, skills)
    assert "secret" not in str(refusal.value)


def test_an_unexpected_error_reaches_neither_the_page_nor_the_log(browser, study, monkeypatch, capsys):
    def broken(_):
        raise ValueError("patient X2")

    monkeypatch.delenv("VTHARNESS_DEBUG", raising=False)
    monkeypatch.setattr(review, "log", broken)
    page, logged = browser.get("/studies/study/history"), capsys.readouterr().err
    assert page.status == 500
    assert "ValueError" in logged
    assert "X2" not in page.html + logged
