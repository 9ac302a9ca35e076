"""Groups, the keys that they can ask for, and the batches that they receive."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from playout.common.errors import PlayoutError
from playout.common.options import Count, Options, Range
from playout.games.players import Service

DECISION_KEYS = (
    *("s", "legal", "last_r", "last_terminal"),
    *("id", "seq", "game_counter", "player", "seat", "population", "entity"),
)
"""Known when a seat is asked to act."""
OUTCOME_KEYS = ("r", "terminal", "truncated", "final_s", "final_info")
"""Known once the action has had its effect."""
VALID = "valid"

MAX_WINDOW = 1_000_000


class ServiceForm(NamedTuple):
    """The keys of a group that serves a search."""

    inputs: tuple[str, ...]
    """It may ask for any of these."""
    reply: tuple[str, ...]

    def __str__(self) -> str:
        return " and ".join(map(repr, self.reply))


SERVICES = {
    Service.LEAVES: ServiceForm(("s", "legal", "id", "seat"), ("pi", "V")),
    Service.PROJECT: ServiceForm(DECISION_KEYS, ("reduced_s",)),
    Service.FORWARD: ServiceForm(("reduced_s", "a", "id", "seat"), ("reduced_next_s",)),
    Service.PREDICT: ServiceForm(("reduced_s", "legal", "id", "seat"), ("pi", "V")),
}


@dataclass(frozen=True, kw_only=True)
class Group(Options):
    """A consumer of rows. With `reply` it chooses actions; without, it gets completed rows."""

    batchsize: Count = 128
    """The most rows, windows or lives in one batch."""
    input: Sequence[str] = ("s", "legal")
    reply: Sequence[str] = ()
    """The keys that the callback returns: `a`, and any to be stored with it. A group that
    replies without `a` serves a search."""
    T: Annotated[int, Range(1, MAX_WINDOW)] | None = None
    """Rows in a window. With `lives`, a longer life arrives in pieces of this many rows."""
    player: str | None = None
    """Only the player of this name. By default, every AI_NN."""
    population: Annotated[int, Range(0)] | None = None
    lives: bool = False
    """Deliver whole lives or episodes, padded to the longest in the batch."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("input", "reply"):
            keys = getattr(self, name) or ()
            if isinstance(keys, str) or not all(isinstance(key, str) for key in keys):
                raise PlayoutError(f"A group's {name} must be a list of key names, not {keys!r}.")
            object.__setattr__(self, name, tuple(dict.fromkeys(keys)))
        if self.reply:
            self._check_replying()

    @property
    def acts(self) -> bool:
        return "a" in self.reply

    @property
    def service(self) -> Service | None:
        """What it does for a search. That follows from its keys, and not from its name."""
        replies = set(self.reply) - {"rv"}
        fitting = [one for one, form in SERVICES.items() if replies == set(form.reply)]
        # Leaves and latent states get the same reply.
        return fitting[-1 if "reduced_s" in self.input else 0] if fitting else None

    def _check_replying(self) -> None:
        if not self.acts and self.service is None:
            raise PlayoutError(
                f"A group that replies must reply 'a', not only {self.reply}; or, for a search, "
                "'pi' and 'V', 'reduced_s' or 'reduced_next_s'."
            )
        form = SERVICES[self.service] if self.service else None
        if form and (self.population is not None or set(self.input) - {*form.inputs}):
            raise PlayoutError(
                f"A group that replies {form} without 'a' serves a search. It has no population, "
                f"and its inputs are among {list(form.inputs)}."
            )
        if (self.T or 1) > 1 or self.lives:
            raise PlayoutError(
                "A group that replies sees one decision at a time, so it cannot have T above 1 or "
                "lives. Use a second group, without reply, for windows."
            )
        for key in self.reply:
            if key in (*DECISION_KEYS, *OUTCOME_KEYS, VALID):
                raise PlayoutError(f"The key {key!r} comes from the game and cannot be a reply.")
        for key in self.input:
            if key in OUTCOME_KEYS or key in self.reply:
                raise PlayoutError(
                    f"A group that replies cannot ask for {key!r}, which is known only after its "
                    "reply. Ask for 'last_r' and 'last_terminal', or use a group without reply."
                )


class Batch(dict[str, Any]):
    """Arrays by key: [B, ...] in a group without T, and [T, B, ...] with it."""

    def __init__(self, group: str, size: int, arrays: dict[str, Any]) -> None:
        super().__init__(arrays)
        self.group = group
        self.size = size
        """B, which can be less than the group's batchsize."""

    def __missing__(self, key: str) -> Any:
        raise KeyError(f"{key!r} is not among the inputs of the group {self.group!r}: {list(self)}")

    def __reduce__(self) -> tuple[Any, ...]:
        return Batch, (self.group, self.size, dict(self))
