import io
import itertools
import re
import subprocess
import sys

import pytest
from go_oracles import actions, sgf_of
from hypothesis import given, settings
from hypothesis import strategies as st
from sgfmill import boards

import playout
from playout.adapters.gtp.clock import Clock
from playout.adapters.gtp.engine import Engine
from playout.adapters.gtp.session import Session
from playout.adapters.gtp.thinker import Thinker

KO = ["play b A2", "play w C1", "play b B1", "play w D2", "play b B3", "play w C3", "play w B2"]


def talk(*lines, **keys):
    """Return the replies to `lines`, which are text or bytes."""
    content = b"\n".join(line if isinstance(line, bytes) else line.encode() for line in lines)
    game, sink = playout.make("go", size=9), io.BytesIO()
    keys = {"simulations": 60, "persistent_tree": True} | keys
    session = Session(io.BytesIO(content), sink)
    player = game.checked_player(playout.Player("AI_MCTS", **keys))
    session.serve(Engine(game, player, None, 0, session.is_interrupted).commands())
    output = sink.getvalue().decode(errors="replace")
    assert output.endswith("\n\n") or not output
    return [reply.rstrip() for reply in output.split("\n\n")[:-1]]


def test_lines_as_front_ends_send_them():
    lines = [
        "\ufeff7 protocol_version\r",
        "",
        "# note",
        "\t8\tplay  B\td4 # why\r",
        "9 nonsense",
        "10",
    ]
    lines += ["known_command undo", "known_command fly", "play WHITE Pass", "11 quit", "name"]
    assert talk(*lines) == [
        *("=7 2", "=8", "?9 unknown command", "?10 unknown command"),
        *("= true", "= false", "=", "=11"),
    ]


def test_the_commands_that_the_protocol_and_front_ends_need_are_listed():
    needed = """protocol_version name version known_command list_commands quit boardsize clear_board
    komi play genmove undo fixed_handicap place_free_handicap set_free_handicap loadsgf reg_genmove
    showboard final_score final_status_list time_settings time_left lz-analyze"""
    assert set(needed.split()) <= set(talk("list_commands")[0].split())


BAD = [
    *("play b C2", "play w B2", "play w A1", "play b K1", "play b A0", "play b I5", "play x D4"),
    *(
        "play b",
        "play b D4 D5",
        "komi seven",
        "komi nan",
        "komi 1000",
        "boardsize 4",
        "boardsize 20",
    ),
    *("boardsize 9.5", "boardsize ٩", "fixed_handicap 2", "fixed_handicap 10", "genmove"),
    *("genmove red", "set_free_handicap E5 E6", "place_free_handicap 3", "loadsgf gone.sgf"),
    *("loadsgf", "loadsgf .", "time_settings 1 2", "time_left b soon 0", "lz-analyze b often"),
    *("playout-plane 18", "playout-top many", "final_status_list gone", "printsgf no/such/a.sgf"),
    *("undo 2", "printsgf .", b"\xff\xfe play", "x" * 250_000),
]


def test_a_bad_line_is_refused_and_changes_nothing():
    look = ["printsgf", "showboard", "final_score"]
    replies = talk(*KO, "play b C2", *look, *BAD, *look)[len(KO) + 1 :]
    assert [line for line, reply in zip(BAD, replies[3:-3], strict=True) if reply[0] != "?"] == []
    assert replies[:3] == replies[-3:]


WORDS = """play undo komi genmove fixed_handicap set_free_handicap clear_board
b w pass resign A1 B1 A2 e5 2 -3.5 ] #"""


@settings(max_examples=40)
@given(
    st.lists(
        st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=3).map(" ".join), max_size=25
    )
)
def test_refused_lines_might_as_well_not_have_been_sent(lines):
    numbered = [f"{number} {line}" for number, line in enumerate(lines)]
    replies = talk(*numbered, "printsgf", simulations=2)
    assert [int(reply[1:].split()[0]) for reply in replies[:-1]] == list(range(len(lines)))
    accepted = [line for line, reply in zip(lines, replies, strict=False) if reply[0] == "="]
    assert talk(*accepted, "printsgf", simulations=2)[-1] == replies[-1]


def test_undo_brings_back_captured_stones_and_lifts_a_ko():
    replies = talk(
        *KO, "showboard", "play b C2", "play w B2", "undo", "showboard", "undo", "play w B2"
    )
    before, _, retake, _, after, _, again = replies[len(KO) :]
    assert (before, retake[:14], again) == (after, "? illegal move", "=")
    assert " 2 X O . O . . . . . 2" in before
    assert talk("fixed_handicap 2", "undo") == ["= C3 G7", "? cannot undo"]


def test_scores_follow_the_board_and_the_komi_also_after_two_passes():
    lines = ["final_score", "play b E5", "final_score", "komi 81", "final_score", "play w pass"]
    lines += ["play b pass", "komi 0.5", "play w A1", "final_score", "final_status_list alive"]
    replies = [reply for reply in talk(*lines) if reply != "="]
    assert replies == ["= W+7.5", "= B+73.5", "= 0", "= W+0.5", "= A1 E5"]


def test_a_file_loads_to_a_move_with_its_komi_and_saves_again(tmp_path):
    path, copy = tmp_path / "a gäme.SGF", tmp_path / "copy.sgf"
    path.write_bytes(b"\xef\xbb\xbf" + sgf_of(actions("E5 C3 G7"), KM=2.5).replace(b"\n", b"\r\n"))
    lines = [
        f"loadsgf {path}",
        "final_score",
        f"printsgf {copy}",
        f"loadsgf {path} 3",
        "final_score",
    ]
    lines += [f"loadsgf {copy}", "undo", "undo", "final_status_list alive"]
    assert talk(*lines) == [
        "= white",
        "= W+1.5",
        "=",
        "= black",
        "= W+2.5",
        "= white",
        "=",
        "=",
        "= E5",
    ]
    path.write_text("(;SZ[9];B[ee];W[ee])")
    assert "move 2: the point is occupied" in talk(f"loadsgf {path}")[0]


def test_genmove_plays_either_colour_and_a_saved_resignation_names_the_winner():
    first, second, probe, stones = talk(
        "genmove w", "genmove w", "reg_genmove b", "final_status_list alive"
    )
    assert set(stones.split()) == {*first.split(), *second.split()} - {"pass"} != set(probe.split())
    _, move, record = talk("komi 100", "genmove b", "printsgf", resign=0.1)
    assert move == "= resign"
    assert "RE[W+R]" in record


def test_a_kept_tree_survives_moves_but_not_undo_or_a_new_komi():
    def visits(*lines):
        return sum(
            map(
                int,
                re.findall(r"visits (\d+)", talk(*lines, "playout-top 82", simulations=900)[-1]),
            )
        )

    assert visits() == 900 < visits("genmove b") < 1800 == visits("playout-top")
    assert visits("playout-top", "komi 3") == visits("playout-top", "play b E5", "undo") == 900


def test_the_clock_decides_how_long_a_search_may_take(monkeypatch):
    allowed, search = [], Thinker.search

    def noting(thinker, game, position, seconds):
        allowed.append(seconds)
        return search(thinker, game, position, seconds)

    monkeypatch.setattr(Thinker, "search", noting)
    lines = ["genmove b", "time_settings 0 10 2", "genmove w", "time_left b 1 5", "genmove b"]
    talk(*lines, "time_settings 0 1 0", "genmove w")
    assert allowed[0] == allowed[3] == 0
    assert 0 < allowed[2] <= 0.2 < allowed[1] <= 5


@pytest.mark.parametrize("clock", [Clock(0, 0, 60), Clock(30, 5, 20), Clock(10, 1, 0)])
def test_a_clock_never_runs_out(clock):
    for move in range(100):
        seconds = clock.allowance(max(81 - 2 * move, 5))
        assert seconds < clock.seconds + (0 if clock.stones else clock.period)
        clock.spend(seconds + 0.02)


def test_a_plane_is_shown_as_the_board_is():
    assert " 3 0 0 0 1 0 0 0 0 0 3" in talk("play b D3", "playout-plane 1")[1]


def test_the_command_streams_an_analysis_until_the_next_line_and_prints_only_replies():
    talk("genmove b")  # Fills the cache.
    arguments = [sys.executable, "-m", "playout", "gtp", "--size", "9", "--mcts_verbose_time"]
    with subprocess.Popen(
        arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as engine:
        print("4 lz-analyze b 1", file=engine.stdin, flush=True)
        assert engine.stdout.readline().strip() == "=4"
        counts = []
        for _ in range(2):
            line = engine.stdout.readline()
            assert re.match(r"info move \w+ visits \d+ winrate \d+ prior \d+ order 0 pv \w+", line)
            counts.append(sum(map(int, re.findall(r"visits (\d+)", line))))
        assert counts[0] < counts[1]
        print("5 name\n6 quit", file=engine.stdin, flush=True)
        assert re.fullmatch(r"(info .*\n)*\n=5 Playout\n\n=6 \n\n", engine.stdout.read())
        assert engine.wait() == 0


SCRIPT = ["boardsize 9", "1 komi 6.5", "2 play b E5", "3 play w c3", "4 final_score", "5 printsgf"]


@settings(max_examples=25)
@given(
    mark=st.sampled_from(["", "\ufeff"]),
    gap=st.text(" \t", min_size=1, max_size=3),
    end=st.sampled_from(["", "\r", " \r", "\r\n\r", "\n\t\n", "#é", ' # a "remark\r']),
)
def test_a_script_gives_the_same_replies_however_it_is_saved(mark, gap, end):
    lines = [gap.join(line.split()) + end for line in SCRIPT]
    replies = talk(mark + lines[0], *lines[1:])
    assert replies == talk(*SCRIPT)
    assert replies[4] == "=4 W+6.5"


@settings(max_examples=40)
@given(st.lists(st.binary(max_size=12).map(lambda junk: junk.replace(b"\n", b"")), max_size=6))
def test_any_bytes_get_one_reply_for_each_line(junk):
    lines = [b"%d play " % number + line for number, line in enumerate(junk)]
    replies = talk(*lines, "name")
    assert [reply[1:].split()[0] for reply in replies] == [*map(str, range(len(junk))), "Playout"]


@pytest.mark.parametrize(
    ("name", "form"),
    [("10.05\u202fAM é.SGF", "{}"), ("game  #2.sgf", '"{}"'), ("a b.sgf", "~/a b.sgf")],
)
def test_a_file_is_saved_and_loaded_under_the_very_name_given(name, form, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    written = form.format(tmp_path / name)
    lines = ["play b E5", f"printsgf {written}", "clear_board", f"loadsgf {written}"]
    assert talk(*lines, "final_status_list alive")[-2:] == ["= white", "= E5"]
    assert [path.name for path in tmp_path.glob("*.*") if path.is_file()] == [name]


def test_a_line_that_is_too_long_is_refused_as_such():
    replies = talk("7 komi " + "1" * 100_000, "8 name")
    assert replies == ["?7 the line is longer than 100,000 bytes", "=8 Playout"]


def test_the_shared_liberties_of_a_seki_count_for_nobody():
    black, white = "B1 C1 D1 A3 B3 C3 D3 E3 F3 G3 G2 G1", "A2 B2 C2 D2 E2 F2 F1"
    board = boards.Board(9)
    board.apply_setup(*([divmod(one, 9)[::-1] for one in actions(s)] for s in (black, white)), [])
    lines = [f"play {c} {vertex}" for c, s in (("b", black), ("w", white)) for vertex in s.split()]
    assert board.area_score() == (81 - 7 - 2) - 7
    assert talk(*lines, "komi 0", "final_score")[-1] == "= B+65"


def test_a_search_tries_no_illegal_move_at_any_depth(capsys):
    talk(*KO, "play b C2", "reg_genmove w", simulations=400, verbose=True, puct=0.1)
    lines = set(re.findall(r"simulation \d+: (.*) ->", capsys.readouterr().err))
    assert max(len(line.split()) for line in lines) > 2
    before = [(line.split()[1], line.split()[2]) for line in [*KO, "play b C2"]]
    for line in lines:
        board, seen = boards.Board(9), []
        for colour, vertex in [*before, *zip(itertools.cycle("wb"), line.split(), strict=False)]:
            if vertex != "pass":
                board.play(*(place := divmod(actions(vertex)[0], 9)[::-1]), colour)
                assert board.get(*place) == colour and board.board not in seen
                seen.append(board.copy().board)


def test_noise_is_added_to_a_kept_root_afresh_and_never_piles_up():
    keys = {"simulations": 300, "selection": "puct", "epsilon": 0.5, "alpha": 0.05, "puct": 50}
    searches = talk("genmove b", *["playout-top 82"] * 5, **keys)[1:]
    priors = [list(map(float, re.findall(r"prior (\S+)", reply))) for reply in searches]
    assert len({max(one) for one in priors}) == 5
    assert all(min(one) == 0.006 and max(one) > 0.05 for one in priors)  # Half of 1 in 80.
