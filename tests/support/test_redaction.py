import json

import pytest

from updatebot.support.redaction import redact, secret


@pytest.mark.parametrize("value", ["planted-plain", 'planted"quote', "planted\\slash", "planted-é"])
def test_a_secret_is_taken_out_of_text_and_of_json(value):
    text = f"it said {secret(value)}."
    assert redact(text) == "it said ***."
    assert json.loads(redact(json.dumps(text))) == "it said ***."


def test_a_secret_that_contains_another_is_taken_out_whole():
    short = secret("nested")
    long = secret("nested-and-more")
    assert redact(f"{short} and {long}") == "*** and ***"
