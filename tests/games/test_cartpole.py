import gymnasium
import numpy as np
import pytest
from recording import open_context, rows_of

from playout import Group


def balance(s):
    return (s[:, 2] + 0.5 * s[:, 3] + 0.05 * s[:, 1] > 0).astype(int)


def stumble(s):
    return (s[:, 0] * 1e6).astype(int) % 2


@pytest.mark.parametrize("policy", [balance, stumble])
def test_whole_episodes_equal_gymnasiums_from_the_same_state(policy):
    lives = Group(
        lives=True,
        batchsize=1,
        input=["id", "game_counter", "s", "a", "r", "terminal", "truncated", "final_s"],
    )
    with open_context("cartpole", {"lives": lives}, max_episodes=1) as context:
        starts, episodes = context.snapshot().states, []
        context.reg_callback("actor", lambda batch: {"a": policy(batch["s"])})
        context.reg_callback(
            "lives", lambda batch: episodes.append({key: batch[key][:, 0] for key in batch})
        )
        while context.run():
            pass
    assert len(episodes) == 8
    for episode in episodes:
        rows, start = rows_of([episode]), starts[episode["id"][0]]
        peer = gymnasium.make("CartPole-v1")
        peer.reset(seed=0)
        peer.unwrapped.state = np.array([start.x, start.speed, start.angle, start.spin])
        s = peer.unwrapped.state.astype(np.float32)
        for row in rows:
            np.testing.assert_allclose(row["s"], s, rtol=1e-6, atol=1e-9)
            s, *outcome, _ = peer.step(row["a"])
            assert [row["r"], row["terminal"], row["truncated"]] == outcome
        np.testing.assert_allclose(rows[-1]["final_s"], s, rtol=1e-6, atol=1e-9)
    assert {len(episode["a"]) == 500 for episode in episodes} == {policy is balance}


def test_starts_are_uniform_within_five_hundredths():
    with open_context(
        "cartpole", {"actor": Group(batchsize=20_000, reply=["a"])}, num_games=20_000
    ) as context:
        s = context.wait()["s"]
    assert np.abs(s).max() <= 0.05
    np.testing.assert_allclose(s.std(0), 0.1 / 12**0.5, rtol=0.02)
    np.testing.assert_allclose(np.corrcoef(s.T), np.eye(4), atol=0.03)
