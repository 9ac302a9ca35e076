"""`playout play GAME`."""

import dataclasses
from dataclasses import dataclass

from playout.cli import flags, matches
from playout.common.options import Options, Seed, deal_out, option_types
from playout.learn.machine import Machine
from playout.learn.sampler import MaskedSampler
from playout.records.replays.shelf import ReplayOptions
from playout.viewer.play import PlaySite
from playout.viewer.seating import Sitting, seated
from playout.viewer.server import Serving, serve

_NOT_FOR_A_PERSON = ("players", "replay_every", "shuffle_player", "games_on", "compile_model")


@dataclass(frozen=True, kw_only=True)
class Command(Options):
    """The opponent's network, and chance."""

    load: str | None = None
    """The run or checkpoint that the opponent plays by. Its game options are the defaults."""
    model: str | None = None
    """Your own model's file.py:Name, for a run that was trained elsewhere."""
    seed: Seed = 0
    """Of the first game; each further one has the next."""


def run(arguments: list[str]) -> int:
    name, arguments = flags.split_game("play", arguments)
    game_class, defaults = matches.loaded_defaults(name, arguments)
    if "shuffle_player" in defaults:
        defaults["shuffle_player"] = False
    own = {"command": Command, "sitting": Sitting, "serving": Serving, "keeping": ReplayOptions}
    passed_on = {"machine": Machine, "sampler": MaskedSampler}
    classes = own | {"game": game_class} | passed_on
    given = flags.parse(f"playout play {name}", classes, defaults, arguments, _NOT_FOR_A_PERSON)
    command, sitting, serving, keeping, game, *_ = deal_out(classes, given, defaults).values()
    options = {k: given[k] for cls in passed_on.values() for k in option_types(cls) if k in given}
    options |= dataclasses.asdict(command) | {"load": None}
    serve(PlaySite(seated(game, sitting, command.load), sitting, keeping, options), serving)
    return 0
