import json

import pytest

from updatebot.review.secrets import Masks


@pytest.mark.parametrize(
    "values",
    [
        {"auth": {"password": "planted"}},
        {"adminPassword": "planted"},
        {"api_token": "planted"},
        {"secrets": {"db": ["planted"]}},
        {"credentials": {"contents": "[default]\nplanted\n"}},
        {"env": [{"name": "DB_PASS", "value": "planted"}]},
        {"config": "user = a\nclient_secret = planted\n"},
    ],
)
@pytest.mark.parametrize("rendered", ["planted", "run --x planted", {"a": "b:planted@c"}, {"planted": 1}])
def test_a_secret_of_ours_is_masked_wherever_it_is_rendered(values, rendered):
    text = json.dumps(Masks([values]).pair(None, {"kind": "Pod", "any": [rendered]}))
    assert "(masked)" in text
    assert "planted" not in text


def test_it_is_masked_in_base64_too():
    assert Masks([{"token": "planted"}]).text("Basic cGxhbnRlZA==") == "Basic (masked)"


@pytest.mark.parametrize(
    ("rendered", "masked"),
    [
        ({"password": "a"}, {"password": "(masked)"}),
        ({"password": 123456}, {"password": "(masked)"}),
        ({"name": "API_KEY", "value": "a"}, {"name": "API_KEY", "value": "(masked)"}),
        ({"args": ["--redis.password=a", "--port=1"]}, {"args": ["--redis.password=(masked)", "--port=1"]}),
        ({"ini": 'token: "a b"\nuser: c'}, {"ini": "token: (masked)\nuser: c"}),
        ({"url": "https://a/?token=b&c=d"}, {"url": "https://a/?token=(masked)&c=d"}),
        ({"kind": "Secret", "data": {"a": "b"}}, {"kind": "Secret", "data": {"a": "(masked)"}}),
    ],
)
def test_what_stands_under_such_a_key_is_masked(rendered, masked):
    assert Masks([]).pair(None, rendered)[1] == masked


def test_what_is_only_about_a_secret_stays():
    about = {
        "existingSecret": "web-auth",
        "secretName": "web-auth",
        "secretKeyRef": {"name": "web-auth", "key": "web-key"},
        "imagePullSecrets": [{"name": "web-pull"}],
        "automountServiceAccountToken": True,
        "passwordFile": "/etc/web",
        "args": ["--token=$(TOKEN)"],
    }
    assert Masks([about]).pair(None, about)[1] == about


def test_a_change_shows_through_the_mask():
    before, after = Masks([]).pair({"token": "a", "password": "b"}, {"token": "a", "password": "c"})
    assert before == {"token": "(masked)", "password": "(masked)"}
    assert after == {"token": "(masked)", "password": "(masked, changed)"}
