"""A model, wrapped so that methods and samplers get a masked distribution and a value from it."""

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
from playout.learn.models.heads import Heads

_SCALE_RATE = 0.05


class Prediction(NamedTuple):
    policy: Distribution
    value: Tensor


class Network(nn.Module):
    """`model(s)` returns logits [N, ...] and a value [N]."""

    value_scale: Tensor
    """The running size of the returns, or 1 if that is more. Methods divide value errors by it."""

    def __init__(self, model: nn.Module, params: Params) -> None:
        super().__init__()
        self.model, self.params = model, params
        self.register_buffer("value_scale", torch.ones(()))

    def forward(self, s: Any, legal: Tensor) -> Prediction:
        """Evaluate rows with any leading dimensions, such as [B] or [T, B]."""
        leading = legal.shape[:-1]
        outputs = self.model(each(s, lambda part: part.flatten(0, len(leading) - 1)))
        logits, value = self._checked(outputs, leading.numel())
        policy = distributions.from_logits(self.params.action, logits.unflatten(0, leading), legal)
        return Prediction(policy, value.float().reshape(leading))

    def predict_moves(self, s: Any, legal: Tensor) -> tuple[Tensor, Tensor]:
        """Return [N, K, A] log-probabilities of the next K moves, and the value.

        K is 1 unless the model has a `predict_moves(s)` that returns such logits and the value.
        """
        if hasattr(self.model, "predict_moves"):
            logits, value = self.model.predict_moves(s)  # type: ignore[operator]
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

    def _checked(self, outputs: Any, rows: int) -> tuple[Tensor, Tensor]:
        width = distributions.logit_count(self.params.action)
        is_pair = isinstance(outputs, tuple | list) and all(map(torch.is_tensor, outputs))
        shapes = [list(part.shape) for part in outputs] if is_pair else type(outputs).__name__
        if shapes not in ([[rows, width], [rows]], [[rows, width], [rows, 1]]):
            raise PlayoutError(
                f"The model {type(self.model).__name__} must return (logits, value) of shapes "
                f"{[rows, width]} and {[rows]}, not {shapes}."
            )
        return outputs[0], outputs[1]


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
