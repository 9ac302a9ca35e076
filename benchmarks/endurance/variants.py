"""The options that each game is tried with: the usual ones, then the ends of their ranges."""

MOST = 1_000_000
FIERCE = {"attack": MOST, "range": 40, "cooldown": 0, "sight": 40, "cost": 0, "build_ticks": 0}
FEEBLE = {"attack": 0, "range": 0, "sight": 0, "hp": 1, "cost": 0}
RESTLESS = {"speed": 0.5, "range": 40, "cooldown": 0, "attack": 3, "hp": MOST, "cost": 0}
MOVERS = ("worker", "melee", "ranged")
FACTORIES = {name: {"cost": 0, "build_ticks": 0} for name in ("base", "barracks")}
BOTH = "type=AI_NN"
COMMANDER = "type=AI_NN,fs=10,max_unit_cmd=32"
EVERY_PLANE = {
    "observation": "planes",
    "feature_type": "PREV_SEEN",
    "attach_complete_info": True,
    "num_frames_in_state": 2,
}
FOLK = "type=AI_NN;type=AI_FIGHTER;type=AI_FORAGER;type=AI_RANDOM"


def minirts(unit, players=f"{BOTH},fs=10", **options):
    return {"units": dict.fromkeys(MOVERS, unit) | FACTORIES, "players": players, **options}


def capture_flag(athlete, players=f"{BOTH},fs=10", **options):
    return {"units": {"athlete": athlete}, "players": players, **options}


def tower_defense(units, fs=10):
    return {"units": units, "players": f"{BOTH},fs={fs}", "max_tick": MOST}


VARIANTS = {
    # Each is its share of the steps in per cent, and its options.
    "cartpole": [(90, {"max_steps": 2**31 - 1}), (10, {"max_steps": 1})],
    "connect_four": [(90, {"players": BOTH}), (10, {"players": BOTH, "observation": "threats"})],
    "go": [
        (30, {"size": 5, "players": BOTH, "suicide": True, "max_moves": 1000, "komi": -361}),
        (25, {"size": 5, "players": f"{BOTH};type=AI_LIGHT", "ko": "simple", "max_moves": 1000}),
        (1, {"size": 5, "players": BOTH, "max_moves": 1, "komi": 0}),
        (25, {"size": 9, "players": BOTH}),
        (15, {"size": 9, "players": f"{BOTH};type=AI_HEAVY", "ko": "situational", "handicap": 9}),
        (2, {"size": 9, "players": BOTH, "observation": "tactics", "suicide": True}),
        (2, {"size": 19, "players": BOTH, "observation": "darkforest", "max_moves": 1000}),
    ],
    "mmo": [
        (45, {"players": FOLK}),
        (35, {"players": FOLK, "ruleset": "skills", "spawn_rate": 1024, "max_tick": 10**9}),
        (1, {"players": FOLK, "spawn_rate": 1024, "max_tick": 1, "map": 2**62}),
        (18, {"players": FOLK, "cap": 1024, "populations": 64, "spawn_rate": 1024}),
        (1, {"cap": 1}),
    ],
    "minirts": [
        (45, {}),
        (5, {"players": f"{BOTH},fs=50", **EVERY_PLANE}),
        (20, {"players": f"{BOTH},fs=7,fow=false;type=AI_HIT_AND_RUN,fs=3", "max_tick": MOST}),
        (2, {"players": f"{BOTH},fs=1", "shuffle_player": True}),
        (1, {"players": f"{BOTH},fs=1", "max_tick": 3}),
        (5, minirts(FIERCE)),
        (5, minirts(FEEBLE)),
        (5, minirts(RESTLESS)),
        (2, minirts({"speed": 0})),
        (7, {"players": f"{COMMANDER};type=AI_SIMPLE,fs=20"}),
        (3, minirts(RESTLESS | {"hp": 50}, f"{COMMANDER};{BOTH},fs=10")),
    ],
    "capture_flag": [
        (50, {}),
        (5, {"players": f"{BOTH},fs=1", "handicap_level": 20}),
        (10, capture_flag(FIERCE | {"speed": 0.5}, handicap_level=20, max_tick=MOST)),
        (10, capture_flag(FEEBLE, handicap_level=-4)),
        (10, capture_flag(RESTLESS, stall_penalty=1)),
        (5, {"units": {"base": {"build_ticks": MOST}, "athlete": FIERCE}, "players": BOTH}),
        (5, {"players": f"{COMMANDER};type=AI_FLAG_SIMPLE,fs=50"}),
        (5, capture_flag(FIERCE, COMMANDER, observation="planes")),
    ],
    "tower_defense": [
        (75, {}),
        (5, {"players": f"{BOTH},fs=50,observation=planes;{BOTH},fs=50"}),
        (2, {"players": f"{BOTH},fs=1"}),
        (6, tower_defense({"tower": FIERCE})),
        (6, tower_defense({"attacker": FIERCE | {"speed": 0.5}, "base": FIERCE})),
        (3, tower_defense({"attacker": RESTLESS, "tower": RESTLESS | {"speed": 0}})),
        (3, tower_defense({"attacker": {"speed": 0}, "tower": FEEBLE, "base": FEEBLE})),
    ],
}
