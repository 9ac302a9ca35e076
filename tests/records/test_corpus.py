import json
import shutil
import zipfile

import numpy as np
import pytest
from go_oracles import (
    REAL_RECORDS,
    as_array,
    ask_gnu_go,
    boards_of,
    needs_gnu_go,
    needs_records,
    points_in,
    random_games,
    sgf_of,
)
from PIL import Image
from sgfmill import boards, sgf

import playout
from playout import GameContext, Group, PlayoutError
from playout.games.go.notation import vertex_of
from playout.records import corpus
from playout.records.goban import Goban, Replayer

KEYS = ["s", "legal", "offline_a", "winner", "move_idx", "game_record_idx", "aug_code", "r"]
RESULTS = {"B+R": 1, "W+2.5": -1, "Void": 0}


@pytest.fixture(scope="module")
def games():
    return [game["moves"][:40] for game in random_games(12, seed=4)]


@pytest.fixture
def folder(games, tmp_path):
    (tmp_path / "my gämes").mkdir()
    for number, moves in enumerate(games):
        content = sgf_of(moves, RE=list(RESULTS)[number % 3], KM=7 * (number < 9))
        (tmp_path / "my gämes" / f"{number:02d}.{'SGF' if number % 2 else 'sgf'}").write_bytes(
            content
        )
    return tmp_path / "my gämes"


def draw(source, count=600, workers=None, **options):
    game = playout.make("go", size=9, list_file=source, **options)
    groups = {"train": Group(batchsize=count, input=KEYS)}
    with GameContext(game, groups, num_games=count, use_numpy=True, workers=workers) as context:
        return context.wait()


def test_each_row_is_the_recorded_position_with_its_next_moves_under_its_symmetry(games, folder):
    batch, symmetries = draw(folder), playout.make("go", size=9).symmetries()
    assert set(batch["aug_code"]) == set(range(8))
    assert set(batch["game_record_idx"]) == set(range(12))
    assert set(batch["move_idx"]) == set(range(38))
    for row in range(200):
        moves, at = games[batch["game_record_idx"][row]], batch["move_idx"][row]
        turned = symmetries.moves(np.array([moves]), batch["aug_code"][[row]])[0].tolist()
        stones = as_array(boards_of(turned[:at])[-1])
        assert (batch["s"][row, 0] == (stones == at % 2 + 1)).all()
        assert (batch["s"][row, 1] == (stones == 2 - at % 2)).all()
        assert batch["offline_a"][row].tolist() == turned[at : at + 3]
        assert batch["legal"][row, turned[at]]
        assert batch["winner"][row] == list(RESULTS.values())[batch["game_record_idx"][row] % 3]
        assert batch["r"][row] == batch["winner"][row] * (-1) ** at * (games.index(moves) < 9)


def test_a_list_a_folder_and_archives_give_the_same_batches(folder, tmp_path):
    lines = [f"{folder.name}\\{path.name} " for path in sorted(folder.iterdir())]
    (tmp_path / "train.lst").write_bytes("\r\n\r\n".join(lines).encode("utf-8-sig"))
    (tmp_path / "all.sgf").write_bytes(
        b"".join(map(type(folder).read_bytes, sorted(folder.iterdir())))
    )
    expected = draw(folder, workers=0)
    archive = shutil.make_archive(tmp_path / "games", "gztar", folder)
    for source in (tmp_path / "train.lst", tmp_path / "all.sgf", archive):
        assert all((draw(source)[key] == expected[key]).all() for key in ("s", "offline_a"))
    zipped = draw(shutil.make_archive(tmp_path / "games", "zip", folder))
    assert set(zipped["game_record_idx"]) == set(range(12))


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace(b";", b"\r\n;"),
        lambda text: text.replace(b";", b"\r;"),
        lambda text: b"\xef\xbb\xbf\n\n" + text.replace(b"]", b"] \n\n\t") + b"\x1a",
    ],
    ids=["CRLF", "CR", "mark and blanks"],
)
def test_files_and_lists_give_the_same_batches_however_they_are_saved(save, folder, tmp_path):
    expected, paths = draw(folder, 100), sorted(folder.iterdir())
    for path in paths:
        path.write_bytes(save(path.read_bytes().replace(b"\n", b"")))
    (folder / "._00.sgf").write_bytes(b"\x00\x05\x16\x07")
    (listed := tmp_path / "My List.TXT").write_text("\r".join(f'"{path}"' for path in paths))
    with zipfile.ZipFile(tmp_path / "A.ZIP", "w") as archive, pytest.warns(match="Duplicate"):
        for path in paths:  # As appending to an archive leaves them.
            archive.write(path, "gäme.SGF")
    for source in (folder, listed, tmp_path / "A.ZIP"):
        np.testing.assert_equal(dict(draw(source, 100)), dict(expected))


def test_the_sampling_options(folder):
    assert set(draw(folder, data_aug=5)["aug_code"]) == {5}
    assert set(draw(folder, move_cutoff=7)["move_idx"]) == set(range(7))
    assert draw(folder, num_future_actions=1)["move_idx"].max() == 39
    counts = np.bincount(draw(folder, 20_000, ratio_pre_moves=0.5)["move_idx"])
    weights = np.minimum(np.arange(1, 39) / 20, 1)
    np.testing.assert_allclose(counts / counts.sum(), weights / weights.sum(), atol=0.004)
    train, test = (
        set(draw(folder, held_out=0.4, split=one)["game_record_idx"]) for one in ("train", "test")
    )
    assert train and test
    assert train ^ test == set(range(12))


def test_bad_records_are_skipped_with_file_move_and_reason(folder, capsys, cli):
    bad = {
        "cut.sgf": ("(;SZ[9];B[ee];W[c", "move 2: it is cut off"),
        "taken.sgf": ("(;SZ[9];B[ee];W[cc];B[cc])", "move 3: the point is occupied"),
        "suicide.sgf": ("(;SZ[9];B[ab];W[ee];B[ba];W[aa])", "move 4: it is suicide"),
        "ko.sgf": ("(;SZ[9]AB[ab][bc][ba]AW[ca][db][cc][bb];B[cb];W[bb])", "move 2: it repeats"),
        "large.sgf": ("(;SZ[13];B[ee])", "move 0: its board has size 13, and not 9"),
        "long.sgf": ("(;SZ[9]" + ";B[];W[]" * 501 + ")", "move 1001: the game has more than"),
        "dead.sgf": ("(;SZ[9]AB[aa]AW[ab][ba];B[ee])", "move 1: a set-up stone has no liberty"),
    }
    for name, (text, _) in bad.items():
        (folder / name).write_text(text)
    assert set(draw(folder)["game_record_idx"]) == set(range(12))
    errors = capsys.readouterr().err
    assert all(f"Skipped {name}, {reason}" in errors for name, (_, reason) in bad.items())
    assert "19 records, 7 skipped. Using 456 positions of 12 records" in errors
    assert len(json.loads(cli("records", folder, "--size", 9, "--json")[1])["skipped"]) == 7


def test_records_are_parsed_once_until_a_file_changes(games, folder, tmp_path, monkeypatch):
    draw(folder)  # Compiles, so that only records go to the empty cache.
    monkeypatch.setenv("PLAYOUT_CACHE", str(tmp_path / "cache"))
    before = draw(folder)
    with monkeypatch.context() as patch:
        patch.setattr(corpus.sgf, "read_games", None)
        assert (draw(folder)["s"] == before["s"]).all()
    (cached,) = (tmp_path / "cache" / "records").iterdir()
    cached.write_bytes(cached.read_bytes()[:500])
    assert (draw(folder)["s"] == before["s"]).all()
    (folder / "00.sgf").write_bytes(sgf_of(games[0], RE="W+R"))
    after = draw(folder)
    assert set(after["winner"][after["game_record_idx"] == 0]) == {-1}


def test_an_actor_may_answer_and_a_saved_state_goes_on_exactly(folder):
    def open_records():
        groups = {
            "actor": Group(input=["s", "offline_a"], reply=["a"]),
            "rows": Group(input=["a", "offline_a"]),
        }
        context = GameContext(
            playout.make("go", size=9, list_file=folder), groups, num_games=8, use_numpy=True
        )
        context.reg_callback("actor", lambda batch: {"a": batch["offline_a"][:, 0]})
        return context

    def rows(context):
        seen = []
        context.reg_callback("rows", seen.append)
        for _ in range(7):
            context.run()
        assert all((batch["a"] == batch["offline_a"][:, 0]).all() for batch in seen)
        return [batch["a"].tolist() for batch in seen]

    with open_records() as first, open_records() as second:
        rows(first)
        assert second.load_state_dict(first.state_dict())
        assert rows(first) == rows(second) != []


def test_sources_without_positions_are_refused(folder, tmp_path):
    archive = tmp_path / "games.tar.gz"
    shutil.make_archive(tmp_path / "games", "gztar", folder)
    archive.write_bytes(archive.read_bytes()[:-200])
    (tmp_path / "empty").mkdir()
    (tmp_path / "gone.lst").write_text("gone.sgf\n")
    (tmp_path / "other.sgf").write_text("(;SZ[13];B[aa])")
    (tmp_path / "binary").write_bytes(b"\xff\xfe\x00")
    (tmp_path / "prose.txt").write_text("a.sgf\n" + "x" * 4097)
    with (tmp_path / "huge.lst").open("wb") as file:
        file.truncate(2**30 + 1)
    cases = {
        "prose.txt": "line 2 has over 4,096 characters",
        "huge.lst": "larger than 1,024 MiB",
        "nothing": "There is no list",
        "games.tar.gz": "cut off",
        "empty": "no SGF file",
        "gone.lst": "all its records were skipped",
        "other.sgf": "need --size 13",
        "binary": "neither a list",
    }
    for name, message in cases.items():
        with pytest.raises(PlayoutError, match=message):
            draw(tmp_path / name)


def test_the_report_counts_the_stones_of_each_span_of_moves(games, folder, tmp_path, cli):
    picture = tmp_path / "maps.png"
    facts = json.loads(cli("records", folder, "--size", 9, "--json", "--picture", picture)[1])
    assert (facts["records"], facts["moves"], facts["positions_used"]) == (12, 480, 456)
    second = np.bincount(np.array(games)[:, 10:20].ravel(), minlength=82)[:81]
    assert np.ravel(facts["heat_maps"][1]["stones"]).tolist() == second.tolist()
    with Image.open(picture) as image:
        assert image.width > image.height > 100
    assert "Moves 11 to 20: 12 records" in cli("records", folder, "--size", 9)[1]


def test_saved_games_replay_to_their_results(tmp_path):
    players = "type=AI_MCTS,name=quitter,simulations=5,resign=0.6,never_resign=0.5;type=AI_LIGHT"
    options = {"size": 9, "handicap": 2, "players": players, "save_sgf": tmp_path, "num_eval": 8}
    wins = sum(playout.evaluate("go", seed=seed, **options).wins for seed in (0, 1))
    endings = []
    for path in tmp_path.iterdir():
        game, board = sgf.Sgf_game.from_bytes(path.read_bytes()), boards.Board(9)
        board.apply_setup(*game.get_root().get_setup_stones())
        for colour, place in (node.get_move() for node in game.get_main_sequence()):
            place is None or board.play(*place, colour)
        lead, result = board.area_score() - game.get_komi(), game.get_root().get("RE")
        has_won = "quitter" in game.get_player_name(game.get_winner())
        assert result == f"{'BW'[lead < 0]}+{abs(lead)}" or (result[2] == "R" and not has_won)
        endings.append((result[2] == "R", has_won))
    assert len(endings) == 16
    assert sum(has_won for _, has_won in endings) == wins
    assert {resigned for resigned, _ in endings} == {False, True}


@needs_gnu_go
@needs_records
@pytest.mark.parametrize(("name", "size"), [("online-9x9", 9), ("professional-19x19", 19)])
def test_real_records_agree_with_gnu_go_and_sgfmill(name, size):
    game = playout.make("go", size=size, list_file=REAL_RECORDS / f"{name}.tar.gz")
    found = corpus.load_corpus(game, Replayer(game, game.role_of(0, game.lineup()[0])))
    goban, commands, checks = Goban(game), [f"boardsize {size}"], []
    for index, entry in enumerate(found.entries):
        if entry["size"] != size:
            continue
        events = found.events[entry["first"] : entry["stop"]]
        if index in found.skips:
            events = events[: np.flatnonzero(events["is_move"])[found.skips[index].move - 1] + 1]
        commands.append("clear_board")
        commands += [f"play {' bw'[c]} {vertex_of(a, size)}" for a, c, _ in events.tolist()]
        checks.append((len(commands), None if index in found.skips else events))
        commands += ["list_stones b", "list_stones w", "all_legal b"]
    replies = ask_gnu_go(commands, "--positional-superko")
    refused = {place + 1 for place, reply in enumerate(replies) if reply.startswith("?")}
    assert refused == {place for place, events in checks if events is None}
    assert len(checks) > 7000
    for place, events in filter(lambda check: check[1] is not None, checks):
        position, board = goban.position(events, 1), boards.Board(size)
        ours = (position.stones == 1, position.stones == 2, position.legal[:-1])
        for reply, points in zip(replies[place : place + 3], ours, strict=True):
            assert points_in(reply, size) == set(np.flatnonzero(points).tolist())
        board.apply_setup(*(np.argwhere(one.T).tolist() for one in ours[:2]), [])
        assert board.area_score() - game.komi == position.lead
