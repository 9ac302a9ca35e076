"""The loop around any compiled game's rules: scripts, rewards, endings and restarts."""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from playout.games.facts import Rules, argument_count
from playout.games.layout import Role
from playout.games.opening import opening_length
from playout.games.players import AI_RANDOM
from playout.games.random import RNG, derive
from playout.games.records import record
from playout.games.rule import Record, rule
from playout.games.seats import NOBODY, Ending, begin_step, win
from playout.pools import dispatch
from playout.pools.board import STEPS_PER_ADVANCE
from playout.pools.dispatch import Rule, one_of

Index = np.uint64
"""Unsigned, which spares each access a test for a negative index."""

OUTSIDE, RANDOM = -2, -1
"""Who plays a seat, where it is not the game's script of that number."""

_OPENINGS, _SHUFFLES = 2**32, 2**32 + 1  # What a key is derived for; no seat has these numbers.
_BLOCK_BYTES = 8192  # The games of a block stay in the fastest cache.


class Job(IntEnum):
    ADVANCE = 0
    OBSERVE = 1  # Write `s` and `legal` again where a slot asks.
    OBSERVE_FINAL = 2  # Write `final_s` where a slot closes.
    OBSERVE_ALL = 3  # Write `s` and `legal` for every living seat.


class Fault(IntEnum):
    NONE = 0
    NO_LEGAL_ACTION = 1
    NOBODY_ASKED = 2
    BAD_REWARD = 3
    BAD_POPULATION = 4
    FOREIGN_SEAT = 5
    TAKEN_SEAT = 6


LEDGER = record(
    episodes="i8",
    time_played="i8",  # In finished episodes.
    fingerprint="u8",
    config="u4",
    next_config="u4",
    logged="i4",
    running="?",
    resigned="i1",  # The seat that gives up at the next step, plus 1.
    fault="u1",
    fault_seat="i2",
)
"""What the pool tracks for each game."""

ACCOUNT = record(
    unpaid="f8",  # Reward since the open row's action.
    score="f8",
    born_at="i8",
    rng=RNG,  # The player's own stream.
    opening_ends="i4",  # The time at which a backup script hands over, or 0 if none plays.
    script="i2",
    role="i2",
    living="?",
    open="?",  # A row has been asked for and still waits for its reward.
)
"""What the pool tracks for each slot."""


class Tables(NamedTuple):
    """Everything that the kernel reads and writes."""

    states: np.ndarray
    blank: np.ndarray  # [1] a state of zeros
    ledgers: np.ndarray
    accounts: np.ndarray
    slots: np.ndarray
    log: np.ndarray  # [games, LOG_ROUNDS * seats] EPISODE
    blank_entry: np.ndarray  # [1] an entry of zeros
    final_states: np.ndarray  # The state of each entry of `log`; [games, 0] if they are not kept.
    reel: np.ndarray  # In a pool of one game that is filmed, room for its state after each step.
    filmed: np.ndarray  # [1] how much of the reel is used.
    configs: np.ndarray
    seatings: np.ndarray  # [players, seats] each with script, opening, role and settings
    lineups: np.ndarray
    seeds: np.ndarray
    streams: np.ndarray
    max_episodes: np.ndarray
    actions: tuple  # For each role.
    views: tuple  # For each role, `s` and the same memory as bytes, or on a GPU as words.
    final_views: tuple
    masks: tuple
    keep_final: bool
    restart_at_once: bool
    shuffles_seats: bool
    may_pause: bool  # A step may ask nobody, so that there is a frame between two decisions.


def make_kernel(rules: Rules, roles: tuple[Role, ...], word: int = 1) -> Rule:
    """Return `run(job, games, workspace, tables)`, which gives the first faulty game or NOBODY."""
    start, start_count = rules.start, argument_count(rules.start, "start", "state")
    step, step_count = rules.step, argument_count(rules.step, "step", "state")
    show = one_of([dispatch.observer(role, sheet, word) for sheet, role in enumerate(roles)])
    allow = one_of([dispatch.masker(role, sheet) for sheet, role in enumerate(roles)])
    play_randomly = one_of(
        [dispatch.random_player(rules, role, sheet) for sheet, role in enumerate(roles)]
    )
    play_script = dispatch.script_player(rules.scripts)
    take_action = one_of([dispatch.action_taker(rules, role, n) for n, role in enumerate(roles)])
    fold_action = dispatch.action_folder(rules, roles[0])
    seats, populations, has_chance = rules.seats, rules.populations, rules.has_chance
    can_resign, by_population = rules.is_duel, rules.seats_by_population
    take_notes, has_notes = dispatch.note_taker(rules.note), rules.note is not None

    @rule(inline=True)
    def let_scripts_choose(t: Tables, game: Index, scratch: Record) -> None:
        state, ledger = t.states[game], t.ledgers[game]
        config = config_of(t, game)
        for index in range(seats):
            seat, slot = state.seats[index], slot_of(t, game, index)
            account = t.accounts[slot]
            if not (seat.must_act and seat.alive):
                continue
            if account.script == RANDOM:
                if not allow(account.role, (t.masks, slot, state, index, config, scratch)):
                    report(ledger, Fault.NO_LEGAL_ACTION, index)
                play_randomly(account.role, (t.masks, slot, seat, account.rng))
            elif account.script != OUTSIDE:
                play_script(account.script, (state, index, account.rng, config, scratch))
            ledger.fingerprint = fold_action(ledger.fingerprint, seat)

    @rule(inline=True)
    def settle(t: Tables, game: Index, scratch: Record) -> bool:
        """Book what a start or step did to each seat. Return whether an outside one must act."""
        state, ledger = t.states[game], t.ledgers[game]
        config = config_of(t, game)
        anyone_acts = outsider_acts = False
        for index in range(seats):
            seat, slot = state.seats[index], slot_of(t, game, index)
            account, row = t.accounts[slot], t.slots[slot]
            if not account.living:
                if not seat.alive:
                    continue
                begin_life(state, seat, account, row, ledger)
                if not 0 <= seat.population < max(populations, 1):
                    report(ledger, Fault.BAD_POPULATION, index)
                if by_population and seat.population != index % max(populations, 1):
                    report(ledger, Fault.FOREIGN_SEAT, index)
            elif populations and seat.entity != row.entity:
                report(ledger, Fault.TAKEN_SEAT, index)
            if not math.isfinite(seat.reward):
                report(ledger, Fault.BAD_REWARD, index)
            account.unpaid += seat.reward
            account.score += seat.reward
            ending = seat.ending or state.ending
            if ending:
                if account.open and t.keep_final:
                    show(account.role, (t.final_views, slot, state, index, config, scratch))
                close_row(account, row, ending)
                if has_notes:
                    t.log[game, ledger.logged] = t.blank_entry[0]
                    take_notes(state, index, t.log[game, ledger.logged], config, scratch)
                log_life(t, game, index, ending)
                account.living = False
            elif seat.must_act:
                anyone_acts = True
                if 0 < account.opening_ends <= state.time:
                    account.script = t.seatings[row.player, index].script
                    account.opening_ends, account.unpaid = 0, 0.0
                if account.script == OUTSIDE:
                    close_row(account, row, Ending.NONE.value)
                    row.seq += 1
                    account.open = row.asks = outsider_acts = True
                    show(account.role, (t.views, slot, state, index, config, scratch))
                    if not allow(account.role, (t.masks, slot, state, index, config, scratch)):
                        report(ledger, Fault.NO_LEGAL_ACTION, index)
        if state.ending:
            ledger.episodes += 1
            ledger.time_played += state.time
            ledger.running = False
        elif not anyone_acts and populations == 0 and not t.may_pause:
            report(ledger, Fault.NOBODY_ASKED, NOBODY)
        return outsider_acts

    @rule(inline=True)
    def take_replies(t: Tables, game: Index) -> None:
        t.ledgers[game].logged = 0
        for index in range(seats):
            slot = slot_of(t, game, index)
            row = t.slots[slot]
            if row.asks:
                take_action(t.accounts[slot].role, (t.states[game].seats[index], t.actions, slot))
            row.asks = row.answered = row.closes = False

    @rule(inline=True)
    def advance(t: Tables, moving: np.ndarray, count: int, scratch: Record) -> None:
        """Play on the first `count` games in `moving`, each until it needs an outside decision.

        They go through each phase together, which lets the processor overlap their arithmetic.
        """
        for _ in range(STEPS_PER_ADVANCE):
            for place in range(count):
                game = moving[place]
                if t.ledgers[game].running:
                    let_scripts_choose(t, game, scratch)
                    begin_step(t.states[game])
            for place in range(count):
                game = moving[place]
                state, ledger = t.states[game], t.ledgers[game]
                if not ledger.running:
                    prepare_episode(t, game, populations == 0, has_chance)
                    start(*(state, config_of(t, game), scratch)[:start_count])
                elif can_resign and ledger.resigned:
                    win(state, 2 - ledger.resigned)
                elif not ledger.fault:
                    step(*(state, config_of(t, game), scratch)[:step_count])
            still_moving = 0
            for place in range(count):
                game = moving[place]
                moving[still_moving] = game
                is_asking = settle(t, game, scratch)
                may_continue = t.ledgers[game].running or t.restart_at_once
                still_moving += not is_asking and may_continue and can_go_on(t, game)
            if len(t.reel) and count:
                t.reel[t.filmed[0]] = t.states[0]
                t.filmed[0] += 1
                if t.filmed[0] == len(t.reel):
                    return
            count = still_moving
            if count == 0:
                return

    @rule(inline=True)
    def observe_again(t: Tables, game: Index, scratch: Record, job: int) -> None:
        state, ledger = t.states[game], t.ledgers[game]
        config = config_of(t, game)
        for index in range(seats):
            slot = slot_of(t, game, index)
            row, role = t.slots[slot], t.accounts[slot].role
            if job == Job.OBSERVE_FINAL:
                if row.closes:
                    show(role, (t.final_views, slot, state, index, config, scratch))
            elif row.asks or (job == Job.OBSERVE_ALL and state.seats[index].alive):
                show(role, (t.views, slot, state, index, config, scratch))
                if not allow(role, (t.masks, slot, state, index, config, scratch)) and row.asks:
                    report(ledger, Fault.NO_LEGAL_ACTION, index)

    @rule
    def run(job: int, games: np.ndarray, work: np.ndarray, t: Tables) -> int:
        moving, scratch = work[0].moving, work[0].scratch
        for first in range(0, len(games), len(moving)):
            block, count = games[first : first + len(moving)], 0
            for signed in block:
                game = np.uint64(signed)
                if job == Job.ADVANCE:
                    take_replies(t, game)
                    moving[count] = game
                    count += can_go_on(t, game)
                else:
                    observe_again(t, game, scratch, job)
            advance(t, moving, count, scratch)
            for signed in block:
                if t.ledgers[np.uint64(signed)].fault:
                    return signed
        return NOBODY

    return run


def script_numbers(rules: Rules) -> dict[str, int]:
    return {AI_RANDOM: RANDOM} | {name: number for number, name in enumerate(rules.scripts)}


def workspace(rules: Rules) -> np.ndarray:
    """Return what each thread needs: the game's scratch, and room for a block of games."""
    block = max(1, min(64, _BLOCK_BYTES // (rules.state.itemsize + 128 * rules.seats)))
    return np.zeros(1, record(moving=("u8", (block,)), scratch=rules.scratch))


@rule(inline=True)
def slot_of(t: Tables, game: Index, seat: int) -> Index:
    return np.uint64(seat * len(t.states)) + game


@rule(inline=True)
def config_of(t: Tables, game: Index) -> Record:
    return t.configs[t.ledgers[game].config]


@rule(inline=True)
def can_go_on(t: Tables, game: Index) -> bool:
    ledger = t.ledgers[game]
    has_log_room = ledger.logged <= t.log.shape[1] - t.lineups.shape[1]
    has_episode = ledger.running or ledger.episodes < t.max_episodes[game]
    return has_episode and has_log_room and not ledger.fault


@rule(inline=True)
def prepare_episode(t: Tables, game: Index, all_alive: bool, has_chance: bool) -> None:
    """Clear the state, seed it, and seat the players and config that were set for this episode."""
    t.states[game] = t.blank[0]
    state, ledger = t.states[game], t.ledgers[game]
    key = derive(derive(t.seeds[game], t.streams[game]), ledger.episodes)
    state.rng.counter = key
    state.winner = NOBODY
    ledger.fingerprint = key if has_chance else np.uint64(0)
    ledger.config = ledger.next_config
    ledger.running, ledger.resigned = True, 0
    seats = len(state.seats)
    turn = np.int64(derive(key, _SHUFFLES) % np.uint64(seats)) if t.shuffles_seats else 0
    for index in range(seats):
        seat, slot = state.seats[index], slot_of(t, game, index)
        player = t.lineups[game, (index + turn) % seats]
        account, seating = t.accounts[slot], t.seatings[player, index]
        t.slots[slot].player = player
        account.role, account.opening_ends = seating.role, 0
        if seating.start:
            draw = derive(derive(key, _OPENINGS), index)
            account.opening_ends = opening_length(
                seating.start, seating.decay, ledger.episodes, draw
            )
        account.script = seating.backup if account.opening_ends else seating.script
        # With the player in it, games that share a stream with seats swapped still differ.
        account.rng.counter = derive(derive(key, index), player)
        seat.player = seating.settings
        seat.alive = all_alive
        seat.entity, seat.game_counter = index, ledger.episodes


@rule(inline=True)
def begin_life(state: Record, seat: Record, account: Record, row: Record, ledger: Record) -> None:
    account.living = True
    account.unpaid = account.score = 0.0
    account.born_at = state.time if state.births else 0  # A game's clock may start above 0.
    row.seq = -1
    row.entity, row.population, row.game_counter = seat.entity, seat.population, ledger.episodes


@rule(inline=True)
def close_row(account: Record, row: Record, ending: int) -> None:
    """Give the open row its reward. Without one, the reward is kept for the life's first row."""
    if account.open:
        row.r, row.ending, row.closes = account.unpaid, ending, True
        account.unpaid, account.open = 0.0, False


@rule(inline=True)
def log_life(t: Tables, game: Index, index: int, ending: int) -> None:
    state, ledger, slot = t.states[game], t.ledgers[game], slot_of(t, game, index)
    account, row, entry = t.accounts[slot], t.slots[slot], t.log[game, ledger.logged]
    if t.final_states.shape[1]:
        t.final_states[game, ledger.logged] = t.states[game]
    ledger.logged += 1
    entry.id, entry.seat, entry.game_counter = game, index, row.game_counter
    entry.player, entry.population, entry.entity = row.player, row.population, row.entity
    entry.score, entry.length = account.score, state.time - account.born_at
    entry.outcome = 0 if state.winner == NOBODY else 1 if state.winner == index else -1
    entry.truncated = ending == Ending.TRUNCATED
    entry.overflows, entry.fingerprint = state.overflows, ledger.fingerprint


@rule(inline=True)
def report(ledger: Record, fault: Fault, seat: int) -> None:
    if not ledger.fault:
        ledger.fault, ledger.fault_seat = fault.value, seat
