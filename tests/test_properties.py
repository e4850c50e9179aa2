import random

import pytest

from tests.properties import PROPERTIES


def damaged(data, rng, seeds):
    """`data` with a few bytes replaced by a part of a seed, or by noise."""
    other = rng.choice([*seeds, rng.randbytes(4)])
    at = rng.randrange(len(data) + 1)
    start = rng.randrange(len(other))
    inserted = other[start : start + rng.randrange(12)]
    return data[:at] + inserted + data[at + rng.randrange(6) :]


@pytest.mark.parametrize("check", PROPERTIES, ids=lambda check: check.__name__)
def test_it_holds_for_seeded_damage(check):
    rng = random.Random(0)
    seeds = PROPERTIES[check]
    for _ in range(1000):
        data = rng.choice(seeds)
        for _ in range(rng.randrange(4)):
            data = damaged(data, rng, seeds)
        check(data)
