"""Stacked observations. The earlier ones are in the state, so snapshots and searches have them."""

import dataclasses
import functools
import math
from typing import Any

import numpy as np

from playout.games.layout import Role
from playout.games.rts.clock import Rule
from playout.games.rts.world import SIDES
from playout.games.rule import Record, rule


def history_fields(role: Role, frames: int) -> dict[str, object]:
    """Return the state's room for players who see up to `frames` observations of `role`."""
    return {
        "frames_kept": ("i8", SIDES),
        "past_frames": (role.observation.dtype, (SIDES, frames - 1, *role.observation.shape)),
    }


@functools.cache
def rememberer(role: Role) -> Rule:
    """Return `remember(state, config, side)`, which keeps what a side saw when it decided."""
    observe: Any = role.observe

    @rule
    def remember(state: Record, config: Record, side: int) -> None:
        if state.seats[side].player.num_frames_in_state > 1:
            frame = state.past_frames[side, state.frames_kept[side] % state.past_frames.shape[1]]
            frame[:] = 0
            observe(state, side, frame, config)
            state.frames_kept[side] += 1

    return remember


@rule(inline=True)
def remember_nothing(state: Record, config: Record, side: int) -> None:
    return


@functools.cache
def stacked(role: Role, frames: int) -> Role:
    """Return `role` with its latest `frames` observations along the first axis, newest first."""
    observe: Any = role.observe
    shape = role.observation.shape
    depth, size = shape[0], math.prod(shape)

    @rule
    def observe_stack(state: Record, seat: int, out: np.ndarray, config: Record) -> None:
        observe(state, seat, out[:depth], config)
        kept, room = state.frames_kept[seat], state.past_frames.shape[1]
        for age in range(1, min(frames, kept + 1)):
            past = state.past_frames[seat, (kept - age) % room].flat
            place = out[age * depth : (age + 1) * depth].flat
            for index in range(size):
                place[index] = past[index]

    observation = dataclasses.replace(role.observation, shape=(frames * depth, *shape[1:]))
    return dataclasses.replace(role, observation=observation, observe=observe_stack)
