import math

import numpy as np
import pytest

from playout import chance, filled, randint
from playout.compiler.plain import run_plainly
from playout.games.maths import sin_cos
from playout.games.random import RNG, random_bits


def test_the_generator_gives_splitmix64s_published_sequence():
    rng = filled(RNG, counter=1234567)
    assert [run_plainly(random_bits)(rng) for _ in range(3)] == [
        6457827717110365317,
        3203168211198807973,
        9817491932198370423,
    ]


def test_draws_are_uniform_with_both_ends_included():
    rng = filled(RNG)
    values, counts = np.unique(
        [run_plainly(randint)(rng, -1, 2) for _ in range(4000)], return_counts=True
    )
    assert values.tolist() == [-1, 0, 1, 2]
    np.testing.assert_allclose(counts, 1000, atol=100)
    assert np.mean([run_plainly(chance)(rng, 0.2) for _ in range(4000)]) == pytest.approx(
        0.2, abs=0.02
    )


@pytest.mark.parametrize("spread", [1e-9, 0.02, 0.13, 7.0])
def test_sin_cos_equals_the_c_librarys(spread):
    angles = np.random.default_rng(0).uniform(-spread, spread, 20_000).tolist()
    ours, theirs = [sin_cos(x) for x in angles], [(math.sin(x), math.cos(x)) for x in angles]
    np.testing.assert_array_max_ulp(np.array(ours), np.array(theirs), maxulp=1)
    assert np.mean(np.equal(ours, theirs)) > 0.999
