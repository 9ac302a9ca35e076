"""What a model's logits mean, for each kind of action. Leading dimensions are free."""

import functools
import itertools
import math

import torch
from torch import Tensor

from playout.batching.alarms import require
from playout.games.layout import Action, Continuous, Discrete

_MASKED = -1e30
"""Finite, so that a row without a legal action, and 0 times its log, make no NaN."""
_LEAST_LOG = -80.0
"""`exp` and `log` are kept above this, as they are ten times slower where they underflow."""
_LEAST = math.exp(_LEAST_LOG)
_WIDE = 64
"""From this many actions, a random number for each can cost more than the network does."""
NOT_FINITE = (
    "The network's output is not finite: an observation holds NaN or infinity, which "
    "`playout check` finds, or training has diverged."
)


class Categorical:
    """One or several independent choices. `pi` holds their probabilities side by side."""

    def __init__(self, action: Discrete, log_pi: Tensor) -> None:
        self.action, self.log_pi = action, log_pi

    @classmethod
    def from_logits(cls, action: Discrete, logits: Tensor, legal: Tensor) -> "Categorical":
        masked = torch.where(legal, logits.float(), _MASKED)
        return cls(action, _join([part.log_softmax(-1) for part in masked.split(action.sizes, -1)]))

    @classmethod
    def from_pi(cls, action: Discrete, pi: Tensor) -> "Categorical":
        return cls(action, pi.clamp(min=_LEAST).log().masked_fill(pi == 0, _MASKED))

    @property
    def pi(self) -> Tensor:
        return torch.threshold(self.log_pi.clamp(min=_LEAST_LOG).exp(), 2 * _LEAST, 0.0)

    def log_probs(self, action: Tensor) -> Tensor:
        """Return [..., choices]: the log-probability of each choice of `action`."""
        if not self.action.shape:
            return self.log_pi.gather(-1, action.unsqueeze(-1))
        starts = tuple(itertools.accumulate(self.action.sizes[:-1], initial=0))
        return self.log_pi.gather(-1, action + _constant(starts, action.dtype, action.device))

    def log_prob(self, action: Tensor) -> Tensor:
        return self.log_probs(action).sum(-1)

    def highest_log_prob(self) -> Tensor:
        best = [part.amax(-1, keepdim=True) for part in self.log_pi.split(self.action.sizes, -1)]
        return _join(best).sum(-1)

    def entropy(self) -> Tensor:
        return -(self.pi * self.log_pi).sum(-1)

    def sample(self, generator: torch.Generator) -> Tensor:
        pi = self.pi
        require(pi.sum().isfinite(), NOT_FINITE)
        # A GPU's running sums are not repeatable, and its random numbers are cheap.
        draw = _draw_by_sums if pi.is_cpu and pi.shape[-1] >= _WIDE else _draw_by_race
        draws = [draw(part, generator) for part in pi.split(self.action.sizes, -1)]
        return _join(draws).reshape(*self.log_pi.shape[:-1], *self.action.shape)

    def greedy(self) -> "Categorical":
        parts = [
            torch.full_like(part, _MASKED).scatter(-1, part.argmax(-1, keepdim=True), 0.0)
            for part in self.log_pi.split(self.action.sizes, -1)
        ]
        return Categorical(self.action, _join(parts))

    def mixed_with_uniform(self, share: float, legal: Tensor) -> "Categorical":
        """Return the distribution in which each choice is, with probability `share`, uniform."""
        uniform = Categorical.from_logits(self.action, torch.zeros_like(self.log_pi), legal)
        return Categorical.from_pi(self.action, torch.lerp(self.pi, uniform.pi, share))


class ClippedGaussian:
    """Independent normal numbers, cut off at the action's limits, which keep the mass beyond them.

    `pi` holds the means, then the logs of the standard deviations.
    """

    def __init__(self, action: Continuous, pi: Tensor) -> None:
        self.action, self.pi = action, pi
        self._mean, self._log_std = pi.chunk(2, -1)
        self._low, self._high = _constant((action.low, action.high), pi.dtype, pi.device)

    def log_probs(self, action: Tensor) -> Tensor:
        z = (action - self._mean) * (-self._log_std).exp()
        density = -0.5 * z.square() - self._log_std - 0.5 * math.log(2 * math.pi)
        beyond = torch.special.log_ndtr(torch.where(action <= self._low, z, -z))
        return torch.where((action <= self._low) | (action >= self._high), beyond, density)

    def log_prob(self, action: Tensor) -> Tensor:
        return self.log_probs(action).sum(-1)

    def entropy(self) -> Tensor:
        """The entropy before clipping."""
        return (self._log_std + 0.5 * math.log(2 * math.pi * math.e)).sum(-1)

    def sample(self, generator: torch.Generator) -> Tensor:
        noise = torch.empty_like(self._mean).normal_(generator=generator)
        return (self._mean + noise * self._log_std.exp()).clamp(self._low, self._high)

    def greedy(self) -> "ClippedGaussian":
        no_spread = torch.full_like(self._log_std, -math.inf)
        return ClippedGaussian(self.action, torch.cat([self._mean, no_spread], -1))


Distribution = Categorical | ClippedGaussian


def logit_count(action: Action) -> int:
    return action.mask_width or 2 * action.shape[0]


def from_logits(action: Action, logits: Tensor, legal: Tensor) -> Distribution:
    if isinstance(action, Discrete):
        return Categorical.from_logits(action, logits, legal)
    assert isinstance(action, Continuous)
    return ClippedGaussian(action, logits.float())


def from_pi(action: Action, pi: Tensor) -> Distribution:
    """Return the distribution that a stored `pi` describes."""
    if isinstance(action, Discrete):
        return Categorical.from_pi(action, pi)
    assert isinstance(action, Continuous)
    return ClippedGaussian(action, pi)


def _draw_by_race(pi: Tensor, generator: torch.Generator) -> Tensor:
    """Draw as `torch.multinomial` does, whose own check ends a GPU's process on a NaN."""
    waits = pi.new_empty(pi.shape).exponential_(generator=generator)
    return (pi / waits).argmax(-1, keepdim=True)


def _draw_by_sums(pi: Tensor, generator: torch.Generator) -> Tensor:
    """Take the first action whose running sum reaches a mark in (0, total]: never one of pi 0."""
    sums = pi.cumsum(-1, dtype=torch.float64)
    totals = sums[..., -1:]
    shares = 1 - torch.rand(totals.shape, dtype=sums.dtype, generator=generator)
    return torch.searchsorted(sums, shares * totals)


@functools.cache
def _constant(values: tuple, dtype: torch.dtype, device: torch.device) -> Tensor:
    """It is made once, since the host waits for a GPU to take it."""
    with torch.inference_mode(False):
        return torch.tensor(values, dtype=dtype, device=device)


def _join(parts: list[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(parts, -1)
