import dataclasses
import pickle
import zlib
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from replay_makers import commands, marks_at, record

import playout
from playout import PlayoutError, load_replay, verify_replay
from playout.adapters.raster import pixels
from playout.records.replays import replay as replay_module
from playout.records.replays.from_sgf import replay_of_sgf
from playout.viewer.replays import ReplaySite

STORED = Path(__file__).parents[2] / "stored" / "replays" / "format-1.replay"
FIRST_LINE = b"playout replay 1\n"


def edited(replay, **origin):
    return dataclasses.replace(replay, origin=dataclasses.replace(replay.origin, **origin))


def test_a_replay_of_an_earlier_release_opens_and_shows_what_it_did():
    replay = load_replay(STORED)
    assert (replay.about.title, replay.about.result) == ("MiniRTS", "A draw after 200 ticks")
    assert replay.film.times.tolist() == [*range(5, 201, 5), 200]
    canvas = replay.film.canvas(marks_at(replay, -1))
    assert "tick 200" in [shape.text for shape in canvas.shapes]
    marks = marks_at(replay, 0)
    names = [replay.film.look.stamps[stamp].name for stamp in marks["stamp"]]
    assert names.count("BASE") == names.count("PILE") == 2
    assert pixels(canvas).shape == (512, 496, 3)


def test_other_rules_are_noticed_with_the_time_from_which_the_game_differs(tmp_path, cli):
    (path,) = record("minirts", tmp_path)
    assert cli("replay", path)[0] == 0
    replay = load_replay(path)
    options = replay.origin.options | {"units": '{"worker": {"speed": 0.11}}'}
    edited(replay, options=options).save(path)
    code, output, _ = cli("replay", path)
    assert (code, "its picture is another from time 25 on" in output) == (1, True)


@pytest.mark.parametrize("action", [7, -1, 2**40, np.nan, 0])
def test_a_stored_action_that_is_illegal_never_reaches_the_rules(action, tmp_path):
    replay = load_replay(record(playout.make("connect_four", players="type=AI_NN"), tmp_path)[0])
    tape = {"seat": np.arange(8) % 2, "action": np.full((8, 1), action)}  # 0 overfills a column.
    assert "now illegal" in verify_replay(dataclasses.replace(replay, tape=tape)).text


def test_a_replay_never_decides_what_code_runs(tmp_path):
    replay = load_replay(record("connect_four", tmp_path)[0])
    (code := tmp_path / "trap.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    agents = f"type={code}:Trap;type=AI_RANDOM"
    for changes in (
        {"game": f"{code}:Trap"},
        {"game": "gym:trap:Trap-v0"},
        {"options": replay.origin.options | {"players": agents}},
        {"players": tuple(agents.split(";"))},
    ):
        edited(replay, **changes).save(path := tmp_path / "trap.replay")
        playout.export_replay(path, tmp_path / "opened.txt")
        with pytest.raises(PlayoutError, match=r"what code runs|name no code"):
            verify_replay(path)
    assert not (tmp_path / "ran").exists()


def test_a_file_that_is_cut_off_or_damaged_anywhere_is_refused(tmp_path):
    content, path = STORED.read_bytes(), tmp_path / "bad.replay"
    for end in [*range(0, len(content), 97), len(content) - 1]:
        path.write_bytes(content[:end])
        with pytest.raises(PlayoutError, match="cut off"):
            load_replay(path)
        path.write_bytes(content[:end] + bytes([content[end] ^ 16]) + content[end + 1 :])
        with pytest.raises(PlayoutError, match=r"damaged|cut off"):
            load_replay(path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (pickle.dumps([1]), "not a replay"),
        (b"playout replay 2\n", "has format 2; this Playout reads 1"),
        (FIRST_LINE + zlib.compress(b"no tensors here"), "damaged"),
        (FIRST_LINE + zlib.compress(safetensors.numpy.save({"x": np.zeros(1)})), "damaged"),
        (FIRST_LINE + zlib.compress(b"") + b"more", "bytes after its end"),
        (FIRST_LINE + zlib.compress(bytes(2**20 + 1)), "unpacks to over 1 MiB"),
        (bytes(2**20 + 1), "larger than 1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_foreign_or_oversized_file_is_refused(content, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(replay_module, "MAX_BYTES", 2**20)
    (path := tmp_path / "other.replay").write_bytes(content)
    with pytest.raises(PlayoutError, match=cause):
        load_replay(path)


def test_parts_that_do_not_fit_together_are_refused(tmp_path):
    arrays = safetensors.numpy.load(zlib.decompress(STORED.read_bytes()[len(FIRST_LINE) :]))
    changes = [{name: arrays[name][:-1]} for name in arrays if len(arrays[name]) and "." in name]
    for name in ("changes.slot", "changes.stamp", "decisions.label", "frames.end", "frames.count"):
        changes += [{name: np.full(len(arrays[name]), value)} for value in (-1, 10**9)]
    for change in changes:
        content = FIRST_LINE + zlib.compress(safetensors.numpy.save(arrays | change))
        (path := tmp_path / "odd.replay").write_bytes(content)
        with pytest.raises(PlayoutError, match="damaged"):
            load_replay(path)


@pytest.mark.parametrize(("declared", "encoding"), [("", "utf-8"), ("CA[GB2312]", "gb2312")])
def test_an_sgf_file_opens_with_its_captures_names_and_comments(declared, encoding, tmp_path):
    text = f"(;GM[1]{declared}SZ[9]PB[柯洁]PW[W]RE[B+R]AW[aa];B[ba]C[好];W[ee];B[ab]C[taken];W[])"
    (path := tmp_path / "game.sgf").write_bytes(text.encode(encoding))
    replay = replay_of_sgf(path)
    assert (replay.about.players, replay.about.result) == (("柯洁", "W"), "Result: B+R")
    assert replay.about.comments == {"1": "好", "3": "taken"}
    assert commands(replay) == ["B9", "E5", "A8", "pass"]
    white_stones = [(marks_at(replay, frame)["stamp"] == 2).sum() for frame in range(5)]
    assert white_stones == [1, 1, 2, 1, 1]


def test_a_flawed_sgf_file_is_shown_up_to_its_flaw_and_a_cut_off_one_is_refused(tmp_path):
    (path := tmp_path / "game.sgf").write_text("(;SZ[9];B[aa];W[bb];B[bb];W[cc])")
    replay = replay_of_sgf(path)
    assert commands(replay) == ["A9", "B8"]
    assert replay.about.note == "The game stops before move 3: the point is occupied."
    path.write_text("(;SZ[9];B[aa];W[b")
    with pytest.raises(PlayoutError, match="cut off"):
        replay_of_sgf(path)


def test_a_folder_shows_files_of_either_case_and_not_the_twins_that_macos_adds(tmp_path):
    (tmp_path / "Ä GAME.REPLAY").write_bytes(STORED.read_bytes())
    (tmp_path / "Ä GAME.SGF").write_text("(;SZ[9];B[aa])")
    (tmp_path / "._Ä GAME.SGF").write_bytes(b"\x00\x05\x16\x07")
    assert sorted(ReplaySite([tmp_path]).names) == ["Ä GAME.REPLAY", "Ä GAME.SGF"]
