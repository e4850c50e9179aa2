"""A refusal leads with its cause and remedy. The bodies are in the forms that the forges document."""

import json

import pytest

from updatebot.forges.refusals import refusal

TAKEN = {"resource": "PullRequest", "code": "custom", "message": "A pull request already exists."}


@pytest.mark.parametrize(
    ("status", "body", "start"),
    [
        (
            401,
            {"message": "Bad credentials", "url": "x"},
            "the forge does not accept the token: Bad credentials; check",
        ),
        (401, {"message": "401 Unauthorized"}, "the forge does not accept the token; check the token"),
        (403, {"error": "insufficient_scope"}, "the forge does not allow this: insufficient_scope; check the token's"),
        (404, {"message": "Not Found", "errors": None}, "the forge has no such thing, or hides it; check the name"),
        (422, {"message": "Failed", "errors": [TAKEN]}, "the forge refused a request: Failed: A pull request already"),
        (400, {"message": {"title": ["is too long"]}}, "the forge refused a request: title is too long; --verbose"),
        (409, {"message": ["Another exists"]}, "the forge refused a request: Another exists;"),
        (301, [], "the forge has moved this; check its `url`"),
        (502, "<html>Bad gateway</html>", "the forge is failing; try again later"),
    ],
)
def test_it_is_a_sentence_without_json(status, body, start):
    text = str(refusal("POST", "/pulls", status, body if isinstance(body, str) else json.dumps(body)))
    assert text.startswith(start)
    assert text.endswith(f"(it answered {status} to POST /pulls)")
    assert not set(text) & set('{}[]"<')


def test_the_whole_answer_is_behind_verbose(on_gitea, bot):
    bot.env["FORGE_TOKEN"] = "0" * 40
    brief = bot("run", code=1).stderr
    verbose = bot.start("run", "-v").communicate()[1]
    assert brief.startswith(f"error: {on_gitea.name}: the forge does not accept the token")
    assert '"message"' not in brief
    assert '{"message":' in verbose
