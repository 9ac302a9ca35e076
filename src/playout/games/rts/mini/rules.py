"""MiniRTS's part of a tick: decisions, the end, and what a curriculum pays on the way."""

from playout.games.rts.clock import Rulebook
from playout.games.rts.commands import decider
from playout.games.rts.ghosts import remember_enemies
from playout.games.rts.mini import scripts, setup, strategy
from playout.games.rts.mini.commands import VOCABULARY
from playout.games.rts.mini.tables import Kind
from playout.games.rts.orders import Stage
from playout.games.rts.world import NONE, Order, army, oldest
from playout.games.rule import Record, rule
from playout.games.seats import earn, truncate, win

STOCK_WORTH = 0.5  # So that spending is a gain.


@rule
def set_up(state: Record, config: Record, scratch: Record) -> None:
    setup.set_up(state, config, scratch)
    scripts.draw_style(state, config)
    remember_enemies(state, config, scratch)
    state.lead[0] = material(state, config, 0) - material(state, config, 1)
    state.lead[1] = -state.lead[0]


@rule(inline=True)
def after_tick(state: Record, config: Record, scratch: Record) -> None:
    """The only side with a base wins. If both bases fall in one tick, the clock runs out."""
    remember_enemies(state, config, scratch)
    if scratch.fallen_count:
        first_stands = oldest(state, 0, Kind.BASE) != NONE
        second_stands = oldest(state, 1, Kind.BASE) != NONE
        if first_stands != second_stands:
            win(state, 0 if first_stands else 1)


@rule(inline=True)
def pay_for_material(state: Record, config: Record, side: int) -> None:
    if config.material_reward:
        lead = material(state, config, side) - material(state, config, 1 - side)
        earn(state, side, config.material_reward * (lead - state.lead[side]))
        state.lead[side] = lead


@rule
def material(state: Record, config: Record, side: int) -> float:
    """Return what a side's units cost, by their health, with those paid for and half its stock."""
    total = STOCK_WORTH * state.stock[side]
    for number in army(state, side):
        unit = state.units[number]
        total += config.types[unit.kind].cost * unit.hp / unit.full_hp
        if unit.command.order == Order.BUILD and unit.stage == Stage.WORKING:
            total += config.types[unit.command.product].cost
    return total


decide = decider(VOCABULARY, strategy.decide)
RULEBOOK = Rulebook(set_up, decide, after_tick, pay_for_material, truncate)
