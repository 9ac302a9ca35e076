"""Capture the Flag and Tower Defense, and MiniRTS's costlier options, beside plain MiniRTS."""

from functools import partial

from timing import compare

import playout
from playout.checks.speed import SpeedOptions, context_speed, engine_speed

# Few games, so that a short run holds whole ones: Tower Defense's ticks grow dearer as it goes on.
OPTIONS = SpeedOptions(num_games=16, workers=0, seconds=1.0)
BATCHES = SpeedOptions(num_games=256, workers=0, seconds=1.0)


def scripts(game, first, second):
    made = playout.make(game, players=f"type={first},fs=50;type={second},fs=50")
    return partial(engine_speed, made, OPTIONS)


def through_context(game, **options):
    made = playout.make(game, **options)
    return lambda: context_speed(made, BATCHES, use_numpy=True)[0]


def main():
    compare(
        "Ticks of scripts at fs 50, one core",
        ("MiniRTS, SIMPLE v SIMPLE", scripts("minirts", "AI_SIMPLE", "AI_SIMPLE")),
        {
            "Flag, script v script": scripts("capture_flag", "AI_FLAG_SIMPLE", "AI_FLAG_SIMPLE"),
            "Flag, random v script": scripts("capture_flag", "AI_RANDOM", "AI_FLAG_SIMPLE"),
            "Tower, the scripted defender": scripts(
                "tower_defense", "AI_TD_SIMPLE", "AI_TD_BUILT_IN"
            ),
            "Tower, a random defender": scripts("tower_defense", "AI_RANDOM", "AI_TD_BUILT_IN"),
        },
    )
    planes = partial(through_context, "minirts", observation="planes")
    compare(
        "Ticks of random actions through GameContext, one core",
        ("MiniRTS", through_context("minirts")),
        {
            "Flag": through_context("capture_flag"),
            "Tower": through_context("tower_defense"),
            "MiniRTS, max_unit_cmd=2": through_context("minirts", max_unit_cmd=2),
            "MiniRTS, num_frames_in_state=3": through_context("minirts", num_frames_in_state=3),
            "MiniRTS, planes": planes(),
            "MiniRTS, planes, PREV_SEEN": planes(feature_type="PREV_SEEN"),
        },
        turns=3,
    )


if __name__ == "__main__":
    main()
