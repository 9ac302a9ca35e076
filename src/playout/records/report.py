"""What a corpus covers, and where its stones are played."""

from collections import Counter
from typing import Any

import numpy as np

from playout.games.canvas import Canvas
from playout.records.corpus import Corpus

_SHADES = " .:-=+*#%@"
_MAPS_IN_A_ROW = 5
_COLD, _HOT = np.array([246, 244, 238]), np.array([165, 15, 21])


def describe(corpus: Corpus, bins: int, bin_moves: int) -> dict[str, Any]:
    """Return the figures, as values that JSON can hold."""
    entries, counts, size = corpus.entries, corpus.position_counts(), corpus.game.size
    used, sound = entries[counts > 0], entries[corpus.is_sound]
    played = np.zeros((bins, size * size + 1), np.int64)
    for entry, count in zip(used, counts[counts > 0], strict=True):
        events = corpus.events[entry["first"] : entry["stop"]]
        actions = events["action"][events["is_move"]][: min(count, bins * bin_moves)]
        np.add.at(played, (np.arange(len(actions)) // bin_moves, actions), 1)
    stones = played[:, :-1].reshape(bins, size, size)
    return {
        "records": len(entries),
        "skipped": [skip._asdict() for skip in corpus.skips.values()],
        "moves": int(sound["moves"].sum()),
        "records_used": len(used),
        "positions_used": int(counts.sum()),
        "held_out_records": int((corpus.is_sound & corpus.is_held_out).sum()),
        "median_moves": float(np.median(used["moves"])) if len(used) else 0.0,
        "winners": {
            name: int((used["winner"] == winner).sum())
            for name, winner in (("black", 1), ("white", -1), ("unknown_or_draw", 0))
        },
        "value_labels": int(np.count_nonzero(corpus.labels[counts > 0])),
        "heat_maps": [
            {
                "moves": [number * bin_moves + 1, (number + 1) * bin_moves],
                "records": int((counts > number * bin_moves).sum()),
                "points_covered": float((one > 0).mean()),
                "stones": one.tolist(),  # [column, row]
            }
            for number, one in enumerate(stones)
        ],
    }


def as_text(facts: dict[str, Any]) -> str:
    skips = facts["skipped"]
    lines = ["Skipped {file}, move {move}: {reason}.".format(**skip) for skip in skips]
    lines.append(f"{facts['records']:,} records, of which {len(skips):,} were skipped")
    reasons = Counter(skip["reason"].partition(" (")[0] for skip in skips)
    lines += [f"  {count:,}: {reason}" for reason, count in reasons.most_common()]
    lines += [
        "The rest have {moves:,} moves; {held_out_records:,} of them are held out".format(**facts),
        "Used: {positions_used:,} positions of {records_used:,} records, whose median length is "
        "{median_moves:g}".format(**facts),
        "Black won {black:,} and White {white:,}; {unknown_or_draw:,} are drawn or unknown".format(
            **facts["winners"]
        ),
        "{value_labels:,} have a winner and about this komi, and so teach a value".format(**facts),
    ]
    for one in facts["heat_maps"]:
        lines += [
            "",
            f"{_title(one)}: {one['records']:,} records, {one['points_covered']:.0%} of points",
        ]
        shades = np.ceil(_heat(one) * (len(_SHADES) - 1)).astype(int)
        lines += [f"|{' '.join(_SHADES[shade] for shade in row)}|" for row in shades]
    return "\n".join(lines)


def as_picture(facts: dict[str, Any]) -> Canvas:
    maps = facts["heat_maps"]
    size, across = len(maps[0]["stones"]), min(len(maps), _MAPS_IN_A_ROW)
    margin = size / 8
    pitch = size + margin
    canvas = Canvas(
        across * pitch + margin, -(-len(maps) // across) * (pitch + margin) + margin, "#ffffff"
    )
    for number, one in enumerate(maps):
        left, top = (
            margin + number % across * pitch,
            2 * margin + number // across * (pitch + margin),
        )
        canvas.label(left + size / 2, top - margin * 0.6, _title(one), "#222222", margin * 0.7)
        for (row, column), heat in np.ndenumerate(_heat(one)):
            red, green, blue = (_COLD + heat * (_HOT - _COLD)).astype(int)
            canvas.box(left + column, top + row, 1, 1, f"#{red:02x}{green:02x}{blue:02x}")
    return canvas


def _title(heat_map: dict[str, Any]) -> str:
    return "Moves {} to {}".format(*heat_map["moves"])


def _heat(heat_map: dict[str, Any]) -> np.ndarray:
    """Return [row from the top, column] from 0 to 1. The root keeps rare points visible."""
    stones = np.rot90(np.array(heat_map["stones"]))
    return np.sqrt(stones / max(stones.max(), 1))
