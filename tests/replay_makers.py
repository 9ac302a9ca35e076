"""Small games, played and kept as replays."""

import numpy as np

import playout


def random_reply(batch, rng):
    """A policy and a value that differ from row to row, and a legal action."""
    pi = rng.random(batch["legal"].shape) * batch["legal"]
    pi /= pi.sum(axis=1, keepdims=True)
    action = (pi.cumsum(axis=1) > rng.random((batch.size, 1))).argmax(axis=1)
    return {"a": action, "pi": pi, "V": rng.normal(size=batch.size)}


def open_recording(game, folder, *, num_games=1, episodes=1, log=None, workers=0, **options):
    """Return a context whose AI_NNs play at random, and its shelf. `log` gets (batch, reply)."""
    game, rng = playout.make(game), np.random.default_rng(0)
    inputs = ["s", "legal", "id", "game_counter", "seat", "seq", "entity"]
    names = [player.name for player in game.lineup() if player.type == "AI_NN"]
    groups = {n: playout.Group(input=inputs, reply=["a", "pi", "V"], player=n) for n in names}
    context = playout.GameContext(
        game, groups, num_games=num_games, workers=workers, use_numpy=True, max_episodes=episodes
    )

    def act(batch):
        reply = random_reply(batch, rng)
        if log is not None:
            log.append((batch, reply))
        return reply

    for name in names:
        context.reg_callback(name, act)
    return context, folder and context.save_replays(f"{folder}/", **options)


def finish(context):
    with context:
        while context.run():
            pass


def record(game, folder, **options):
    """Play to the end, and return the paths of the replays."""
    context, shelf = open_recording(game, folder, **options)
    finish(context)
    return shelf and shelf.paths


def marks_at(replay, frame):
    film = replay.film
    return next(film.sheets([frame % len(film.times)]))


def commands(replay):
    return [replay.about.labels[label] for label in replay.decisions["label"]]
