"""A network, a method and a sampler of your own. Each can be used without the others.

playout train cartpole --model examples/my_learner.py:Shallow --hidden 16 \\
    --method examples/my_learner.py:Reinforce --sampler examples/my_learner.py:Tempered
"""

from dataclasses import dataclass
from typing import ClassVar

from torch import nn

from playout.learn.distributions import from_logits
from playout.learn.methods.returns import WINDOW_KEYS, window_returns


class Shallow(nn.Module):
    @dataclass(frozen=True)
    class Options:
        hidden: int = 64
        """Units in the one hidden layer."""

    defaults: ClassVar = {"lr": 5e-3}

    def __init__(self, params, options):
        super().__init__()
        self.trunk = nn.Sequential(
            nn.Linear(params.observation_shape[0], options.hidden), nn.Tanh()
        )
        self.policy = nn.Linear(options.hidden, params.num_action)
        self.value = nn.Linear(options.hidden, 1)

    def forward(self, s):
        hidden = self.trunk(s)
        return self.policy(hidden), self.value(hidden)


@dataclass(frozen=True)
class Reinforce:
    discount: float = 0.95
    """The worth of a reward that comes one decision later."""

    inputs = WINDOW_KEYS
    defaults: ClassVar = {"T": 17}

    def losses(self, network, batch, generator):
        policy, values = network(batch["s"], batch["legal"])
        returns = window_returns(network, batch, values, discount=self.discount, trace=1.0)
        error = returns - values[:-1]
        policy_loss = -(error.detach() * policy.log_prob(batch["a"])[:-1]).mean()
        yield {"loss": policy_loss + 0.1 * error.square().mean(), "policy_loss": policy_loss}


@dataclass(frozen=True)
class Tempered:
    temperature: float = 1.0
    """Above 1, actions are more random than the policy."""

    def sample(self, policy, legal, generator):
        tempered = from_logits(policy.action, policy.log_pi / self.temperature, legal)
        return tempered.sample(generator), tempered.pi
