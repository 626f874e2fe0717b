"""A real, very small model on a real server. Opt in by naming llama.cpp's `llama-server` in VTHARNESS_LLAMA_SERVER."""

import json
import os
import socket
import subprocess
import time
import urllib.request

import pytest
from smol import converted
from studies import document, products

from vtharness.knowledge.search import tokens

SERVER = os.environ.get("VTHARNESS_LLAMA_SERVER")
pytestmark = pytest.mark.skipif(not SERVER, reason="VTHARNESS_LLAMA_SERVER is not set")


def call(url, content=None):
    request = urllib.request.Request(url, content and json.dumps(content).encode())
    with urllib.request.urlopen(request, timeout=30) as response:
        return json.load(response)


@pytest.fixture
def llama(tmp_path, monkeypatch):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    options = f"--host 127.0.0.1 --port {port} --ctx-size 8192 --parallel 1 --seed 1".split()
    with subprocess.Popen([SERVER, "--model", converted(tmp_path / "smol.gguf"), *options]) as process:
        try:
            for _ in range(120):
                try:
                    call(f"{url}/health")
                    break
                except OSError:
                    time.sleep(0.5)
            monkeypatch.setenv("OPENAI_BASE_URL", f"{url}/v1")
            monkeypatch.setenv("VTHARNESS_MODEL_REPLY_TOKENS", "300")
            yield url
        finally:
            process.terminate()


def test_a_poor_models_answers_end_as_questions(llama, prose, tmp_path):
    study = prose.run(tmp_path / "study", document(exclusion=[]), reasoner="openai:smol", accept_defaults=True)
    if [one.about for one in study.questions()] == ["protocol"]:
        study.answer({"protocol": "divide it by its headings"})
    assert study.questions() and not products(study)
    requests = {one.key: one.request for one in study.exchanges() if one.request}
    replies = {one.key: one.reply for one in study.exchanges() if one.reply}
    assert {"OutlineForm", "TimeZeroForm", "ArmsForm", "CriterionForm"} <= {one.form for one in requests.values()}
    for key, reply in replies.items():
        # The server held the model to the wire schema.
        assert reply.stop == "cut off" or "action" in json.loads(reply.text)["reply"]
        assert not reply.is_estimate
        assert len(call(f"{llama}/tokenize", {"content": requests[key].text})["tokens"]) <= tokens(requests[key].text)
