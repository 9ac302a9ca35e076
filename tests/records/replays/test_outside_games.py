import io

import gymnasium
import numpy as np
import pytest
from PIL import Image
from replay_makers import commands, finish, marks_at, open_recording, record
from toy_envs import Ledger, Reuser, Shifts

import playout
from playout import PlayoutError, load_replay, verify_replay


class Lamp(gymnasium.Env):
    """Its colour is its observation. Each episode goes on from the last, and from the chance."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 5}  # noqa: RUF012
    observation_space = gymnasium.spaces.Box(0, 255, (3,), np.uint8)
    action_space = gymnasium.spaces.Discrete(3)

    def __init__(self, render_mode=None):
        self.render_mode, self.colour = render_mode, np.zeros(3, np.uint8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.colour, {}

    def step(self, action):
        self.colour[action] += np.uint8(self.draw())
        self.steps += 1
        return self.colour, 1.0, self.steps == 4, False, {}

    def draw(self):
        return self.np_random.integers(1, 9)

    def render(self):
        return np.tile(self.colour, (4, 6, 1)) if self.render_mode else None


class WildLamp(Lamp):
    def draw(self):
        return 1 + (self.render_mode is None)


class GlobalLamp(Lamp):
    def reset(self, *, seed=None, options=None):
        if seed is not None:
            np.random.seed(seed)
        return super().reset(seed=seed)

    def draw(self):
        return np.random.randint(1, 9)


class Dial(playout.Simulator):
    num_action = 2

    def restart(self):
        self.turns = 0

    def terminal(self):
        return self.turns > 3 + self.id

    def get_key(self, key):
        return {"s": [self.turns], "r": 1.0}[key]

    def set_key(self, key, value):
        self.turns += 1

    def draw(self, canvas):
        canvas.label(0.5, 0.5, f"{self.turns} turns", "black", 0.2)


def image(replay, frame):
    return np.array(Image.open(io.BytesIO(replay.film.image(frame))))


def seen(log, game, episode):
    return [
        batch["s"][row].tolist()
        for batch, _ in log
        for row in np.flatnonzero((batch["id"] == game) & (batch["game_counter"] == episode))
    ]


def test_a_later_episode_has_the_frames_of_the_game_that_was_played(tmp_path):
    log = []
    paths = record(Lamp, tmp_path, num_games=2, episodes=9, log=log, replay_every=8)
    assert [path.stem for path in paths] == ["0-0", "0-4", "0-8"]
    replay = load_replay(paths[-1])
    assert [image(replay, frame)[0, 0].tolist() for frame in range(4)] == seen(log, 0, 8)
    assert (replay.film.times.tolist(), replay.film.look.backdrop.pace) == ([0, 1, 2, 3, 4], 5)
    assert verify_replay(replay, Lamp)


def test_a_game_that_does_not_repeat_shows_what_was_seen_and_says_so(tmp_path):
    log = []
    replay = load_replay(record(WildLamp, tmp_path, episodes=2, log=log)[1])
    assert "the observations differ" in replay.about.note
    for frame, numbers in enumerate(seen(log, 0, 1)):
        texts = [shape.text for shape in replay.film.canvas(marks_at(replay, frame)).shapes]
        assert [int(text) for text in texts if text.isdigit()] == numbers
    assert not verify_replay(replay, playout.make(WildLamp, render_mode="rgb_array"))


def test_filming_leaves_a_game_that_uses_globals_as_it_was(tmp_path):
    plain, filmed = [], []
    record(GlobalLamp, None, episodes=3, log=plain)
    paths = record(GlobalLamp, tmp_path, episodes=3, log=filmed)
    assert seen(filmed, 0, 2) == seen(plain, 0, 2) and load_replay(paths[2]).about.note == ""


def test_the_observations_of_a_long_game_are_thinned_as_it_goes(tmp_path, monkeypatch):
    monkeypatch.setattr("playout.records.replays.notebook.MAX_IMAGES", 2)
    assert load_replay(record(WildLamp, tmp_path)[0]).film.times.tolist() == [0, 2]


def test_a_simulator_draws_itself_and_keeps_its_id(tmp_path):
    record(Dial, tmp_path, num_games=3)
    replay = load_replay(tmp_path / "2-0.replay")
    assert replay.film.canvas(marks_at(replay, -1)).shapes[0].text == "6 turns"
    assert verify_replay(replay, Dial)


@pytest.mark.parametrize("players", ["type=AI_NN", "type=AI_NN;type=AI_RANDOM;type=AI_NN"])
def test_agents_that_come_and_go_can_be_played_again(players, tmp_path):
    paths = record(playout.make(Shifts, players=players), tmp_path, episodes=2)
    assert verify_replay(paths[1], Shifts)


def test_after_a_reset_or_with_undescribed_actions_there_are_frames_but_no_second_playing(tmp_path):
    context, shelf = open_recording(Reuser, tmp_path, episodes=2)
    context.run()
    context.reset()
    finish(context)
    options = {"num_eval": 1, "workers": 0, "save_replay_prefix": tmp_path / "ledger"}
    playout.evaluate(Ledger, policy=lambda batch: {"a": np.array([2])}, **options)
    for path in (*shelf.paths, tmp_path / "ledger0-0.replay"):
        assert len(load_replay(path).film.times) == 3
        with pytest.raises(PlayoutError, match="cannot be played again"):
            verify_replay(path)


def test_a_random_players_actions_are_listed_and_give_gymnasiums_own_frames(tmp_path):
    game = playout.make("gym:CartPole-v1", players="type=AI_RANDOM")
    replay = load_replay(record(game, tmp_path)[0])
    env = gymnasium.make("CartPole-v1", render_mode="rgb_array")
    env.reset(seed=playout.pools.seeds.derived_seed(0, 0, 0))
    endings = [env.step(int(action))[2] for action in commands(replay)]
    assert endings == [False] * (len(endings) - 1) + [True]
    assert (image(replay, len(endings)) == env.render()).all()
    assert verify_replay(replay)


def test_atari_is_shown_in_colour_and_follows_what_the_agent_saw(tmp_path):
    log, game = [], playout.make("atari:pong", max_frames=400, frame_height=210, frame_width=160)
    replay = load_replay(record(game, tmp_path, episodes=2, log=log)[1])
    assert replay.about.note == ""
    frames = [batch["s"][0, -1] for batch, _ in log if batch["game_counter"][0] == 1]
    for number in (40, 70, 99):
        screen = image(replay, number)
        assert screen.shape == (210, 160, 3)
        grey = screen @ [0.299, 0.587, 0.114]
        assert np.abs(grey - frames[number]).max() < 20 < np.abs(grey - frames[number - 9]).max()
    assert verify_replay(replay)
