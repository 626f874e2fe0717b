import shutil
import ssl
import subprocess

import pytest
from fhir_server.front import Front, Reply

from vtharness.contracts.errors import InputError
from vtharness.fhir.addresses import read_token
from vtharness.fhir.client import Client
from vtharness.fhir.elements import ServerError

PATIENT = {"resourceType": "Patient", "id": "1"}
NOON = "Wed, 01 Jan 2025 12:00:00 GMT"


@pytest.fixture
def named():
    with Front() as one:
        yield one


@pytest.fixture
def client(named, token, waits):
    with Client(named.url, token) as one:
        yield one


def tokens_at(server):
    return [one.headers["Authorization"] for one in server.requests]


@pytest.mark.parametrize(
    ("headers", "least", "most"),
    [
        ({"Retry-After": "7"}, 7, 7),
        ({"Retry-After": "Wed, 01 Jan 2025 12:00:30 GMT", "Date": NOON}, 30, 30),
        ({"Retry-After": NOON}, 0, 0),
        ({"Retry-After": "soon"}, 1, 1.5),
    ],
)
def test_it_waits_as_long_as_it_is_asked(client, named, waits, headers, least, most):
    named.upset("", Reply(429, headers=headers))
    named.upset("", Reply(200, PATIENT))
    assert client.read("Patient/1") == PATIENT
    assert len(waits) == 1 and least <= waits[0] <= most


def test_a_batch_is_read_again_if_a_part_of_it_is_throttled(client, named, waits):
    for entry in ({"response": {"status": "429"}}, {"response": {"status": "200 OK"}, "resource": PATIENT}):
        named.upset("", Reply(200, {"resourceType": "Bundle", "entry": [entry]}))
    assert client.read_many(["Patient/1"]) == {"Patient/1": PATIENT} and len(waits) == 1


def test_waiting_has_an_end(client, named, waits):
    named.upset("", Reply(429, headers={"Retry-After": "86400"}))
    with pytest.raises(ServerError, match="1,440 minutes"):
        client.read("Patient/1")
    assert not waits
    named.upset("", Reply(503), times=99)
    with pytest.raises(ServerError, match="503"):
        client.read("Patient/1")
    assert [int(one) for one in waits] == [1, 2, 4, 8, 16, 32]


@pytest.mark.parametrize("reply", [None, Reply(504)])
def test_a_write_that_may_have_been_made_is_not_sent_again(client, named, reply):
    named.upset("", reply, times=2)
    with pytest.raises(ServerError):
        client.transact([{"request": {"method": "DELETE", "url": "Patient/1"}}])
    assert len(named.requests) == 1


def test_an_error_repeats_nothing_that_the_server_says(client, named, token):
    issues = [{"code": "forbidden", "diagnostics": f"Ann Smith, {token}"}, {"code": token}]
    named.upset("", Reply(403, {"resourceType": "OperationOutcome", "issue": issues}))
    with pytest.raises(ServerError, match=r"403 \(Forbidden, forbidden\)") as refused:
        client.read("Patient/1")
    assert "Smith" not in str(refused.value) and token not in str(refused.value)


def test_links_and_redirects_stay_on_the_named_origin(client, named, other):
    elsewhere = (other.url, named.url.replace("127.0.0.1", "localhost"), named.url.replace("http", "https"))
    for url in (*elsewhere, other.url.removeprefix("http:"), f"{named.origin}@{other.url.removeprefix('http://')}"):
        named.upset("_search", Reply(200, {"resourceType": "Bundle", "link": [{"relation": "next", "url": url}]}))
        with pytest.raises(ServerError, match="not followed"):
            list(client.search("Patient"))
        named.upset("Patient/1", Reply(307, headers={"Location": url}))
        with pytest.raises(ServerError, match="not followed"):
            client.read("Patient/1")
    assert not other.requests and len(named.requests) == 10


def test_a_file_that_moves_to_another_host_leaves_token_and_cookies_behind(client, named, other, token):
    named.upset("/a", Reply(302, headers={"Location": "/b"}))
    named.upset("/b", Reply(302, headers={"Location": f"{other.origin}/c", "Set-Cookie": "session=1"}))
    other.upset("/c", Reply(302, headers={"Location": f"{named.origin}/d"}))
    named.upset("/d", Reply(200, b"lines"))
    assert client.download("a", b"".join, with_token=True) == b"lines"
    assert tokens_at(named) == [f"Bearer {token}", f"Bearer {token}", None]
    assert tokens_at(other) == [None] and "Cookie" not in other.requests[0].headers
    for spelt in (token, token.replace("+", "%2b")):
        with pytest.raises(ServerError, match="not followed"):
            client.download(f"{other.origin}/c?access_token={spelt}", b"".join, with_token=False)


def test_plain_http_goes_through_no_proxy(named, other, token, monkeypatch):
    for name in ("http_proxy", "all_proxy"):
        monkeypatch.setenv(name, other.origin)
    monkeypatch.setenv("no_proxy", "")
    with Client(named.url, token) as client:
        assert client.read("Patient/1") is None
    assert named.requests and not other.requests


@pytest.mark.parametrize(
    ("url", "secret", "cause"),
    [
        ("http://fhir.invalid/r4", "hunter2", "plain http"),
        ("https://ann:hunter2@fhir.invalid", None, "no user"),
        ("https://fhir.invalid?access_token=hunter2", None, "no user"),
        ("hunter2", None, "not a FHIR server's address"),
        ("https://fhir.invalid", "hunter2\nX: y", "one word"),
    ],
)
def test_an_unsafe_address_or_token_is_refused_before_any_request(url, secret, cause):
    with pytest.raises(InputError, match=cause) as refused:
        Client(url, secret)
    assert "hunter2" not in str(refused.value)


def test_a_token_file_comes_before_the_environment(tmp_path, token):
    (tmp_path / "token").write_text("\ufeffabc\r\n")
    assert (read_token(tmp_path / "token"), read_token()) == ("abc", token)
    with pytest.raises(InputError) as refused:
        read_token("hunter2")
    assert "hunter2" not in str(refused.value)


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_https_needs_a_trusted_certificate_and_never_falls_to_http(other, token, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    made = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    made += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *made.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    monkeypatch.setenv("no_proxy", "*")
    with Front(tls=context) as named:
        with Client(named.url, token) as client, pytest.raises(ServerError, match="not trusted"):
            client.read("Patient/1")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        named.upset("file", Reply(302, headers={"Location": other.url}))
        with Client(named.url, token) as client, pytest.raises(ServerError, match="not followed"):
            client.download("file", b"".join, with_token=True)
    assert tokens_at(named) == [f"Bearer {token}"] and not other.requests
