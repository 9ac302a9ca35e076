import pytest
from go_oracles import REAL_RECORDS, actions, as_array, needs_records
from hypothesis import given
from hypothesis import strategies as st
from sgfmill import sgf, sgf_moves

import playout
from playout.records.goban import Goban
from playout.records.sgf import Event, GameRecord, Unreadable, read_games, write_game


def read(text):
    (record,) = read_games(text if isinstance(text, bytes) else text.encode())
    return record


@pytest.mark.parametrize(
    ("text", "to_move"),
    [
        ("(;SZ[9]HA[2]AB[cc][gg];W[ee];B[];W[tt];B[dd])", 2),
        ("(;SZ[9]AB[aa:cb]AW[ac:bc][da:db]PL[W];W[ee];W[ff];B[ge])", 2),
        ("(;SZ[9];B[ee](;W[cc](;B[gg])(;B[aa]))(;W[bb]))", 2),
        ("(;SZ[9]AB[cc][gg])", 2),
        ("(;SZ[9]AB[cc][gg]PL[B])", 1),
        ("(;SZ[9];B[ba];W[aa];B[ab])", 2),
        ("(;SZ[9]" + "(;C[nested]" * 1000 + ";B[ee]" + ")" * 1001, 2),
    ],
    ids=lambda value: str(value)[:30],
)
def test_the_main_line_ends_on_sgfmills_board(text, to_move):
    board, moves = sgf_moves.get_setup_and_moves(sgf.Sgf_game.from_string(text))
    for colour, place in moves:
        if place is not None:
            board.play(*place, colour)
    record = read(text)
    position = Goban(playout.make("go", size=9)).position(record.events, record.to_move)
    assert (position.stones == as_array(board)).all()
    assert position.states[0]["move_count"] == len(moves)
    assert position.states[0]["mover"] + 1 == record.to_move == to_move


def test_stones_can_be_set_up_and_taken_away_between_moves():
    record = read("(;SZ[9];B[aa];W[ii];AE[aa]AW[ba][ab];B[ee])")
    position = Goban(playout.make("go", size=9)).position(record.events, record.to_move)
    assert set(position.stones.ravel().nonzero()[0]) == set(actions("J1 B9 A8 E5"))
    assert not Goban(playout.make("go", size=9)).position(record.events, 1).legal[actions("A9")]


@pytest.mark.parametrize(
    ("properties", "komi", "winner"),
    [
        ("KM[6.50]RE[B+3.5]", 6.5, 1),
        ("KM[-5]RE[W+Resign]", -5, -1),
        ("KM[0]RE[W+]", 0, -1),
        ("KM[375]RE[Black wins by a lot]", None, 0),
        ("KM[3.75]RE[Jigo]", None, 0),
        ("KM[]RE[B+0]", None, 0),
        ("KM[7]RE[B+R]SZ[9]KM[7]RE[B+R]", 7, 1),
        ("KM[7]RE[B+R]KM[6]RE[W+R]", None, 0),
    ],
)
def test_a_komi_or_result_that_cannot_be_read_as_it_stands_is_unknown(properties, komi, winner):
    record = read(f"(;SZ[9]{properties};B[ee])")
    assert (record.komi, record.winner, len(record.events)) == (komi, winner, 1)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gb2312", "shift_jis", "euc_jp"])
@pytest.mark.parametrize("declared", ["", "CA[no such thing]"])
def test_moves_load_whatever_the_names_are_encoded_in(encoding, declared):
    text = f"(;SZ[9]{declared}PB[山田]\r\n;B[ee]\r\n;W[cc]C[中国])\r\n"
    assert [event.action for event in read(text.encode(encoding)).events] == actions("E5 C7")


@pytest.mark.parametrize(
    ("text", "move", "reason"),
    [
        ("(;SZ[9];B[ee];W[cc];B[d", 3, "cut off"),
        ("(;SZ[9];B[ee];W[zz])", 2, "not on the board"),
        ("(;SZ[9];B[ee]W[cc])", 1, "each colour"),
        ("(;SZ[9:7];B[ee])", 0, "SZ"),
        ("(;GM[11];B[ee])", 0, "another game"),
        ("", 0, "no SGF"),
        ("(;SZ[19];B[ee]" + ";AE[aa:ss]" * 28 + ")", 1, "more than 10,000 stones"),
    ],
)
def test_an_unreadable_record_gives_its_move_and_reason(text, move, reason):
    found = read(text)
    assert isinstance(found, Unreadable)
    assert found.move == move
    assert reason in found.reason


@given(
    stones=st.dictionaries(st.integers(0, 80), st.integers(1, 2), max_size=5),
    moves=st.lists(
        st.builds(Event, st.integers(0, 81), st.integers(1, 2), st.just(True)), max_size=20
    ),
    to_move=st.integers(1, 2),
    komi=st.none() | st.integers(-40, 40).map(lambda halves: halves / 2),
)
def test_writing_then_reading_loses_nothing(stones, moves, to_move, komi):
    set_up = [Event(action, colour, False) for action, colour in stones.items()]
    again = read(write_game(GameRecord(9, set_up + moves, to_move, komi, "W+R", {1: "a]\\b"})))
    assert set(again.events[: len(set_up)]) == set(set_up)
    assert again.events[len(set_up) :] == moves
    assert (again.to_move, again.komi, again.winner) == (to_move, komi, -1)


@needs_records
def test_exported_files_have_their_published_move_counts():
    counts = {
        "chinese": 2,
        "japanese": 2,
        "fox-sgf-works": 92,
        "no-ca": 7,
        "ogs": 113,
        "utf8bom": 164,
    }
    for name, count in counts.items():
        record = read((REAL_RECORDS / "exports" / f"{name}.sgf").read_bytes())
        assert sum(event.is_move for event in record.events) == count
