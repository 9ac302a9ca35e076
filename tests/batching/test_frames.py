"""Stacked frames are stored once, and come back as they were seen."""

import numpy as np

import playout
from playout.batching.frames import FrameStore


def frames_in(store):
    return store.state()["store.in_use"].sum()


def test_windows_hold_the_stacks_that_the_actor_saw_and_store_each_frame_once():
    keys, length, games = ["s", "id", "game_counter", "seq"], 16, 2
    groups = {
        "actor": playout.Group(input=keys, reply=["a"]),
        "train": playout.Group(T=length, input=keys),
    }
    seen, windows, most = {}, [], 0

    def by_name(batch):
        names = zip(*(batch[key].ravel() for key in keys[1:]), strict=True)
        return zip(names, batch["s"].reshape(-1, 4, 84, 84), strict=True)

    def act(batch):
        seen.update(by_name(batch))
        return {"a": batch["seq"] % 6}

    game = playout.make("atari:pong", max_frames=160)
    with playout.GameContext(game, groups, num_games=games, use_numpy=True) as context:
        context.reg_callback("actor", act)
        context.reg_callback("train", windows.append)
        while len(windows) < 7:
            context.run()
            most = max(most, frames_in(context._schedule.collectors[0]._frames))
    for window in windows:
        assert window["s"].dtype == np.uint8
        assert all(np.array_equal(stack, seen[name]) for name, stack in by_name(window))
    assert most <= games * (length + 1 + 2 * 3)  # Three more frames at the start, and at a restart.


def test_any_stacks_come_back_unchanged_also_from_a_saved_state():
    rng, store, held = np.random.default_rng(0), FrameStore(3, 4, capacity=2), []
    stacks = np.zeros((3, 4, 2), np.float32)
    for _ in range(200):
        slots = np.flatnonzero(rng.random(3) < 0.7)
        stacks[slots] = np.roll(stacks[slots], -1, axis=1)
        stacks[slots, -1] = rng.integers(3, size=(len(slots), 2))
        stacks[rng.random(3) < 0.1] = np.nan
        if len(slots):
            held.append((store.add(slots, stacks[slots]), stacks[slots]))
        state, store = store.state(), FrameStore(3, 4, capacity=2)
        store.load_state(state)
        if len(held) > 5:
            numbers, expected = held.pop(rng.integers(len(held)))
            np.testing.assert_array_equal(store.take(numbers), expected)
            store.release(numbers)
    for numbers, _ in held:
        store.release(numbers)
    assert frames_in(store) == 3 * 4
