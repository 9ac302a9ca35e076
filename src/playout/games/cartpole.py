"""CartPole, with the physics of Gymnasium's CartPole-v1."""

import math
from dataclasses import dataclass

import numpy as np

from playout.common.options import Count
from playout.games.canvas import Canvas
from playout.games.contract import CompiledGame
from playout.games.facts import Rules
from playout.games.layout import Discrete, Observation, Role
from playout.games.maths import sin_cos
from playout.games.random import uniform
from playout.games.records import filled, record
from playout.games.rule import Record, rule
from playout.games.seats import ask, earn, finish, truncate
from playout.games.stamps import Picture, Stamp, put

GRAVITY = 9.8
POLE_MASS = 0.1
TOTAL_MASS = POLE_MASS + 1.0
HALF_POLE = 0.5
POLE_MOMENT = POLE_MASS * HALF_POLE
PUSH = 10.0
SECONDS_PER_STEP = 0.02
MAX_X = 2.4
MAX_ANGLE = 12 * 2 * math.pi / 360
START_SPREAD = 0.05
RIGHT = 1
WIDTH, AXLE_Y = 6.0, 1.9  # Of the picture.

STATE = record(x="f8", speed="f8", angle="f8", spin="f8")
CONFIG = record(max_steps="i8")


@rule
def start(state: Record) -> None:
    state.x = uniform(state.rng, -START_SPREAD, START_SPREAD)
    state.speed = uniform(state.rng, -START_SPREAD, START_SPREAD)
    state.angle = uniform(state.rng, -START_SPREAD, START_SPREAD)
    state.spin = uniform(state.rng, -START_SPREAD, START_SPREAD)
    ask(state, 0)


@rule
def step(state: Record, config: Record) -> None:
    force = PUSH if state.seats[0].action == RIGHT else -PUSH
    sin, cos = sin_cos(state.angle)
    drive = (force + POLE_MOMENT * (state.spin * state.spin) * sin) / TOTAL_MASS
    inertia = HALF_POLE * (4.0 / 3.0 - POLE_MASS * (cos * cos) / TOTAL_MASS)
    spin_change = (GRAVITY * sin - cos * drive) / inertia
    speed_change = drive - POLE_MOMENT * spin_change * cos / TOTAL_MASS

    state.x += SECONDS_PER_STEP * state.speed
    state.speed += SECONDS_PER_STEP * speed_change
    state.angle += SECONDS_PER_STEP * state.spin
    state.spin += SECONDS_PER_STEP * spin_change

    earn(state, 0, 1.0)
    ask(state, 0)
    if abs(state.x) > MAX_X or abs(state.angle) > MAX_ANGLE:
        finish(state)
    if state.time >= config.max_steps:
        truncate(state)


@rule
def observe(state: Record, seat: int, out: np.ndarray) -> None:
    out[0], out[1], out[2], out[3] = state.x, state.speed, state.angle, state.spin


@rule
def sketch(state: Record, config: Record, sheet: Record) -> None:
    cart = put(sheet, 0, WIDTH / 2 + state.x, AXLE_Y)
    sin, cos = sin_cos(state.angle)
    cart.u, cart.v = cart.x + 2 * HALF_POLE * sin, cart.y - 2 * HALF_POLE * cos


@dataclass(frozen=True, kw_only=True)
class CartPole(CompiledGame):
    """Push a cart left or right to keep a pole upright."""

    max_steps: Count = 500
    """An episode is truncated after this many steps."""

    def describe(self) -> Rules:
        high = np.array([2 * MAX_X, np.inf, 2 * MAX_ANGLE, np.inf], np.float32)
        view = Observation((4,), "f4", low=-high, high=high)
        return Rules(
            state=STATE,
            config=filled(CONFIG, max_steps=self.max_steps),
            start=start,
            step=step,
            role=Role(view, Discrete(2, names=("left", "right")), observe),
            has_chance=True,
        )

    def describe_picture(self) -> Picture:
        track, cart = Canvas(WIDTH, 3.0, pace=1 / SECONDS_PER_STEP), Stamp()
        track.box(0, AXLE_Y + 0.36, WIDTH, 1, "#e4e0d4")
        for side in (-1, 1):
            track.box(WIDTH / 2 + side * MAX_X - 0.015, AXLE_Y + 0.36, 0.03, 0.16, "#e0523f")
        cart.box(-0.32, 0, 0.64, 0.26, "#2f6fde", rounding=0.05)
        cart.link("#c98a4b", 0.07)
        for x, y, radius in ((-0.19, 0.28, 0.08), (0.19, 0.28, 0.08), (0, 0, 0.055)):
            cart.disc(x, y, radius, "#30343b")
        return Picture(backdrop=track, stamps=[cart], sketch=sketch, most_marks=1)
