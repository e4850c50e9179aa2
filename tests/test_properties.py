import random

import pytest

from tests.properties import PROPERTIES


@pytest.mark.parametrize("check", PROPERTIES, ids=lambda check: check.__name__)
def test_it_holds_for_seeded_damage(check):
    rng, seeds = random.Random(0), PROPERTIES[check]
    for _ in range(1000):
        data = rng.choice(seeds)
        for _ in range(rng.randrange(4)):
            other = rng.choice([*seeds, rng.randbytes(4)])
            at, start = rng.randrange(len(data) + 1), rng.randrange(len(other))
            data = data[:at] + other[start : start + rng.randrange(12)] + data[at + rng.randrange(6) :]
        check(data)
