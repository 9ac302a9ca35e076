import random

import numpy as np
import pytest

from playout import PlayoutError, record, rule
from playout.compiler.build import build

NARROW = record(small="i1", bytes=("u1", 2), single="f4", results=("f8", 7))


@rule
def arithmetic(records):
    one = records[0]
    one.results[0] = one.small * 3
    one.results[1] = one.bytes[0] + one.bytes[1]
    one.results[2] = one.single * 0.1
    one.results[3] = one.single * one.single
    one.results[4] = one.single == 0.7
    one.results[5] = -one.single / 3
    one.small += 100
    one.results[6] = one.small


def test_plain_python_widens_and_narrows_as_compiled_code_does():
    results = []
    for mode in ("fast", "plain"):
        records = np.array([(50, (200, 100), 0.7, [0] * 7)], NARROW)
        build(arithmetic, (records,), mode)(records)
        results.append(records["results"][0].tolist())
    assert results[0] == results[1]
    assert [results[0][index] for index in (0, 1, 4, 6)] == [150, 300, 0, -106]


def unmarked(x):
    return x


CHOICES = [1, 2]


@rule
def calls_unmarked(records):
    return unmarked(1)


@rule
def reads_a_list(records):
    return CHOICES[0]


@rule
def uses_numpys_generator(records):
    return np.random.rand()


@rule
def uses_pythons_generator(records):
    return random.random()


@rule
def allocates(records):
    return np.zeros(3).sum()


@rule
def misspells(records):
    return records[0].smal


@rule
def calls_a_misspeller(records):
    return misspells(records)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        (calls_unmarked, "calls unmarked, which is not marked @playout.rule"),
        (reads_a_list, "reads a list"),
        (uses_numpys_generator, "global generator"),
        (uses_pythons_generator, "global generator"),
        (allocates, "allocates memory"),
        (calls_a_misspeller, r"test_rules.py, line \d+: `return records\[0\].smal`.*'smal'"),
    ],
)
def test_a_rule_that_cannot_be_compiled_gets_a_short_error_with_the_cause(entry, cause):
    with pytest.raises(PlayoutError, match=cause) as error:
        build(entry, (np.zeros(1, NARROW),), title="the test")
    assert len(str(error.value)) < 400
