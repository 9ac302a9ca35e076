"""Free points, lines, routes and retreats, against versions too plain to be wrong."""

import itertools
import math

import numpy as np
import pytest
from rts_scenes import MELEE, PILE, RANGED, Scene

from playout.games.rts.mini.scouting import retreat_cell
from playout.games.rts.paths import NO_ROUTE, find_route, is_clear_line, plan, waypoint
from playout.games.rts.space import is_free
from playout.games.rts.world import NONE, Order

CELLS = list(itertools.product(range(20), repeat=2))


def cell(x, y):
    return int(x + 0.5), int(y + 0.5)


def number_of(column, row):
    return 20 * row + column


class Clutter:
    """A scene with scattered walls and bodies, and the slow answers about it."""

    def __init__(self, seed, wall_share, bodies=50):
        self.rng, self.scene = np.random.default_rng(seed), Scene()
        self.walls = {one for one in CELLS if self.rng.random() < wall_share}
        for wall in self.walls:
            self.scene.wall(*wall)
        for _ in range(bodies):
            self.scene.try_to_add(MELEE, *self.point())
        self.bodies = {number: self.scene.at(number) for number in self.scene.army()}
        self.world = self.scene.state, self.scene.scratch

    def point(self):
        return tuple(self.rng.uniform(-1.5, 19.5, 2).tolist())

    def is_free(self, point, ignored=NONE):
        others = (body for number, body in self.bodies.items() if number != ignored)
        on_map = min(point) > -1.5 and max(point) < 19.5 and cell(*point) not in self.walls
        return on_map and all(math.dist(point, body) >= 0.5 for body in others)

    def is_clear(self, mover, goal):
        start = np.array(self.bodies[mover])
        samples, seen = round(10 * math.dist(start, goal)), {cell(*start), cell(*goal)}
        for index in range(1, samples):
            point = start + (goal - start) * index / samples
            if cell(*point) not in seen and not self.is_free(point, mover):
                return False
            seen.add(cell(*point))
        return True

    def can_enter(self, mover, one):
        is_close = math.dist(self.bodies[mover], one) < 2
        return self.is_free(one, mover) if is_close else one not in self.walls

    def route(self, goal):
        """Return the cells that `find_route` left, from the goal back."""
        cells = [number_of(*cell(*goal))]
        while self.scene.scratch.came_from[cells[-1]] != NONE:
            cells.append(int(self.scene.scratch.came_from[cells[-1]]))
        return [(one % 20, one // 20) for one in cells]


def flood(sources, can_enter):
    steps, queue = dict.fromkeys(sources, 0), list(sources)
    for x, y in queue:
        for one in ((x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)):
            if min(one) >= 0 and max(one) < 20 and one not in steps and can_enter(one):
                steps[one] = steps[x, y] + 1
                queue.append(one)
    return steps


@pytest.mark.parametrize("wall_share", [0, 0.2])
def test_is_free_agrees_with_a_look_at_every_body(wall_share):
    clutter = Clutter(1, wall_share)
    for number, body in clutter.bodies.items():
        points = [*(body + clutter.rng.uniform(-0.7, 0.7, (10, 2))), clutter.rng.uniform(-9, 29, 2)]
        for point, ignored in itertools.product(points, (NONE, number)):
            assert is_free(*clutter.world, *point, ignored) == clutter.is_free(point, ignored)


@pytest.mark.parametrize("wall_share", [0, 0.1])
def test_is_clear_line_agrees_with_a_walk_over_every_sample(wall_share):
    clutter, answers = Clutter(2, wall_share), []
    for mover, (x, y) in clutter.bodies.items():
        far_x, far_y = clutter.point()
        close = tuple(np.clip(clutter.rng.uniform((x - 1, y - 1), (x + 1, y + 1)), -1.4, 19.4))
        for goal in [(x, y), (x, far_y), (far_x, y), close, *(clutter.point() for _ in range(12))]:
            answers.append(clutter.is_clear(mover, goal))
            assert is_clear_line(*clutter.world, mover, *goal) == answers[-1]
    assert 0.2 < np.mean(answers) < 0.8


@pytest.mark.parametrize(("right", "down"), [(1, 0), (0, 1), (1, 1), (-1, 0), (0, -1), (-1, -1)])
def test_a_wall_blocks_a_line_whose_samples_fall_on_cell_borders(right, down):
    scene = Scene()
    x, y = (19 if right < 0 else 0), (19 if down < 0 else 0)
    mover = scene.add(MELEE, x, y)
    for wall, goal in itertools.combinations(range(1, 20), 2):
        scene.raw["walls"] = 0
        scene.wall(x + wall * right, y + wall * down)
        assert not is_clear_line(
            scene.state, scene.scratch, mover, x + goal * right, y + goal * down
        )


@pytest.mark.parametrize("wall_share", [0, 0.25, 0.4])
def test_find_route_finds_a_shortest_route_whenever_there_is_one(wall_share):
    clutter = Clutter(3, wall_share)
    for mover, body in clutter.bodies.items():
        goal = clutter.point()
        start, end = cell(*body), cell(*goal)
        allowed = {one for one in CELLS if one == end or clutter.can_enter(mover, one)}
        steps = flood([start], allowed.__contains__)
        assert (find_route(*clutter.world, mover, *goal) != NO_ROUTE) == (end in steps)
        if end in steps:
            route = clutter.route(goal)
            assert len(route) == steps[end] + 1 and route[-1] == start
            assert allowed.issuperset(route[:-1])
            assert all(math.dist(*pair) == 1 for pair in itertools.pairwise(route))


def test_the_waypoint_is_the_route_cell_nearest_the_goal_with_a_clear_line():
    clutter = Clutter(4, wall_share=0.15)
    for mover in clutter.bodies:
        goal, expected = clutter.point(), NONE
        if not clutter.is_clear(mover, goal) and find_route(*clutter.world, mover, *goal):
            in_view = (one for one in clutter.route(goal) if clutter.is_clear(mover, one))
            expected = number_of(*next(in_view))
        assert plan(*clutter.world, mover, *goal) == expected


def test_an_answer_is_reused_for_ten_ticks():
    scene = Scene()
    mover = scene.add(MELEE, 5, 5)
    assert waypoint(scene.state, scene.scratch, mover, 9.0, 5.0) == NONE
    scene.wall(7, 5)
    scene.play(9)
    assert waypoint(scene.state, scene.scratch, mover, 9.0, 5.0) == NONE
    scene.play()
    assert waypoint(scene.state, scene.scratch, mover, 9.0, 5.0) != NONE


def test_the_lack_of_a_route_is_not_remembered():
    scene = Scene()
    mover = scene.add(MELEE, 5, 5)
    ring = [scene.add(PILE, x, y) for x, y in ((6, 5), (4, 5), (5, 6), (5, 4))]
    scene.wall(7, 5)
    assert waypoint(scene.state, scene.scratch, mover, 9.0, 5.0) == NONE
    scene.remove(ring[2])
    assert waypoint(scene.state, scene.scratch, mover, 9.0, 5.0) != NONE


def test_a_unit_walks_through_a_maze():
    scene = Scene()
    for row in range(19):
        scene.wall(1, row if row < 4 else row + 1)
        scene.wall(3, row + 1)
    mover = scene.add(RANGED, 0, 0)
    scene.order(mover, Order.MOVE, to=(4, 4))
    scene.ticks_until(lambda: scene.doing(mover) == Order.IDLE, limit=120)
    assert scene.at(mover) == pytest.approx((4, 4))


@pytest.mark.parametrize("seed", range(12))
def test_the_retreat_cell_is_the_nearest_one_ten_steps_from_all_prey(seed):
    clutter = Clutter(seed, wall_share=0.1 * (seed % 3), bodies=30)
    scene = clutter.scene
    for kind in [RANGED] + [MELEE] * (1 + seed):
        scene.try_to_add(kind, *clutter.point(), side=1)
    clutter.bodies |= {number: scene.at(number) for number in scene.army(1)}
    prey = {cell(*scene.at(number)) for number in scene.army(1) if scene[number].kind == MELEE}
    ring = [one for one, steps in flood(prey, clutter.is_free).items() if steps == 10]
    nearest = min(ring, key=lambda one: math.dist(one, scene.at(0)), default=None)
    expected = NONE if nearest is None else number_of(*nearest)
    assert retreat_cell(*clutter.world, scene[0], MELEE) == expected
