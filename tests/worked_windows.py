"""Random windows with every kind of ending in them, and plain ways to work their targets out."""

import torch

import playout
from playout.batching.params import Params
from playout.learn import distributions
from playout.learn.extras import Extras
from playout.learn.models.mlp import MLP
from playout.learn.network import Network

ACTIONS = {
    "one choice": playout.Discrete(4),
    "several choices": playout.Discrete(3, 4),
    "continuous": playout.Continuous((-1.0, -1.0), (1.0, 1.0)),
}
ENDINGS = [(1, 0, "terminal"), (2, 1, "truncated"), (3, 2, "terminal"), (3, 2, "truncated")]
ENDINGS += [(0, 3, "truncated"), (4, 3, "truncated")]
T, B = 6, 5


def random_network(action, seed=0, **extras):
    torch.manual_seed(seed)
    params = Params(playout.Observation((3,)), action, 1, 1)
    network = Network(MLP(params, MLP.Options(width=8)), params, Extras(**extras))
    with torch.no_grad():
        for weights in network.parameters():
            weights.add_(torch.randn_like(weights) * 0.3 / weights.shape[-1] ** 0.5)
    return network


def random_window(network):
    """Another policy played it. Column 4 has no ending."""
    torch.manual_seed(1)
    action = network.params.action
    legal = torch.rand(T, B, action.mask_width) < 0.7
    first = 0
    for size in getattr(action, "sizes", ()):
        legal[..., first + 1], first = True, first + size
    logits = torch.randn(T, B, distributions.logit_count(action)) / 2
    behaviour = distributions.from_logits(action, logits, legal)
    flags = {key: torch.zeros(T, B, dtype=torch.bool) for key in ("terminal", "truncated")}
    for row, column, key in ENDINGS:
        flags[key][row, column] = True
    seq = torch.full((T, B), 7)
    for row in range(1, T):
        seq[row] = (seq[row - 1] + 1) * ~(flags["terminal"] | flags["truncated"])[row - 1]
    return flags | {
        "s": torch.randn(T, B, 3),
        "final_s": torch.randn(T, B, 3),
        "r": torch.randn(T, B),
        "V": torch.randn(T, B),
        "legal": legal,
        "a": behaviour.sample(torch.Generator().manual_seed(2)),
        "pi": behaviour.pi,
        "seq": seq,
        "recurrent_state": torch.randn(T, B, network.hidden_size),
    }


def has_ended(window, row, column):
    return bool(window["terminal"][row, column] or window["truncated"][row, column])


def predict(network, window, row, column, *, final=False):
    """Evaluate one row, or what it ended on, by replaying its own episode's rows one at a time."""
    first = row
    while first and not has_ended(window, first - 1, column):
        first -= 1
    seen = [*window["s"][first : row + 1, column], *window["final_s"][row, column][None][:final]]
    hidden = window["recurrent_state"][0, column][None] * (first == 0)
    for s in seen:
        latent = network.model.encode(s[None])
        if network.memory is not None:
            latent, hidden = network.memory.remember(latent, hidden)
    return network.masked(network.model.decide(latent), window["legal"][row, column][None])


def value_after(network, window, row, column):
    if window["terminal"][row, column]:
        return 0.0
    if window["truncated"][row, column]:
        return predict(network, window, row, column, final=True).value.item()
    return predict(network, window, row + 1, column).value.item()


def rows_ahead(window, row, column):
    """Return the trained rows from `row` to the end of its episode."""
    last = next((one for one in range(row, T - 1) if has_ended(window, one, column)), T - 2)
    return range(row, last + 1)


def trained_rows():
    return [(row, column) for row in range(T - 1) for column in range(B)]


def huber(error):
    return torch.as_tensor(error).abs().apply_(lambda x: x * x / 2 if x < 1 else x - 0.5)
