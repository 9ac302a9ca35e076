"""Drive a context and keep what it delivers."""

import collections

import numpy as np

import playout

LIFE = ("id", "seat", "game_counter", "entity")
WHEN = (*LIFE, "seq")


def open_context(game, groups=None, **options):
    actor = playout.Group(batchsize=64, input=["s", "legal", *WHEN], reply=["a"])
    options = {"num_games": 8, "use_numpy": True} | options
    return playout.GameContext(game, {"actor": actor} | (groups or {}), **options)


def steady_actions(batch):
    """Pick legal actions that depend on the decision alone, and not on the batch that it is in."""
    legal = np.asarray(batch["legal"])
    mixed = sum(
        np.asarray(batch[key]) * step for key, step in zip(WHEN, (7, 3, 5, 11, 13), strict=True)
    )
    skip = (mixed * 2654435761 >> 7) % legal.sum(1)
    return (legal.cumsum(1) > skip[:, None]).argmax(1)


def drive(context, batches):
    """Answer this many batches, and return them by group, the actions under `a`."""
    seen = collections.defaultdict(list)
    for _ in range(batches):
        batch = context.wait()
        reply = None
        if "legal" in batch and "a" not in batch:
            reply = {"a": steady_actions(batch)}
        context.steps(batch, reply)
        seen[batch.group].append(dict(batch) | (reply or {}))
    return seen


def rows_of(batches):
    """Split [B, ...] batches into one dict for each row."""

    def pick(value, row):
        if isinstance(value, dict):
            return {name: pick(part, row) for name, part in value.items()}
        return value[row].tolist()

    return [pick(batch, row) for batch in batches for row in range(len(batch["id"]))]


def windows_of(batches):
    """Split [T, B, ...] batches into a list of rows for each window, without the padding."""

    def column(value, index):
        if isinstance(value, dict):
            return {name: column(part, index) for name, part in value.items()}
        return value[:, index]

    return [
        [row for row in rows_of([column(batch, index)]) if row.pop("valid", True)]
        for batch in batches
        for index in range(batch["id"].shape[1])
    ]


def by_decision(rows):
    return {tuple(row[key] for key in WHEN): row for row in rows}


def common_decisions(first, second, at_least):
    """Return both runs' rows for the decisions that they share."""
    first, second = by_decision(rows_of(first)), by_decision(rows_of(second))
    shared = sorted(first.keys() & second.keys())
    assert len(shared) >= at_least
    return [first[key] for key in shared], [second[key] for key in shared]
