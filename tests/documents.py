"""Generators that change one thing in a file: a value of its JSON, or some of its bytes."""

import copy

from hypothesis import strategies as st

ODD_VALUES = st.sampled_from(
    [
        *(None, True, 0, 1, -1, 3, 2**31, 2**64, 10**400, 0.5, 1e-320, 1e308, float("nan")),
        *("", "x", "é\n", "\ud800", "#102030", [], [0], ["x"], [[]], [-1, 2], {}, {"x": 1}),
    ]
)
_LEFT_OUT = "left out"


def _paths(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 5)):
            yield (*path, key)
            yield from _paths(value[key], (*path, key))


@st.composite
def with_one_value_changed(draw, document):
    *path, key = draw(st.sampled_from(list(_paths(document))))
    holder = changed = copy.deepcopy(document)
    for step in path:
        holder = holder[step]
    holder[key] = draw(ODD_VALUES | st.just(_LEFT_OUT))
    if holder[key] == _LEFT_OUT:
        del holder[key]
    return changed


@st.composite
def with_bytes_changed(draw, content, pieces=(), within=None):
    """Up to 8 bytes give way to others, somewhere in the first `within`."""
    start, length = draw(st.integers(0, within or len(content))), draw(st.integers(0, 8))
    others = st.sampled_from(pieces) if pieces else st.binary(min_size=length, max_size=length)
    piece = draw(others | st.just(b""))
    return content[:start] + piece + content[start + length :]
