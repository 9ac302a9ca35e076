"""Whatever a file holds, it is shown or it is refused with its name."""

import contextlib
import json
import zlib

import numpy as np
import pytest
import safetensors.numpy
from documents import with_bytes_changed, with_one_value_changed
from hypothesis import given, settings
from hypothesis import strategies as st
from replay_makers import record

import playout
from playout import PlayoutError
from playout.records.replays.from_sgf import replay_of_sgf

FIRST_LINE = b"playout replay 1\n"
SGF = b"(;GM[1]CA[UTF-8]SZ[9]KM[7]RE[B+R]PB[b]AB[aa:ba]AW[ab];W[bb]C[x](;B[];W[ca])(;B[ee]))"
SGF_PIECES = "( ) ; [ ] \\ : B W tt zz 0 26 é AE[aa] PL[W] CA[hex] CA[utf-16] AW[ca][bb] SZ[0]"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return record("connect_four", tmp_path_factory.mktemp("replays"))[0]


@pytest.fixture(scope="module")
def arrays(path):
    return safetensors.numpy.load(zlib.decompress(path.read_bytes()[len(FIRST_LINE) :]))


def use_in_every_way(arrays, path):
    (path := path.with_stem("odd")).write_bytes(
        FIRST_LINE + zlib.compress(safetensors.numpy.save(arrays))
    )
    try:
        replay = playout.load_replay(path)
    except PlayoutError as error:
        assert "odd.replay is damaged" in str(error)
        return
    playout.export_replay(replay, path.with_suffix(".txt"))
    replay.save(path)
    assert playout.load_replay(path).to_bytes() == replay.to_bytes()
    with contextlib.suppress(PlayoutError):
        playout.export_replay(replay, path.with_suffix(".gif"), size=16, speed=1000)
    with contextlib.suppress(PlayoutError):
        playout.verify_replay(replay)


@settings(max_examples=60)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["header", "look"])
@given(data=st.data())
def test_a_replay_with_any_value_changed(name, arrays, path, data):
    changed = data.draw(with_one_value_changed(json.loads(arrays[name].tobytes())))
    use_in_every_way(arrays | {name: np.frombuffer(json.dumps(changed).encode(), "u1")}, path)


@settings(max_examples=60)
@given(data=st.data())
def test_a_replay_with_any_column_changed(arrays, path, data):
    name = data.draw(st.sampled_from(sorted(name for name in arrays if "." in name)))
    column = arrays[name]
    others = [column[::-1], column[..., None], np.stack([column] * 2, -1), column[0], column > 0]
    others += [column + 0.5, *(np.full(column.shape, one) for one in (-1, 2**62, np.nan))]
    changed = others[data.draw(st.integers(0, len(others) - 1))]
    use_in_every_way(arrays | {name: np.array(changed, order="C")}, path)


@given(with_bytes_changed(SGF, SGF_PIECES.encode().split()))
def test_an_sgf_file_with_any_piece_changed(path, content):
    (path := path.with_name("odd.sgf")).write_bytes(content)
    if b"SZ[9]" not in content:  # Another size would have to be compiled.
        return
    try:
        replay = replay_of_sgf(path)
    except PlayoutError as error:
        assert "odd.sgf" in str(error)
    else:
        assert len(replay.film.times) == len(replay.about.labels) + 1
