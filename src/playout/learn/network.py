"""A model, wrapped so that methods and samplers get a masked distribution and a value from it."""

import contextlib
import math
import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from playout.batching.params import Params
from playout.common.errors import PlayoutError
from playout.learn import distributions
from playout.learn.distributions import Distribution
from playout.learn.extras import HIDDEN, Extras
from playout.learn.models.heads import Heads
from playout.learn.models.recurrence import Memory
from playout.learn.models.stages import blank_observations, has_own_memory, has_stages
from playout.learn.models.transition import Transition

_SCALE_RATE = 0.05


class Prediction(NamedTuple):
    policy: Distribution
    value: Tensor


class Network(nn.Module):
    """`model(s)` returns logits [N, ...] and a value [N]."""

    value_scale: Tensor
    """The running size of the returns, or 1 if that is more. Methods divide value errors by it."""

    def __init__(self, model: nn.Module, params: Params, extras: Extras | None = None) -> None:
        super().__init__()
        self.model: Any = model
        self.params, self.extras = params, extras or Extras()
        self.register_buffer("value_scale", torch.ones(()))
        self.memory, self.transition, self.latent_size = None, None, 0
        if self.extras.recurrent or self.extras.forward_model:
            self.latent_size = self._measure_latent()
        if self.extras.recurrent and not has_own_memory(type(model)):
            self.memory = Memory(self.latent_size, self.extras.recurrent_width)
        if self.extras.forward_model:
            self.transition = Transition(self.latent_size, params)

    @property
    def hidden_size(self) -> int:
        """0 without memory."""
        return (self.memory or self.model).hidden_size if self.extras.recurrent else 0

    def forward(self, s: Any, legal: Tensor) -> Prediction:
        """Evaluate rows with any leading dimensions, such as [B] or [T, B]."""
        self.refuse_memory("`network(s, legal)`")
        return self.masked(self.model(as_rows(s, legal)), legal)

    def unroll(self, window: Mapping[str, Any]) -> Prediction:
        """Evaluate [T, B] rows. Memory starts as the actor's was before row 0."""
        if not self.extras.recurrent:
            return self(window["s"], window["legal"])
        return self.recall(window["s"], window["legal"], window[HIDDEN][0], window["seq"] == 0)[0]

    def recall(
        self, s: Any, legal: Tensor, hidden: Tensor, is_first: Tensor
    ) -> tuple[Prediction, Tensor]:
        """Evaluate T rows each of B lives in turn. Also return the [T, B, size] states after them.

        Args:
            hidden: [B, size] the states before the first of these rows.
            is_first: [T, B] bool, where a life begins. Neither state nor gradient gets past that.
        """
        latent, *others = self._encoded(as_rows(s, legal))
        remember, outputs, states = (self.memory or self.model).remember, [], []
        for row, begins in zip(latent.unflatten(0, is_first.shape), is_first, strict=True):
            output, hidden = remember(row, hidden.masked_fill(begins[:, None], 0.0))
            outputs.append(output)
            states.append(hidden)
        prediction = self.masked(self.model.decide(torch.cat(outputs), *others), legal)
        return prediction, torch.stack(states)

    def encode(self, s: Any, legal: Tensor) -> Tensor:
        """Return the latent states, with the leading dimensions of `legal`."""
        return self.model.encode(as_rows(s, legal)).unflatten(0, legal.shape[:-1])

    def decide(self, latent: Tensor, legal: Tensor) -> Prediction:
        return self.masked(self.model.decide(as_rows(latent, legal)), legal)

    def imagine(self, latent: Tensor, action: Tensor) -> Tensor:
        """Return the latent states that the forward model expects at the next decision."""
        self.require_forward_model("`network.imagine`")
        assert self.transition is not None
        return self.transition(latent, action)

    def masked(self, outputs: Any, legal: Tensor) -> Prediction:
        """Return what the model's outputs for [N] rows mean, in the shape of `legal`."""
        leading = legal.shape[:-1]
        logits, value = self._checked(outputs, leading.numel())
        policy = distributions.from_logits(self.params.action, logits.unflatten(0, leading), legal)
        return Prediction(policy, value.float().reshape(leading))

    def refuse_memory(self, user: str) -> None:
        if self.extras.recurrent:
            raise PlayoutError(
                f"A recurrent network and {user} do not go together: it would be shown positions "
                "without the past that led to them."
            )

    def require_forward_model(self, user: str) -> None:
        if self.transition is None:
            raise PlayoutError(
                f"{user} and this network do not go together: it has no forward model. Add one "
                "with `playout train GAME --load RUN --method forward`."
            )

    def predict_moves(self, s: Any, legal: Tensor) -> tuple[Tensor, Tensor]:
        """Return [N, K, A] log-probabilities of the next K moves, and the value.

        K is 1 unless the model has a `predict_moves(s)` that returns such logits and the value.
        """
        self.refuse_memory("the prediction of recorded moves")
        if hasattr(self.model, "predict_moves"):
            logits, value = self.model.predict_moves(s)
        else:
            logits, value = self._checked(self.model(s), len(legal))
            logits = logits[:, None]
        first = distributions.from_logits(self.params.action, logits[:, 0], legal)
        assert isinstance(first, distributions.Categorical)
        later = logits[:, 1:].float().log_softmax(-1)
        return torch.cat([first.log_pi[:, None], later], 1), value.float().flatten()

    def behaviour(self, pi: Tensor) -> Distribution:
        """Return the distribution that a stored `pi` describes."""
        return distributions.from_pi(self.params.action, pi)

    @torch.no_grad()
    def track_returns(self, returns: Tensor) -> None:
        """Only the built-in heads can change their unit; for other models the scale stays 1."""
        heads = [module for module in self.model.modules() if isinstance(module, Heads)]
        if heads:
            self.value_scale.lerp_(returns.square().mean().sqrt().clamp(min=1.0), _SCALE_RATE)
        for head in heads:
            head.rescale_value(self.value_scale)

    def _encoded(self, s: Any) -> tuple[Any, ...]:
        encoded = self.model.encode(s)
        return encoded if isinstance(encoded, tuple) else (encoded,)

    @torch.no_grad()
    def _measure_latent(self) -> int:
        model, name = self.model, type(self.model).__name__
        wanted = "recurrent" if self.extras.recurrent else "A forward model"
        if not has_stages(type(model)):
            raise PlayoutError(
                f"{wanted} and the model {name} do not go together: it needs the two halves of "
                "its `forward`, as `encode(s)` and `decide(latent)`."
            )
        if has_own_memory(type(model)) and not isinstance(getattr(model, "hidden_size", ""), int):
            raise PlayoutError(f"The model {name} has `remember`, so it needs a `hidden_size`.")
        with in_eval_mode(model):  # Batch norm must not learn from blanks.
            latent, *others = self._encoded(blank_observations(self.params.observation, 2))
        if not torch.is_tensor(latent) or latent.dim() != 2 or len(latent) != 2:
            raise PlayoutError(f"The model {name} must encode N rows as one [N, size] tensor.")
        if others and self.extras.forward_model:
            raise PlayoutError(
                f"A forward model and the model {name} do not go together: its `decide` needs "
                "more of an observation than the latent state."
            )
        return latent.shape[1]

    def _checked(self, outputs: Any, rows: int) -> tuple[Tensor, Tensor]:
        width = distributions.logit_count(self.params.action)
        is_pair = isinstance(outputs, tuple | list) and all(map(torch.is_tensor, outputs))
        shapes = [list(part.shape) for part in outputs] if is_pair else type(outputs).__name__
        if shapes not in ([[rows, width], [rows]], [[rows, width], [rows, 1]]):
            raise PlayoutError(
                f"The model {type(self.model).__name__} must return (logits, value) of shapes "
                f"{[rows, width]} and {[rows]}, not {shapes}."
            )
        if (last_step := outputs[0].grad_fn) and last_step.name().startswith("SoftmaxBackward"):
            raise PlayoutError(
                f"The model {type(self.model).__name__} returns probabilities, which would be "
                "taken for logits. Leave out its softmax."
            )
        return outputs[0], outputs[1]


def as_rows(nested: Any, legal: Tensor) -> Any:
    """Join the leading dimensions, which are those of `legal`, into one."""
    return each(nested, lambda part: part.flatten(0, legal.dim() - 2))


def each(nested: Any, change: Callable[[Any], Any]) -> Any:
    """Apply `change` to an array, or to every array inside dicts and tuples, such as a batch."""
    if isinstance(nested, Mapping):
        return {key: each(part, change) for key, part in nested.items()}
    if isinstance(nested, tuple):
        return tuple(each(part, change) for part in nested)
    return change(nested)


def minibatches(rows: Mapping[str, Any], most: int) -> Iterator[Any]:
    """Cut [N, ...] rows into nearly equal parts of at most `most`."""
    total = len(rows["legal"])
    parts = math.ceil(total / most)
    for part in range(parts):
        yield each(
            rows, operator.itemgetter(slice(part * total // parts, (part + 1) * total // parts))
        )


@contextlib.contextmanager
def in_eval_mode(module: nn.Module) -> Iterator[None]:
    was_training = module.training
    module.eval()
    try:
        yield
    finally:
        module.train(was_training)
