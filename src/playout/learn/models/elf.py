"""ELF's convolutional network for MiniRTS, which fits any observation of planes."""

from dataclasses import dataclass
from typing import Annotated

from torch import Tensor, nn

from playout.batching.params import Params
from playout.common import options
from playout.common.errors import PlayoutError
from playout.common.options import Range
from playout.learn.models.heads import Heads
from playout.learn.models.precision import FastTrunk, Precision
from playout.learn.models.stages import Staged

CHANNELS = 64
SHRINK = 4  # By two poolings.
_MINIRTS_UNIT_PLANES = 6


class ElfNet(Staged):
    """Four 3 x 3 convolutions with batch norm, pooled after the second and the fourth."""

    has_fixed_work = True

    @dataclass(frozen=True, kw_only=True)
    class Options(options.Options):
        """ELF's network over planes."""

        model_no_spatial: bool = False
        """Give the heads each plane's sum over the map, in place of the convolutions."""
        unit_planes: Annotated[int, Range(0)] = _MINIRTS_UNIT_PLANES
        """With that, this many first planes count units; the others are divided by the area."""
        precision: Precision = "float32"
        """The trunk's arithmetic. auto is bfloat16 where the processor has instructions for it."""

        def __post_init__(self) -> None:
            super().__post_init__()
            if self.unit_planes != _MINIRTS_UNIT_PLANES and not self.model_no_spatial:
                raise PlayoutError("unit_planes needs model_no_spatial.")

    def __init__(self, params: Params, options: Options | None = None) -> None:
        super().__init__()
        shape = params.observation_shape
        if len(shape) != 3 or min(shape[1:]) < SHRINK:
            raise PlayoutError(
                f"The model elf needs planes of at least {SHRINK} x {SHRINK}, but the observation "
                f"is {params.observation}. In MiniRTS, set observation to planes."
            )
        planes, height, width = shape
        if options is not None and options.model_no_spatial:
            self.trunk: nn.Module = PlaneSums(options.unit_planes)
            self.heads = Heads(planes, params)
            return
        self.trunk = nn.Sequential(
            *_convolution(planes, CHANNELS),
            *_convolution(CHANNELS, CHANNELS),
            nn.MaxPool2d(2),
            *_convolution(CHANNELS, CHANNELS),
            *_convolution(CHANNELS, planes),
            nn.MaxPool2d(2),
            nn.Flatten(),
        )
        if options is not None and options.precision != "float32":
            self.trunk = FastTrunk(*self.trunk, precision=options.precision)
        self.heads = Heads(planes * (height // SHRINK) * (width // SHRINK), params)

    def encode(self, s: Tensor) -> Tensor:
        return self.trunk(s.float())


class PlaneSums(nn.Module):
    def __init__(self, unit_planes: int) -> None:
        super().__init__()
        self._unit_planes = unit_planes

    def forward(self, planes: Tensor) -> Tensor:
        sums = planes.sum((2, 3))
        sums[:, self._unit_planes :] /= planes.shape[2] * planes.shape[3]
        return sums


def _convolution(inputs: int, outputs: int) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.LeakyReLU(0.1)]
