import math
import statistics

import pytest
import torch

from playout import Continuous, Discrete
from playout.learn import distributions
from playout.learn.sampler import MaskedSampler


def seeded():
    return torch.Generator().manual_seed(0)


@pytest.mark.parametrize(
    ("sampler", "expected"),
    [
        (MaskedSampler(), [0.2, 0, 0.5, 0.3]),
        (MaskedSampler(greedy=True), [0, 0, 1, 0]),
        (MaskedSampler(epsilon=0.3), [0.24, 0, 0.45, 0.31]),
        (MaskedSampler(greedy=True, epsilon=0.3), [0.1, 0, 0.8, 0.1]),
    ],
)
def test_a_million_draws_follow_the_reported_pi_and_never_break_the_mask(sampler, expected):
    logits = torch.tensor([2.0, 1e9, 5.0, 3.0]).log().expand(1_000_000, 4)
    legal = torch.tensor([True, False, True, True]).expand(1_000_000, 4)
    policy = distributions.from_logits(Discrete(4), logits, legal)
    a, pi = sampler.sample(policy, legal, seeded())
    assert pi[0].tolist() == pytest.approx(expected, abs=1e-6)
    assert (a.bincount(minlength=4) / len(a)).tolist() == pytest.approx(expected, abs=0.002)
    assert not (a == 1).any()


def test_draws_from_wide_choices_follow_pi_independently_and_never_break_the_mask():
    action, count = Discrete(70, 3), 100_000
    logits, legal = torch.randn(73, generator=seeded()), torch.arange(73) % 3 != 0
    policy = distributions.from_logits(action, logits.expand(2, count // 2, 73), legal)
    first, second = policy.sample(seeded()).flatten(0, 1).T
    found = (3 * first + second).bincount(minlength=210)
    expected = count * torch.outer(*policy.pi[0, 0].split(action.sizes)).flatten()
    assert not found[expected == 0].any()
    assert ((found - expected).abs() <= 4 * expected.sqrt()).all()


def test_8000_actions_with_extreme_half_precision_logits_stay_legal_and_finite():
    logits = (torch.randn(64, 8000, generator=seeded()) * 1e4).bfloat16().requires_grad_()
    legal = torch.rand(64, 8000, generator=seeded()) < 0.01
    legal[0] = False  # A padding row, which must make no NaN either.
    policy = distributions.from_logits(Discrete(8000), logits, legal)
    a = policy.sample(seeded())
    assert legal[range(1, 64), a[1:]].all()
    (policy.entropy().sum() + policy.log_prob(a).sum()).backward()
    assert policy.entropy().isfinite().all()
    assert logits.grad.isfinite().all()


def test_several_choices_equal_independent_categoricals():
    logits = torch.randn(6, 2, 7, generator=seeded())
    policy = distributions.from_logits(Discrete(3, 4), logits, torch.ones(6, 2, 7, dtype=bool))
    peers = [torch.distributions.Categorical(logits=part) for part in logits.split([3, 4], -1)]
    a = policy.sample(seeded())
    assert a.shape == (6, 2, 2)
    torch.testing.assert_close(
        policy.log_prob(a), sum(p.log_prob(a[..., i]) for i, p in enumerate(peers))
    )
    torch.testing.assert_close(policy.entropy(), sum(peer.entropy() for peer in peers))


def test_a_clipped_gaussian_gives_its_limits_the_mass_beyond_them():
    pi, peer = torch.tensor([[0.5, math.log(2.0)]]), statistics.NormalDist(0.5, 2.0)
    policy = distributions.from_pi(Continuous((-1,), (1,)), pi.expand(3, 2))
    found = policy.log_prob(torch.tensor([[-1.0], [0.2], [1.0]])).exp().tolist()
    assert found == pytest.approx([peer.cdf(-1), peer.pdf(0.2), 1 - peer.cdf(1)], rel=1e-5)
    draws = distributions.from_pi(Continuous((-1,), (1,)), pi.expand(100_000, 2)).sample(seeded())
    assert (draws == 1).float().mean() == pytest.approx(1 - peer.cdf(1), abs=0.005)
    assert policy.greedy().sample(seeded()).tolist() == [[0.5]] * 3
