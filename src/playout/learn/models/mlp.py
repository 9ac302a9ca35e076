"""A multi-layer perceptron over any observation, flattened and standardised."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import torch
from torch import Tensor

from playout.batching.params import Params
from playout.common import options
from playout.common.options import Range
from playout.learn.models.heads import Heads
from playout.learn.models.layers import perceptron
from playout.learn.models.precision import Precision, computing_in
from playout.learn.models.stages import Staged
from playout.learn.models.vectors import Vectors


class MLP(Staged):
    has_fixed_work = True

    @dataclass(frozen=True, kw_only=True)
    class Options(options.Options):
        """A multi-layer perceptron."""

        width: Annotated[int, Range(1, 16_384)] = 128
        """Units in each hidden layer."""
        depth: Annotated[int, Range(1, 64)] = 2
        """Hidden layers."""
        activation: Literal["relu", "tanh"] = "relu"
        """The hidden layers' nonlinearity."""
        separate_value: bool = False
        """Give the value hidden layers of its own, which is slower but steadier."""
        precision: Precision = "float32"
        """The trunk's arithmetic. auto is bfloat16 where the processor has instructions for it."""

    def __init__(self, params: Params, options: Options) -> None:
        super().__init__()
        self.vectors = Vectors(params.observation)
        sizes = (self.vectors.size, options.width, options.depth)
        tanh = options.activation == "tanh"
        self.trunk = perceptron(*sizes, tanh=tanh)
        self.value_trunk = perceptron(*sizes, tanh=tanh) if options.separate_value else None
        self.heads, self._precision = Heads(options.width, params), options.precision

    def encode(self, s: Any) -> Tensor:
        inputs = self.vectors(s)
        with computing_in(self._precision, inputs.device):
            if self.value_trunk is None:
                return self.trunk(inputs).float()
            return torch.cat([self.trunk(inputs), self.value_trunk(inputs)], 1).float()

    def decide(self, latent: Tensor) -> tuple[Tensor, Tensor]:
        return self.heads(latent) if self.value_trunk is None else self.heads(*latent.chunk(2, 1))

    def after_update(self, s: Any) -> None:
        self.vectors.update(s)
