"""A replay as text: one line for each command, with fields split by tabs."""

import math

from playout.records.replays.replay import Replay

SUFFIX = ".cmd"


def as_text(replay: Replay) -> str:
    about, decisions = replay.about, replay.decisions
    whose = "population" if about.has_lives else "seat"
    heading = [
        f"{about.title}. {about.subtitle}",
        *(f"{whose} {number}: {player}" for number, player in enumerate(about.players)),
        about.result,
        about.failure,
        about.note,
    ]
    lines = [f"# {one_line(text)}" for text in heading if text]
    lines.append(f"{one_line(about.time_unit).removesuffix('s')}\tseat\tentity\tcommand\tvalue")
    labels = [one_line(label) for label in about.labels]
    names = ("time", "seat", "entity", "label", "value") if decisions else ()
    for time, seat, entity, label, value in zip(
        *(decisions[n].tolist() for n in names), strict=True
    ):
        if labels[label]:
            shown = "" if math.isnan(value) else f"{value:.4g}"
            lines.append(f"{time}\t{seat}\t{entity}\t{labels[label]}\t{shown}")
    return "\n".join(lines) + "\n"


def one_line(text: str) -> str:
    """Return stored text without line breaks, tabs, or codes that a terminal would act on."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
