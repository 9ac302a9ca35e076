"""Names, ROMs and presets. A ROM that reached the emulator unvetted would end this process."""

import shutil
import sys

import pytest
from ale_py import roms as shipped

import playout
from playout.common.errors import MissingExtra, PlayoutError
from playout.games.atari import roms
from playout.pools.atari.console import KEEP_SEED, Console


def test_an_unknown_game_gets_the_nearest_names():
    with pytest.raises(PlayoutError, match="atari:ms_pacman or atari:pacman"):
        playout.make("atari:MsPacman")


def test_the_roms_that_ale_py_cannot_play_are_refused():
    refused = set(shipped.get_all_rom_ids()) - set(roms.names())
    assert len(roms.names()) >= 100
    for name in refused:
        with pytest.raises(PlayoutError, match="cannot play"):
            playout.make(f"atari:{name}")


def test_own_rom_by_file_or_by_folder(tmp_path):
    shutil.copy(shipped.get_rom_path("pong"), tmp_path / "pong.bin")
    shutil.copy(shipped.get_rom_path("pong"), tmp_path / "mine.a26")
    assert playout.make("atari:pong", rom_dir=tmp_path).rom == tmp_path / "pong.bin"
    game = playout.make("atari:pong", rom_dir=tmp_path, rom_file="mine.a26")
    with playout.make_vec(game, 1) as games:
        assert games.single_action_space.n == 6 and games.reset()[0].any()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "no ROM file"),
        (b"", "not a ROM that the emulator knows"),
        (bytes(2048), "not a ROM that the emulator knows"),
        (shipped.get_rom_path("breakout").read_bytes(), "ROM of breakout, not of pong"),
    ],
    ids=["missing", "empty", "zeros", "another game"],
)
def test_a_missing_or_wrong_rom_is_named(tmp_path, content, message):
    if content is not None:
        (tmp_path / "pong.bin").write_bytes(content)
    with pytest.raises(PlayoutError, match=message):
        playout.make("atari:pong", rom_file=tmp_path / "pong.bin")


def test_a_missing_extra_says_how_to_install_it(monkeypatch, cli):
    monkeypatch.setitem(sys.modules, "ale_py", None)
    with pytest.raises(MissingExtra, match=r"\[atari\]"):
        playout.make("atari:pong")
    code, output, _ = cli("games")
    assert code == 0 and "[atari]" in output


def test_a_preset_fills_in_only_what_is_not_given():
    game = playout.make("atari:pong", noop_max=5)
    classic = playout.make(game, preset="classic")
    assert (game.protocol["sticky_actions"], game.protocol["noop_max"]) == (0.25, 5)
    assert (classic.protocol["sticky_actions"], classic.protocol["noop_max"]) == (0.0, 5)


@pytest.mark.slow
def test_every_rom_starts_and_steps():
    for name in roms.names():
        game = playout.make(f"atari:{name}")
        console = Console(game)
        console.start(KEEP_SEED, [0], is_random=False)  # A seed would load the ROM a third time.
        console.begin_step(game.facts.role.action.sizes[0] - 1)
        console.finish_step()
        assert console.steps == 1 and console.frames.shape == (4, 84, 84), name


def test_the_protocol_lists_its_options_in_the_order_of_their_declaration():
    game = playout.make("atari:pong")
    assert list(game.protocol) == [name for name in vars(game) if name in game.protocol]
