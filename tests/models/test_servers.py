"""The real SDKs against a loopback server."""

import json

import pytest
from scripted import PLATELET_COUNT, before, criterion
from studies import AGE, OLDER, PLATELETS, contents, products

from vtharness import InputError, Study, VtharnessError
from vtharness.reasoners.model import endpoint_forms, forms

both = pytest.mark.parametrize("reasoner", ["anthropic:a-model", "openai:a-model"])
WRONG_WAY = criterion("any_result", PLATELET_COUNT, limit=(">", 150, "10^9/L"), window=before(48, "hours"))


@both
def test_a_study_from_prose_skills_is_exact_and_on_the_record(reasoner, prose, server, study, tmp_path):
    found = prose.run(tmp_path / "modelled", reasoner=reasoner)
    assert products(found) == products(study)
    requests = [one.request for one in found.exchanges() if one.request]
    replies = [one.reply for one in found.exchanges() if one.reply]
    assert [one.text for one in requests] == [one["brief"].strip() for one in server.requests]
    assert {(one.input_tokens, one.cached_tokens, one.output_tokens) for one in replies} == {(1000, 900, 50)}
    assert len(replies) == len(requests) and all(one.seconds > 0 for one in replies)
    assert not any(b"sk-secret" in content for content in contents(found.path).values())
    assert "doses: (written by a model)" in found.report()

    body = server.requests[0]["body"]
    if reasoner.startswith("anthropic"):
        assert body["output_config"]["format"] == {"type": "json_schema", "schema": forms.schema(forms.OutlineForm)}
        assert body["system"][0]["cache_control"] and not {"temperature", "tool_choice"} & body.keys()
    else:
        assert body["response_format"]["json_schema"]["schema"] == forms.schema(forms.OutlineForm)

    server.requests.clear()
    assert prose.run(found.path, reasoner=reasoner).revision.number == 1
    assert not found.status().stale and found.replay()
    assert not server.requests
    found.revise("I1", OLDER)
    assert server.decisions == [OLDER]


@both
@pytest.mark.parametrize("upset", [WRONG_WAY, {"reply": {}}, "max_tokens", 429, 529], ids=str)
def test_one_upset_is_repaired_or_retried(reasoner, upset, site, server, study, tmp_path):
    server.upsets[PLATELETS] = [upset]
    assert products(site.run(tmp_path / "modelled", reasoner=reasoner)) == products(study)
    _, second = [one["brief"] for one in server.requests if one["decision"] == PLATELETS]
    assert ("was not accepted" in second) == (upset not in (429, 529))


@both
@pytest.mark.parametrize(
    ("upsets", "said"), [(["refusal"], "refused"), (["max_tokens"] * 4, "cut off"), ([WRONG_WAY] * 4, "says < 150")]
)
def test_a_model_that_fails_leaves_a_question_and_is_asked_again_by_run(reasoner, upsets, said, site, server, tmp_path):
    server.upsets[PLATELETS] = list(upsets)
    found = site.run(tmp_path / "modelled", reasoner=reasoner, accept_defaults=True)
    (question,) = found.questions()
    assert question.about == "E1" and said in question.text and not products(found)
    assert server.decisions.count(PLATELETS) == len(upsets)
    server.requests.clear()
    found.revise("I1", OLDER)
    assert server.decisions == [OLDER]
    assert not site.run(found.path, reasoner=reasoner).questions()
    assert server.decisions == [OLDER, PLATELETS]


@both
@pytest.mark.parametrize(
    ("upsets", "said"),
    [
        ([401], "refused the credentials"),
        ([400], "rejected the request"),
        ([429] * 3, "limiting the rate"),
        ([529] * 3, "overloaded"),
        (["hang"] * 3, "did not answer in time"),
        (["not the api"], "not a reply of its API"),
    ],
)
@pytest.mark.slow
def test_a_failing_server_is_a_clear_error_and_the_study_resumes(
    reasoner, upsets, said, site, server, study, tmp_path, monkeypatch
):
    monkeypatch.setenv("VTHARNESS_MODEL_SECONDS", "0.5" if "hang" in upsets else "60")
    server.upsets[PLATELETS] = list(upsets)
    with pytest.raises(VtharnessError, match=said) as raised:
        site.run(tmp_path / "modelled", reasoner=reasoner)
    assert "sk-secret" not in str(raised.value)
    assert Study(tmp_path / "modelled").exchanges()[-1].reply.stop == "failed"
    monkeypatch.delenv("VTHARNESS_MODEL_SECONDS")
    server.upsets.clear()
    server.requests.clear()
    assert products(site.run(tmp_path / "modelled", reasoner=reasoner)) == products(study)
    assert "hang" in upsets or (server.decisions[0] == PLATELETS and AGE not in server.decisions)


def test_a_failure_during_a_revision_leaves_the_last_one_whole(site, server, tmp_path):
    found = site.run(tmp_path / "modelled", reasoner="anthropic:a-model")
    earlier, server.upsets[OLDER] = products(found), [401]
    with pytest.raises(VtharnessError):
        found.revise("I1", OLDER)
    assert products(found) == earlier and found.revision.number == 1


def test_bedrock_is_a_setting(site, server, tmp_path, monkeypatch):
    settings = {
        "ANTHROPIC_BEDROCK_BASE_URL": server.url,
        "AWS_REGION": "us-east-1",
        "AWS_BEARER_TOKEN_BEDROCK": "token",
    }
    for name, value in (settings | {"VTHARNESS_ANTHROPIC_PLATFORM": "bedrock"}).items():
        monkeypatch.setenv(name, value)
    assert not site.run(tmp_path / "modelled", reasoner="anthropic:a-model").questions()
    assert {one["path"] for one in server.requests} == {"/model/a-model/invoke"}


def test_vertex_is_a_setting(site, server, tmp_path, monkeypatch):
    from google.oauth2.credentials import Credentials

    monkeypatch.setattr("google.auth.default", lambda **_: (Credentials("token"), "project"))
    monkeypatch.setattr(Credentials, "refresh", lambda *_: None)
    settings = {
        "ANTHROPIC_VERTEX_BASE_URL": server.url,
        "CLOUD_ML_REGION": "eu",
        "ANTHROPIC_VERTEX_PROJECT_ID": "project",
    }
    for name, value in (settings | {"VTHARNESS_ANTHROPIC_PLATFORM": "vertex"}).items():
        monkeypatch.setenv(name, value)
    assert not site.run(tmp_path / "modelled", reasoner="anthropic:a-model").questions()
    assert all(one["path"].endswith("/models/a-model:rawPredict") for one in server.requests)


@pytest.mark.parametrize(
    ("reasoner", "unset", "said"),
    [
        ("anthropic:a-model", ["ANTHROPIC_API_KEY"], "has no credentials"),
        ("openai:a-model", ["OPENAI_API_KEY", "OPENAI_BASE_URL"], "needs OPENAI_BASE_URL"),
        ("anthropic:", [], "no reasoner"),
        ("gemini:pro", [], "no reasoner"),
    ],
)
def test_a_missing_setting_is_named(reasoner, unset, said, site, server, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    for name in unset:
        monkeypatch.delenv(name)
    with pytest.raises(InputError, match=said):
        site.run(tmp_path / "modelled", reasoner=reasoner)
    assert not server.requests


def test_a_server_inside_the_hospital_needs_no_key(site, server, tmp_path, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    assert not site.run(tmp_path / "modelled", reasoner="openai:a-model").questions()


@pytest.mark.parametrize("form", [*forms.FORMS, *endpoint_forms.FORMS])
def test_wire_schemas_stay_within_the_limits_of_both_apis(form):
    from anthropic import transform_schema

    schema = forms.schema(form)
    nodes = []

    def expand(node, within):
        if name := node.get("$ref", "").rpartition("/")[2]:
            assert name not in within, "recursive"
            return expand(schema["$defs"][name], [*within, name])
        nodes.append(node)
        assert len(within) <= 5
        for child in (*node.get("properties", {}).values(), *node.get("anyOf", ()), *filter(None, [node.get("items")])):
            expand(child, within)

    expand(schema, [])
    objects = [node for node in nodes if node.get("type") == "object"]
    assert schema["type"] == "object"
    assert all(one["properties"] and one["additionalProperties"] is False for one in objects)
    assert all(one["required"] == list(one["properties"]) for one in objects)
    assert sum("anyOf" in node for node in nodes) <= 16 and sum(len(one["properties"]) for one in objects) <= 100
    # The SDK moves whatever the API cannot enforce into a description.
    assert "description" not in json.dumps(transform_schema(schema))
