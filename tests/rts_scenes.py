"""Staged RTS scenes, run as plain Python, and whole games, run by the compiled kernels."""

import numpy as np

import playout
from playout.compiler.plain import widen
from playout.games.records import filled
from playout.games.rts.engine import play_tick
from playout.games.rts.flag import rules as flag
from playout.games.rts.mini import rules as mini
from playout.games.rts.mini import strategy
from playout.games.rts.mini.tables import Kind
from playout.games.rts.space import file_bodies, place_body
from playout.games.rts.tower import rules as tower
from playout.games.rts.units import create_unit, give_order, remove_unit
from playout.games.rts.world import COMMAND, NONE, Order, army
from playout.games.seats import IN_CHOICES, NOBODY, begin_step
from playout.pools.pool import PoolOptions, open_pool

PILE, WORKER, MELEE, RANGED, BARRACKS, BASE = Kind
SIGHT = np.array([0, 3, 3, 5, 5, 5])
FULL_HP = np.array([1000, 50, 100, 50, 200, 500])
COST = np.array([0, 50, 100, 100, 200, 500])
RULEBOOKS = {"MiniRTS": mini.RULEBOOK, "CaptureFlag": flag.RULEBOOK, "TowerDefense": tower.RULEBOOK}


class Scene:
    """An empty map, at a tick by which every cooldown is over. `scene[number]` is a unit."""

    def __init__(self, game="minirts", *, tick=100, stock=0, fs=(50, 50), **options):
        self.game = playout.make(game, **options)
        self.raw = np.zeros(1, self.game.state_dtype)
        self.raw["tick"], self.raw["stock"], self.raw["winner"] = tick, stock, NOBODY
        self.raw["seats"]["alive"] = True
        settings = self.raw["seats"]["player"][0]
        for seat, player in enumerate(np.resize(self.game.lineup(), 2)):
            for name in settings.dtype.names:
                settings[name][seat] = getattr(self.game.settings(player), name)
        settings["fs"] = fs
        self.state, self.config = widen(self.raw[0]), widen(self.game.rules.config)
        self.scratch = widen(np.zeros(1, self.game.rules.scratch)[0])
        file_bodies(self.state, self.scratch)

    def __getitem__(self, number):
        return self.state.units[number]

    def try_to_add(self, kind, x, y, side=0):
        return create_unit(self.state, self.config, self.scratch, side, kind, float(x), float(y))

    def add(self, kind, x, y, side=0, hp=None):
        assert self.try_to_add(kind, x, y, side)
        number = self.army(side)[-1]
        self[number].hp = hp or self[number].hp
        return number

    def enemy(self, kind, x, y, hp=None):
        return self.add(kind, x, y, 1, hp)

    def wall(self, column, row):
        self.state.walls[row] |= 1 << column

    def put(self, number, x, y):
        place_body(self.state, self.scratch, number, float(x), float(y))

    def remove(self, number):
        remove_unit(self.state, self.scratch, number)

    def order(self, number, order, target=NONE, *, home=NONE, to=(0, 0), product=0):
        command = filled(
            COMMAND, order=order, target=target, home=home, x=to[0], y=to[1], product=product
        )
        give_order(self.state, self.config, number, widen(command))

    def decide(self, *actions, side=0):
        flags = sum(1 << action for action in actions)
        strategy.decide(self.state, self.config, self.scratch, side, flags)

    def start(self, seed):
        """Begin a real episode, and play to its first decision."""
        self.state.rng.counter = seed
        with np.errstate(over="ignore"):
            self.game.rules.start(self.state, self.config, self.scratch)

    def act(self, action, side):
        self.state.seats[side].action = action
        RULEBOOKS[self.game.title].decide(self.state, self.config, self.scratch, side)

    def command(self, *commands, side=0):
        self.raw["seats"]["choices"][0, side] = np.ravel(commands)
        self.act(IN_CHOICES, side)

    def role(self, side=0):
        return self.game.role_of(side, np.resize(self.game.lineup(), 2)[side])

    def seen(self, rule, shape, side=0, dtype="f4"):
        """Return what an `observe` or `legal` writes."""
        out = np.zeros((1, *shape), dtype)
        arguments = (self.state, side, widen(out[0]), self.config, self.scratch)
        rule(*arguments[: rule.__code__.co_argcount])
        return out[0]

    def observed(self, side=0):
        role = self.role(side)
        return self.seen(role.observe, role.observation.shape, side, role.observation.dtype)

    def mask(self, side=0):
        return self.seen(self.role(side).legal, (self.role(side).action.mask_width,), side, "?")

    def play(self, ticks=1):
        for _ in range(ticks):
            play_tick(self.state, self.config, self.scratch)
            if self.game.title != "MiniRTS" or self.game.remembers:
                with np.errstate(over="ignore"):
                    RULEBOOKS[self.game.title].after_tick(self.state, self.config, self.scratch)
            self.state.tick += 1

    def ticks_until(self, condition, limit=400):
        for ticks in range(1, limit + 1):
            self.play()
            if condition():
                return ticks
        raise AssertionError(f"It did not happen in {limit} ticks.")

    def step(self):
        """Play to the next decision or the end. Seats that were asked choose IDLE."""
        begin_step(self.state)
        self.game.rules.step(self.state, self.config, self.scratch)

    def army(self, side=0):
        return [int(number) for number in army(self.state, side)]

    def at(self, number):
        return float(self[number].x), float(self[number].y)

    def doing(self, number):
        return Order(self[number].command.order)

    def victim(self, number):
        """Return whom the unit attacks, or None."""
        return int(self[number].command.target) if self.doing(number) == Order.ATTACK else None

    def product(self, number):
        """Return what the unit builds, or None."""
        return Kind(self[number].command.product) if self.doing(number) == Order.BUILD else None


def camps(**options):
    """Return a scene with a base and a pile for each side, numbered as the constants below."""
    scene = Scene(**options)
    scene.add(BASE, 3, 3), scene.add(PILE, 3, 0)
    scene.enemy(BASE, 17, 17), scene.enemy(PILE, 17, 19)
    return scene


OUR_BASE, OUR_PILE, THEIR_BASE, THEIR_PILE = range(4)


def play_out(players, num_games, game="minirts", *, seed=0, **options):
    """Play one episode of scripts in each game. Return seat 0's records and the last states."""
    made = playout.make(game, players=players, **options)
    pool = open_pool(made, PoolOptions(num_games=num_games, seed=seed, workers=0))
    pool.max_episodes[:] = 1
    games, episodes = np.arange(num_games), []
    while len(games):
        pool.send(games)
        episodes.append(pool.episodes(pool.receive()))
        games = games[pool.finished_episodes()[games] == 0]
    pool.close()
    records = np.concatenate(episodes)
    return records[records["seat"] == 0], pool.tables.states.view(np.recarray)


def open_games(num_games, players="type=AI_NN,fs=50", **options):
    """Return a context whose every batch holds all the decisions that are due."""
    group = playout.Group(batchsize=2 * num_games, input=("s", "id", "seat"), reply=("a",))
    minirts = playout.make("minirts", players=players, **options)
    return playout.GameContext(
        minirts, {"actor": group}, num_games=num_games, workers=0, use_numpy=True, cohorts=1
    )


def play_randomly(context, rng, rounds):
    for _ in range(rounds):
        batch = context.wait()
        context.steps(batch, {"a": rng.integers(9, size=len(batch["id"]))})


def living(states, side, kind):
    """Return the [games, units] mask of a side's units of one kind."""
    units = states["units"]
    return units["exists"] & (units["owner"] == side) & (units["kind"] == kind)
