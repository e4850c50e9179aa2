from datetime import UTC, datetime

import pytest

from updatebot.model.places import Span
from updatebot.stored.hashes import fingerprint
from updatebot.text.keys import as_key, key_over
from updatebot.text.traced import Text


@pytest.mark.parametrize("part", [Span("a.yaml", 0, 5, 1), datetime(2026, 1, 1, tzinfo=UTC), {1}], ids=repr)
def test_a_fingerprint_takes_nothing_whose_form_could_change(part):
    with pytest.raises(TypeError, match="has no stored form"):
        fingerprint({"key": [part]})


def test_a_key_that_knows_its_place_hashes_as_its_text():
    key = as_key(Text("web"))

    assert fingerprint(key) == fingerprint("web")
    assert fingerprint(key_over(as_key(Text("web")), key)) == fingerprint("web")
