"""`playout bench [GAME]`."""

import json
from typing import Any

from playout.batching.tensors import find_device
from playout.checks.speed import (
    SpeedOptions,
    context_lineup,
    context_speed,
    engine_lineup,
    engine_speed,
)
from playout.cli import flags
from playout.games.contract import Game
from playout.games.players import AI_NN, format_players, parse_players
from playout.games.registry import GAMES
from playout.pools.pool import PoolOptions

INTERFACES = {
    "engine": "engine alone",
    "numpy": "GameContext, NumPy",
    "torch": "GameContext, torch",
}


def run(arguments: list[str]) -> int:
    named, arguments = flags.split_name(arguments)
    plans = {
        name: flags.parse_with_game("bench", name, SpeedOptions, arguments)
        for name in (GAMES if named is None else [named])
    }
    results, as_json = {}, False
    for name, (game, options, as_json) in plans.items():
        with flags.quiet_stdout(as_json):
            results[name] = measure(game, options)
        if not as_json:
            print(_text(name, results[name]), flush=True)
    if as_json:
        print(json.dumps(results))
    return 0


def measure(game: Game, options: SpeedOptions) -> dict[str, Any]:
    find_device(options.device)
    result: dict[str, Any] = {
        "players": format_players(game.lineup()),
        "num_games": options.num_games,
        "workers": PoolOptions(num_games=1, workers=options.workers).worker_count,
        "time_unit": game.facts.time_unit,
        "engine": {
            "players": format_players(engine_lineup(game)),
            "per_second": engine_speed(game, options),
        },
    }
    for interface in ("numpy", "torch"):
        played, decisions = context_speed(game, options, use_numpy=interface == "numpy")
        result[interface] = {
            "players": format_players(context_lineup(game)),
            "per_second": played,
            "decisions_per_second": decisions,
        }
    return result


def _text(name: str, result: dict[str, Any]) -> str:
    lines = [
        f"{name}: {result['num_games']:,} games, {result['workers']} workers, {result['players']}"
    ]
    for interface, label in INTERFACES.items():
        rates = result[interface]
        line = f"  {label:<20}{rates['per_second']:>14,.0f} {result['time_unit']}/s"
        if "decisions_per_second" in rates:
            line += f"{rates['decisions_per_second']:>14,.0f} decisions/s"
        if replaced := _replaced(result["players"], rates["players"]):
            line += f"  (random play in place of {', '.join(replaced)})"
        lines.append(line)
    return "\n".join(lines)


def _replaced(given: str, timed: str) -> list[str]:
    """Return the types that a measurement went without. An AI_NN is always played at random."""
    pairs = zip(parse_players(given), parse_players(timed), strict=True)
    return [one.type for one, other in pairs if one.type not in (other.type, AI_NN)]
