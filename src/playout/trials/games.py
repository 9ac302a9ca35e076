"""Trials of games on a GPU: against the CPU, against ELF's figures, and against the clock."""

import time
from typing import Any

import numpy as np
import torch

from playout.batching.context import GameContext
from playout.batching.group import DECISION_KEYS, Group
from playout.batching.placement import decisions_per_second, fits_lockstep, random_tensor
from playout.batching.tensors import to_array, to_tensor
from playout.games.contract import CompiledGame
from playout.games.records import differences
from playout.games.registry import make
from playout.pools.cuda.parity import first_difference
from playout.pools.cuda.pool import CudaPool
from playout.pools.kernel import Job
from playout.pools.pool import PoolOptions
from playout.trials.reference import figures_of
from playout.trials.trial import Outcome, TrialOptions

_ROUNDS = 200


def equals_the_cpu(name: str, settings: dict[str, Any], options: TrialOptions) -> Outcome:
    game = _compiled(name, **settings)
    games = options.games(max(512 // game.facts.seats, 8))
    for lockstep in {False, fits_lockstep(game)}:
        if problem := first_difference(game, _on_gpu(options, games, lockstep), _ROUNDS):
            return Outcome.of_check(problem, "")
    binary = CudaPool(game, _on_gpu(options, 1)).kernel.binary
    inexact = " and ".join(binary.inexact_functions)
    how = f"but for the rounding of {inexact}" if inexact else "to the bit"
    needs = f"{binary.registers} registers, {binary.stack_bytes:,} bytes of stack"
    return Outcome("ok", f"{games} games, {_ROUNDS} rounds, {how}; {needs}")


def meets_the_reference(name: str, options: TrialOptions) -> Outcome:
    for figures in figures_of(name):
        game = _compiled(name, players=figures.players, max_tick=figures.max_tick)
        pool = CudaPool(game, _on_gpu(options, options.games(figures.games)))
        pool.max_episodes[:] = 1
        games, parts = np.arange(pool.num_games), []
        while len(games):
            pool.send(games)
            parts.append(pool.episodes(pool.receive()))
            games = games[pool.finished_episodes()[games] == 0]
        episodes = np.concatenate(parts)
        if misses := ", ".join(figures.misses(episodes[episodes["seat"] == 0])):
            return Outcome.of_check(f"{figures.players}: {misses}", "")
    return Outcome("ok", f"win rate and length of {len(figures_of(name))} pairings")


def windows_equal_the_cpus(options: TrialOptions) -> Outcome:
    keys = [*DECISION_KEYS, "a", "r", "terminal", "truncated", "final_s"]
    games, count = options.games(1024), 8

    def windows(**where: Any) -> list[dict[str, np.ndarray]]:
        groups = {
            "actor": Group(batchsize=games, input=["legal", "id", "seq"], reply=["a"]),
            "train": Group(batchsize=games, T=9, input=keys),
        }
        kept: list[dict[str, np.ndarray]] = []
        with GameContext(
            "connect_four", groups, num_games=games, seed=options.seed, cohorts=1, **where
        ) as context:
            while len(kept) < count:
                batch = context.wait()
                if batch.group == "train":
                    kept.append({key: to_array(batch[key]) for key in keys})
                    continue
                places = batch["legal"].cumsum(1)
                chosen = (batch["id"] + 3 * batch["seq"]) % places[:, -1]
                context.steps(batch, {"a": (places <= chosen[:, None]).sum(1)})
        return kept

    expected, gpu = windows(), {"device": options.device, "games_on": "cuda"}
    for where in ({"device": options.device}, gpu, gpu | {"lockstep": True}):
        for ours, theirs in zip(windows(**where), expected, strict=True):
            for key in keys:
                for problem in differences(ours[key], theirs[key], key):
                    return Outcome.of_check(f"with {where}, {problem}", "")
    return Outcome("ok", f"{count} batches: uploaded, made on the GPU, and in lockstep")


def upload_speed(options: TrialOptions) -> Outcome:
    """Atari's frames, as bytes."""
    shape, device = (options.games(1024), 4, 84, 84), torch.device(options.device)
    frames = np.random.default_rng(options.seed).integers(256, size=shape, dtype=np.uint8)
    sent, began, copies = to_tensor(frames, device), time.perf_counter(), 0
    while not copies or time.perf_counter() - began < options.seconds:
        sent, copies = to_tensor(frames, device), copies + 1
    if sent.dtype != torch.uint8 or not np.array_equal(to_array(sent), frames):
        return Outcome.of_check("the frames did not arrive as they were sent", "")
    return Outcome.of_rate(copies * len(frames) / (time.perf_counter() - began), "stacks/s")


def engine_speed(
    name: str, settings: dict[str, Any], games: int, target: float, options: TrialOptions
) -> Outcome:
    """Scripts alone count their game's time. An AI_NN is observed, and replied to at random."""
    pool = CudaPool(_compiled(name, **settings), _on_gpu(options, options.games(games)))
    everyone, device = np.arange(pool.num_games), pool.gpu.device
    generator = torch.Generator(device).manual_seed(options.seed)
    is_served = not all(map(pool.game.is_script, pool.players))
    sheets: dict[Any, Any] = pool.board.sheets if is_served else {}
    pool.send(everyone)
    pool.receive()

    def rate(seconds: float) -> float:
        decisions = torch.zeros((), dtype=torch.int64, device=device)
        before, began, elapsed = pool.time_played(), time.perf_counter(), 0.0
        while elapsed < seconds:
            for role, sheet in sheets.items():
                actions = random_tensor(role.action, sheet.legal.tensor, generator)
                sheet.replies["a"].tensor.copy_(actions)
            decisions += pool.on_device.slots.view("asks").sum()
            pool.launch(Job.ADVANCE, everyone)
            pool.gpu.mark().synchronize()
            elapsed = time.perf_counter() - began
        pool.look_at(everyone)
        return (int(decisions) if is_served else pool.time_played() - before) / elapsed

    rate(options.seconds / 3)
    unit = "decisions" if is_served else pool.game.facts.time_unit
    return Outcome.of_rate(rate(options.seconds), f"{unit}/s", target)


def context_speed(options: TrialOptions) -> Outcome:
    rate = decisions_per_second(
        make("cartpole"),
        num_games=options.games(2**18),
        seconds=options.seconds,
        device=options.device,
        games_on="cuda",
        lockstep=True,
    )
    return Outcome.of_rate(rate, "decisions/s")


def _compiled(name: str, **settings: Any) -> CompiledGame:
    game = make(name, **settings)
    assert isinstance(game, CompiledGame)
    return game


def _on_gpu(options: TrialOptions, games: int, lockstep: bool = False) -> PoolOptions:
    return PoolOptions(
        num_games=games, seed=options.seed, gpu=options.device, lockstep=lockstep, keep_final=False
    )
