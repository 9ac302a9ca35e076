"""The memory that `recurrent` puts between any model's trunk and its heads."""

import torch
from torch import Tensor, nn

from playout.learn.models.layers import linear


class Memory(nn.Module):
    """A gated recurrent unit (Cho et al., 2014), whose state is added to the latent state.

    So the heads still see the present directly, and memory has only the rest to learn.
    """

    def __init__(self, latent_size: int, hidden_size: int) -> None:
        super().__init__()
        self.hidden_size = hidden_size
        self.cell = nn.GRUCell(latent_size, hidden_size)
        self.readout = linear(hidden_size, latent_size, 1.0)
        with torch.no_grad():  # The update gate starts out keeping most of the past.
            self.cell.bias_hh[hidden_size : 2 * hidden_size] += 1.0

    def remember(self, latent: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """Return what the heads get, and the next hidden state."""
        hidden = self.cell(latent, hidden)
        return latent + self.readout(hidden), hidden
