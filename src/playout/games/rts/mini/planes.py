"""ELF's observation: planes over the map, 22 of them unless an option adds or removes some."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from playout.common.errors import PlayoutError
from playout.common.options import Options
from playout.games.layout import Observation
from playout.games.records import filled
from playout.games.rts.fog import is_shown
from playout.games.rts.mini.tables import KINDS, PLANE_LAYOUT, Kind
from playout.games.rts.planes import ENEMY, draw_unit, drawn_cell, take_averages
from playout.games.rts.world import NONE, SIDES, SIZE, army, oldest
from playout.games.rule import Record, rule

BASE_PLANE, YOUTH_PLANE, FIRST_AGE_PLANE = 8, 9, 10
YOUTH = 50
AGE_CUTS = (200, 500, 1000, 2000, 5000, 10_000)
AGES = len(AGE_CUTS) + 1
STOCK_PLANES, STOCK_PER_PLANE = 5, 50


@dataclass(frozen=True, kw_only=True)
class PlaneOptions(Options):
    feature_type: Literal["ORIGINAL", "BUILD_HISTORY", "PREV_SEEN", "ONLY_PREV_SEEN"] = "ORIGINAL"
    """With planes: all but ORIGINAL add the units' ages; the last two, remembered enemies too."""
    use_prev_units: bool | None = None
    """With planes: add 13 for remembered enemies. By default, if feature_type fills them."""
    disable_time_decay: bool = False
    """With planes: leave out the seven of the units' ages."""
    attach_complete_info: bool = False
    """With planes: append a copy of them all without fog."""

    @property
    def remembers(self) -> bool:
        return self.feature_type.endswith("PREV_SEEN")

    def plane_layout(self) -> np.record:
        if self.use_prev_units not in (None, self.remembers):
            raise PlayoutError(
                f"use_prev_units={self.use_prev_units} and feature_type={self.feature_type} do not "
                "go together: just PREV_SEEN and ONLY_PREV_SEEN have planes of remembered enemies."
            )
        first_ghost = FIRST_AGE_PLANE + AGES * (not self.disable_time_decay)
        return filled(
            PLANE_LAYOUT,
            count=first_ghost + (KINDS + AGES) * self.remembers + STOCK_PLANES,
            first_ghost=first_ghost,
            has_history=self.feature_type != "ORIGINAL",
            has_ages=not self.disable_time_decay,
            has_ghosts=self.remembers,
            only_fogged_ghosts=self.feature_type == "ONLY_PREV_SEEN",
            has_fog_free_copy=self.attach_complete_info,
        )

    def planes(self) -> Observation:
        layout = self.plane_layout()
        count = int(layout["count"]) * (1 + self.attach_complete_info)
        high = YOUTH if layout["has_history"] else ENEMY
        return Observation((count, SIZE, SIZE), "f4", low=0, high=high)


@rule
def observe_planes(state: Record, seat: int, out: np.ndarray, config: Record) -> None:
    layout = config.planes
    for copy in range(1 + layout.has_fog_free_copy):
        draw_planes(state, seat, out[copy * layout.count :], config, copy == 1)


@rule
def draw_planes(state: Record, seat: int, out: np.ndarray, config: Record, sees_all: bool) -> None:
    """Units that share a cell are averaged, in each plane that they write to."""
    layout = config.planes
    for side in range(SIDES):
        for number in army(state, side):
            unit = state.units[number]
            if sees_all or is_shown(state, config, seat, unit):
                draw_unit(out, KINDS, seat, unit)
                if layout.has_history:
                    add_age(state, out, layout, unit)
    take_averages(out, KINDS, YOUTH_PLANE + 1)
    base = oldest(state, seat, Kind.BASE)
    if layout.has_history and base != NONE:
        out[BASE_PLANE] = state.units[base].hp / state.units[base].full_hp
    if layout.has_ghosts and not sees_all:
        for ghost in state.ghosts[seat, : state.ghost_count[seat]]:
            if not (ghost.is_in_sight and layout.only_fogged_ghosts):
                add_ghost(state, out, layout, ghost)
    elif layout.has_ghosts and not layout.only_fogged_ghosts:
        for number in army(state, 1 - seat):
            add_ghost(state, out, layout, state.units[number])
    level = min(state.stock[seat] // STOCK_PER_PLANE, STOCK_PLANES - 1)
    out[layout.count - STOCK_PLANES + level] = 1


@rule(inline=True)
def add_age(state: Record, out: np.ndarray, layout: Record, unit: Record) -> None:
    row, column = drawn_cell(unit)
    out[YOUTH_PLANE, row, column] += YOUTH / (state.tick - unit.born_at + 1)
    if layout.has_ages:
        out[FIRST_AGE_PLANE + age_band(state, unit), row, column] = 1


@rule(inline=True)
def add_ghost(state: Record, out: np.ndarray, layout: Record, ghost: Record) -> None:
    row, column = drawn_cell(ghost)
    out[layout.first_ghost + ghost.kind, row, column] = 1
    out[layout.first_ghost + KINDS + age_band(state, ghost), row, column] = 1


@rule(inline=True)
def age_band(state: Record, unit: Record) -> int:
    band = 0
    for cut in AGE_CUTS:
        band += state.tick - unit.born_at >= cut
    return band
