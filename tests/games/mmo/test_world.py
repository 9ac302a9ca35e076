"""Terrain, spawning, observations and scripts, against published figures and slow versions."""

import numpy as np
import pytest
from mmo_scenes import CAP, POPULATIONS, Scene, play_out, world

import playout
from playout import Group, PlayoutError
from playout.compiler.build import build
from playout.compiler.plain import run_plainly
from playout.games.mmo import sight
from playout.games.mmo.noise import noise
from playout.games.mmo.terrain import draw_map
from playout.games.mmo.tick import admit, place_on_ring
from playout.games.mmo.world import FIRST, LAST, Tile
from playout.games.random import derive
from playout.games.random_play import random_actions

SHARES = {
    Tile.WATER: (4.6, 6.9, 9.6),
    Tile.GRASS: (40.5, 45.1, 49.6),
    Tile.FOREST: (27.5, 28.9, 30.1),
    Tile.STONE: (13.5, 19.1, 25.2),
}
"""Least, mean and greatest percentage of the interior, measured on Neural MMO's maps."""
RANDOM = "type=AI_RANDOM,attacks=false"


def percentages(maps, tile):
    return 100 * (maps[:, 10:70, 10:70] == tile).mean((1, 2))


def test_each_map_has_the_published_shares_inside_a_ring_of_grass_and_lava():
    maps = play_out(60, players=RANDOM, max_tick=1)[1]["tiles"]
    for tile, (least, _, most) in SHARES.items():
        assert least <= percentages(maps, tile).min() <= percentages(maps, tile).max() <= most
    outside = np.full((80, 80), Tile.LAVA)
    outside[9:71, 9:71] = Tile.GRASS
    frames = maps.copy()
    frames[:, 10:70, 10:70] = Tile.GRASS
    assert (frames == outside).all()
    assert len(np.unique(maps, axis=0)) == 60


def test_maps_have_the_published_mean_shares_even_before_any_is_rejected():
    maps, heights = np.zeros((60, 80, 80), np.uint8), np.zeros((80, 80))
    draw = build(draw_map, (maps[0], np.uint64(0), heights))
    for tiles, key in zip(maps, derive(np.zeros(60), np.arange(60)), strict=True):
        draw(tiles, key, heights)
    for tile, (_, mean, _) in SHARES.items():
        assert percentages(maps, tile).mean() == pytest.approx(mean, abs=1.5)


def test_noise_is_smooth_and_fills_its_range():
    with np.errstate(over="ignore"):
        line = np.array([noise(np.uint64(5), t * 0.02 - 30, t * 0.013 - 9) for t in range(4000)])
    assert 0.6 < np.abs(line).max() <= 1
    assert np.abs(np.diff(line, 2)).max() < 0.01


def test_a_numbered_map_is_the_same_in_every_world_and_under_every_seed():
    def maps(number, seed):
        return play_out(2, seed, players=RANDOM, max_tick=1, map=number)[1]["tiles"]

    assert len(np.unique(np.concatenate([maps(3, 0), maps(3, 1)]), axis=0)) == 1
    assert (maps(3, 0) != maps(4, 0)).any()


@pytest.mark.parametrize(("ruleset", "published"), [("classic", (11.0, 11.35)), ("skills", (8.0,))])
def test_random_lifetimes_are_the_published_ones_less_the_late_lava_death(ruleset, published):
    lives, _ = play_out(10, players=RANDOM, ruleset=ruleset)
    assert len(lives) == 20_000
    assert all(abs(lives["length"].mean() - (figure - 1)) < 1 for figure in published)
    assert (lives["length"] == 1).mean() == pytest.approx(0.26, abs=0.015)


def test_births_are_spread_over_every_tile_of_the_ring():
    ring = {(r, c) for r in range(9, 71) for c in range(9, 71) if {r, c} & {9, 70}}
    assert sorted(map(place_on_ring, range(244))) == sorted(ring)


@pytest.mark.parametrize(("rate", "births"), [(0.1, 20), (0.25, 50), (1, 200), (2.5, 500)])
def test_the_spawn_rate_is_the_attempts_in_each_tick(rate, births):
    lives, _ = play_out(1, players=RANDOM, spawn_rate=rate, max_tick=200)
    assert sorted(lives["entity"]) == list(range(births))


def test_each_population_fills_its_share_and_survivors_count_at_their_age():
    lives, states = play_out(2, players="type=AI_FORAGER", spawn_rate=200, max_tick=20)
    for game, state in enumerate(states):
        survivors = lives[(lives["id"] == game) & lives["truncated"]]
        assert np.bincount(survivors["population"]).tolist() == [CAP // POPULATIONS] * POPULATIONS
        assert survivors["length"].tolist() == state["bodies"]["age"][survivors["seat"]].tolist()
        assert (survivors["score"] == 0).all()
    assert states["visits"].sum() == lives["length"].sum() + len(lives)


def slow_view(state, seat):
    """Return the observation and the attack mask, from the rulebook's own words."""
    bodies, seats = state.bodies, state.seats
    row, column = (bodies[name].astype(int) - int(bodies[name][seat]) for name in ("row", "column"))
    distance = np.maximum(abs(row), abs(column))
    seen = [other for other in np.flatnonzero(seats["alive"]) if distance[other] <= 7]
    crowd = np.zeros((15, 15), int)
    np.add.at(crowd, (row[seen] + 7, column[seen] + 7), 1)
    listed = sorted(seen, key=lambda one: (one != seat, distance[one], seats["entity"][one]))[:32]
    agent = {name: bodies[name] for name in ("food", "water", "health", "immunity", "freeze")}
    agent |= {
        "present": np.ones(len(seats)),
        "is_self": np.arange(len(seats)) == seat,
        "is_kin": seats["population"] == seats["population"][seat],
        "row": row,
        "column": column,
        "damage": bodies["damage"],
        "age": np.minimum(bodies["age"], 255),
    }
    padding = [0] * (32 - len(listed))
    top, left = bodies["row"][seat] - 7, bodies["column"][seat] - 7
    view = {
        "tile": {"kind": state.tiles[top:, left:][:15, :15], "crowd": np.minimum(crowd, 8)},
        "agent": {name: [*values[listed], *padding] for name, values in agent.items()},
    }
    mask = [flag for reach in (1, 2, 3) for flag in (*(distance[listed] <= reach), *padding)]
    return view, mask


def assert_sees(state, seat, s, legal):
    view, mask = slow_view(state, seat)
    for name, attributes in view.items():
        for key, values in attributes.items():
            np.testing.assert_array_equal(s(name, key), values, f"{name}.{key}")
    assert legal.tolist() == [True] * 4 + mask


def test_observations_and_masks_equal_a_slow_version():
    actor = Group(batchsize=CAP, input=["s", "legal", "seat", "population"], reply=["a"])
    rng = np.random.default_rng(0)
    game = world(spawn_rate=16)
    with playout.GameContext(game, {"actor": actor}, num_games=1, use_numpy=True) as context:
        for _ in range(40):
            batch = context.wait()
            (state,) = context.snapshot().states
            assert batch["s"]["population"].tolist() == batch["population"].tolist()
            for row in rng.choice(batch.size, 6):

                def s(name, key, batch=batch, row=row):
                    return batch["s"][name][key][row]

                assert_sees(state, batch["seat"][row], s, batch["legal"][row])
            context.steps(batch, {"a": random_actions(context.params.action, batch["legal"], rng)})
    assert state.head_count > 64  # More than one word of the sets of agents.


def test_each_agent_that_has_more_than_32_in_view_is_counted():
    for count, overflows in ((32, 0), (40, 40)):
        scene = Scene(*[(30, 30 + agent % 3) for agent in range(count)])
        scene.state.overflows = 0
        scene.step()
        assert scene.state.overflows == overflows
        for seat in scene.seats:
            seen = scene.sheet.s[seat]
            assert_sees(scene.state, seat, lambda a, b, s=seen: s[a][b], scene.sheet.legal[seat])


@pytest.mark.parametrize("attack", [1, 31, 95, 96, -1])
def test_a_pointer_to_an_agent_that_is_not_in_view_is_refused(attack):
    with playout.GameContext(world(), {"actor": Group(reply=["a"])}, num_games=1) as context:
        batch = context.wait()
        with pytest.raises(
            PlayoutError, match=r"is illegal .* only \[0, 1, 2, 3\] and \[0, 32, 64\]"
        ):
            context.steps(batch, {"a": [[0, attack]]})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cap": 0}, "cap must be from 1 to 1,024"),
        ({"cap": 1025}, "cap must be from 1 to 1,024"),
        ({"populations": 65}, "populations must be from 1 to 64"),
        ({"cap": 4, "populations": 5}, "5 populations do not fit"),
        ({"players": "type=AI_RANDOM;" * 65}, "65 populations do not fit"),
        ({"populations": 3, "players": "type=AI_NN;type=AI_RANDOM"}, "cannot share equally"),
        ({"spawn_rate": 0}, "spawn_rate must be"),
        ({"spawn_rate": 1025}, "spawn_rate must be"),
        ({"ruleset": "skill"}, "Did you mean 'skills'"),
        ({"players": "type=AI_MCTS"}, "Unknown player type"),
    ],
)
def test_sizes_past_the_limits_are_refused(options, cause):
    with pytest.raises(PlayoutError, match=cause):
        playout.make("mmo", **options)


@pytest.mark.parametrize("ruleset", ["classic", "skills"])
def test_the_forager_far_outlives_a_full_belly_and_keeps_out_of_the_lava(ruleset):
    lives, (state,) = play_out(1, players="type=AI_FORAGER", ruleset=ruleset, max_tick=500)
    assert lives["length"].mean() > 2 * 36
    assert state["visits"][:, state["tiles"] == Tile.LAVA].sum() == 0


def test_fighters_shorten_the_lives_of_the_population_that_does_not_fight():
    def lifetimes(players):
        lives, _ = play_out(1, players=players, max_tick=400)
        assert (lives["player"] == lives["population"]).all()
        return [lives["length"][lives["player"] == player].mean() for player in (0, 1)]

    at_peace = lifetimes("type=AI_FORAGER;type=AI_FORAGER")
    foragers, fighters = lifetimes("type=AI_FORAGER;type=AI_FIGHTER")
    assert foragers < 0.6 * at_peace[0]
    assert fighters > 2 * foragers


@pytest.mark.slow
def test_the_game_passes_its_check(cli):
    flags = ("--populations", POPULATIONS, "--num_games", 4, "--rounds", 12, "--spawn_rate", 3)
    code, output, _ = cli("check", "mmo", *flags, "--max_tick", 30)
    assert code == 0, output


@pytest.mark.parametrize("cap", [1, 1024])
def test_the_smallest_and_the_largest_world_fill_up_and_each_agent_sees_its_neighbours(cap):
    game = world(cap=cap, populations=1, spawn_rate=1024)  # Plainly, since each cap compiles anew.
    state, scratch = (np.zeros(1, one)[0] for one in (game.state_dtype, game.rules.scratch))
    state["tiles"][FIRST : LAST + 1, FIRST : LAST + 1] = Tile.GRASS
    for _ in range(2):
        run_plainly(admit)(state, game.rules.config, scratch)
    assert state["living"].tolist() == state["seats"]["entity"].tolist() == list(range(cap))
    assert (state["head_count"], state["births"]) == (cap, cap)
    run_plainly(sight.survey)(state, scratch)
    role = game.role_of(0, game.lineup()[0])
    for seat in {0, cap // 2, cap - 1}:
        seen, legal = np.zeros(1, role.observation.dtype)[0], np.zeros(role.action.mask_width, bool)
        run_plainly(role.observe)(state, seat, seen)
        run_plainly(role.legal)(state, seat, legal)
        assert_sees(
            np.array([state]).view(np.recarray)[0], seat, lambda a, b, s=seen: s[a][b], legal
        )
