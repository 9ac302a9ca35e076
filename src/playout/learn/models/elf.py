"""ELF's convolutional network for MiniRTS, which fits any observation of planes."""

from torch import Tensor, nn

from playout.batching.params import Params
from playout.common.errors import PlayoutError
from playout.learn.models.heads import Heads
from playout.learn.models.stages import Staged

CHANNELS = 64
SHRINK = 4  # By two poolings.


class ElfNet(Staged):
    """Four 3 x 3 convolutions with batch norm, pooled after the second and the fourth."""

    def __init__(self, params: Params) -> None:
        super().__init__()
        shape = params.observation_shape
        if len(shape) != 3 or min(shape[1:]) < SHRINK:
            raise PlayoutError(
                f"The model elf needs planes of at least {SHRINK} x {SHRINK}, but the observation "
                f"is {params.observation}. In MiniRTS, set observation to planes."
            )
        planes, height, width = shape
        self.trunk = nn.Sequential(
            *_convolution(planes, CHANNELS),
            *_convolution(CHANNELS, CHANNELS),
            nn.MaxPool2d(2),
            *_convolution(CHANNELS, CHANNELS),
            *_convolution(CHANNELS, planes),
            nn.MaxPool2d(2),
            nn.Flatten(),
        )
        self.heads = Heads(planes * (height // SHRINK) * (width // SHRINK), params)

    def encode(self, s: Tensor) -> Tensor:
        return self.trunk(s.float())


def _convolution(inputs: int, outputs: int) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.LeakyReLU(0.1)]
