"""ELF's network for Atari."""

from torch import Tensor, nn

from playout.batching.params import Params
from playout.learn.models.frames import BRIGHTEST, FrameOptions, as_planes, planes_shape
from playout.learn.models.heads import Heads
from playout.learn.models.precision import FastTrunk
from playout.learn.models.stages import Staged

_CONVOLUTIONS = ((32, 5), (32, 5), (64, 3), (64, 3))  # Channels and size.
_SHRINK = 2 ** len(_CONVOLUTIONS)
_WIDTH = 512


class ElfAtariNet(Staged):
    """Four convolutions, each with leaky ReLU and 2 x 2 pooling, then 512 units with PReLU."""

    Options = FrameOptions

    def __init__(self, params: Params, options: FrameOptions) -> None:
        super().__init__()
        depth, height, width = planes_shape(params, "elf_atari", _SHRINK)
        layers: list[nn.Module] = []
        for channels, size in _CONVOLUTIONS:
            # Pooling first gives the same, as the activation only rises, and is less work.
            convolution = nn.Conv2d(depth, channels, size, padding=size // 2)
            layers += [convolution, nn.MaxPool2d(2), nn.LeakyReLU(0.1)]
            depth = channels
        hidden = nn.Linear(depth * (height // _SHRINK) * (width // _SHRINK), _WIDTH)
        self.trunk = FastTrunk(
            *layers, nn.Flatten(), hidden, nn.PReLU(), precision=options.precision
        )
        self.heads = Heads(_WIDTH, params)

    def encode(self, s: Tensor) -> Tensor:
        return self.trunk(as_planes(s).float().div_(BRIGHTEST))
