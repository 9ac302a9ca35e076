"""All trials, in the order that they start. The first ones compile what the later ones use."""

from functools import partial
from typing import Any

from playout.trials import games, learning
from playout.trials.trial import Trial

_GO: dict[str, Any] = {"size": 9, "players": "type=AI_NN"}
_SCRIPTS = {"players": "type=AI_SIMPLE,fs=50;type=AI_SIMPLE,fs=50"}
_VARIANTS: dict[str, tuple[str, dict[str, Any]]] = {
    "minirts": ("minirts", {}),
    "minirts, planes": ("minirts", {"observation": "planes"}),
    "capture_flag": ("capture_flag", {}),
    "tower_defense": ("tower_defense", {}),
    "mmo": ("mmo", {}),
    "go 9x9": ("go", _GO),
    "go 19x19": ("go", {}),
    "connect_four": ("connect_four", {}),
    "cartpole": ("cartpole", {}),
}
_ENGINES: dict[str, tuple[str, dict[str, Any], int, float]] = {
    "cartpole": ("cartpole", {"players": "type=AI_RANDOM"}, 2**20, 2e9),
    "go 9x9, planes": ("go", _GO, 2**17, 50e6),
    "minirts": ("minirts", _SCRIPTS, 2**15, 200e6),
    "mmo": ("mmo", {"spawn_rate": 128}, 2**13, 50e6),
}
_RTS_GAMES = ("minirts", "capture_flag", "tower_defense")

TRIALS = [
    *(
        Trial(f"equals the CPU: {name}", partial(games.equals_the_cpu, *variant))
        for name, variant in _VARIANTS.items()
    ),
    *(
        Trial(f"ELF's figures: {one}", partial(games.meets_the_reference, one))
        for one in _RTS_GAMES
    ),
    Trial("search leaves equal the CPU's", learning.leaves_equal_the_cpus),
    Trial("windows equal the CPU's", games.windows_equal_the_cpus),
    Trial("training never waits", learning.never_waits),
    Trial("a checkpoint opens on a CPU", learning.checkpoint_opens_on_a_cpu),
    *(
        Trial(f"engine: {name}", partial(games.engine_speed, *engine), is_timed=True)
        for name, engine in _ENGINES.items()
    ),
    Trial("PPO: cartpole", learning.ppo_speed, is_timed=True),
    Trial("PPO: minirts, ELF's network", learning.minirts_is_learned, is_timed=True),
    Trial("GameContext: cartpole", games.context_speed, is_timed=True),
    Trial("search: go 9x9", learning.search_speed, is_timed=True),
    Trial("upload: Atari frames", games.upload_speed, is_timed=True),
]
