"""What a network has beside its model, and what a method can ask of the learner."""

from dataclasses import dataclass
from typing import Annotated, Any

from playout.batching.life_log import LIFE_INPUTS
from playout.common.errors import PlayoutError
from playout.common.options import Options, Range
from playout.learn.models.stages import has_own_memory

HIDDEN = "recurrent_state"
"""The reply key of a recurrent policy: its hidden state before it saw the row."""
_USUAL_WIDTH = 64


@dataclass(frozen=True, kw_only=True)
class Recurrence(Options):
    """Memory of the episode so far."""

    recurrent: bool = False
    """Put a gated recurrent unit between the model's trunk and its heads."""
    recurrent_width: Annotated[int, Range(1, 16_384)] = _USUAL_WIDTH
    """The size of its hidden state."""


@dataclass(frozen=True, kw_only=True)
class Needs:
    """A method's optional attribute `needs`."""

    unrolls: bool = False
    """It evaluates its windows by `network.unroll`, and so can train a recurrent network."""
    forward_model: bool = False
    """The network gets a `transition`."""
    fixed_trunk: bool = False
    """The model's running statistics stay as they are, since its trunk is not trained."""
    q_values: bool = False
    """The logits are action values, so the network plays greedily wherever it is used."""
    target_updates: int = 0
    """Above 0, `losses` also gets `target`: a copy of the network, renewed this often."""


def needs_of(method: Any) -> Needs:
    needs = getattr(method, "needs", None)
    return needs if isinstance(needs, Needs) else Needs()


@dataclass(frozen=True, kw_only=True)
class Extras(Recurrence):
    """A checkpoint holds these, so that its network can be built again without its method."""

    forward_model: bool = False
    q_values: bool = False

    @classmethod
    def of(cls, model: type, method: Any, recurrence: Recurrence) -> "Extras":
        needs, width = needs_of(method), recurrence.recurrent_width
        if width != _USUAL_WIDTH and has_own_memory(model):
            raise PlayoutError(
                f"recurrent_width and the model {model.__name__} do not go together: it has a "
                "`remember` and a `hidden_size` of its own."
            )
        if width != _USUAL_WIDTH and not recurrence.recurrent:
            raise PlayoutError("recurrent_width needs recurrent.")
        return cls(
            recurrent=recurrence.recurrent or has_own_memory(model),
            recurrent_width=width,
            forward_model=needs.forward_model,
            q_values=needs.q_values,
        )

    @property
    def policy_inputs(self) -> tuple[str, ...]:
        """The keys that a group needs if the network is to choose its actions."""
        return ("s", "legal", *(LIFE_INPUTS if self.recurrent else ()))

    @property
    def stored_replies(self) -> tuple[str, ...]:
        """What the acting network replies beside `a`, `pi` and `V`, for the learning one."""
        return (HIDDEN,) if self.recurrent else ()

    @property
    def unroll_inputs(self) -> tuple[str, ...]:
        """The keys of a window that `network.unroll` reads beside `s` and `legal`."""
        return (HIDDEN, "seq") if self.recurrent else ()
