"""The networks for frames, against plain PyTorch layers in float32."""

import numpy as np
import pytest
import torch
from gymnasium import spaces
from torch.nn.functional import conv2d, cosine_similarity

from playout.batching.params import Params
from playout.common.errors import PlayoutError
from playout.games.layout import Discrete, Observation
from playout.games.outside.spaces import observation_of
from playout.learn.models.cnn import CNN
from playout.learn.models.elf_atari import ElfAtariNet
from playout.learn.models.nature import NatureNet
from playout.learn.models.small import SmallNet


def build(model, shape=(4, 84, 84), **options):
    torch.manual_seed(0)
    return model(Params(Observation(shape, "u1"), Discrete(6), 1, 1), model.Options(**options))


def scenes(shape, sprites, count=12):
    """One background of stripes, with a few bright pixels in each frame."""
    rng = np.random.default_rng(0)
    frames = np.zeros((count, *shape), np.uint8)
    frames[:, :, ::7] = 90
    frames.reshape(-1)[rng.integers(frames.size, size=count * sprites)] = 255
    return torch.from_numpy(frames)


def gradient(model, outputs):
    logits, value = outputs
    weights = torch.linspace(-1, 2, len(value))
    loss = (weights * (logits.log_softmax(-1)[:, 0] * 50 + value[:, 0])).sum()
    return [part.flatten() for part in torch.autograd.grad(loss, list(model.parameters()))]


@pytest.mark.parametrize(
    ("shape", "sprites", "layers_shared"),
    [((4, 84, 84), 1, 3), ((4, 84, 84), 60, 1), ((4, 84, 84), 9000, 0), ((2, 105, 80, 3), 1, 3)],
)
def test_shared_patches_give_the_plain_outputs_and_gradients(shape, sprites, layers_shared):
    model, s = build(NatureNet, shape, precision="float32"), scenes(shape, sprites)
    planes = s if s.dim() == 4 else torch.cat([frame.movedim(-1, 1) for frame in s.unbind(1)], 1)
    maps = planes / 255
    for layer, stride in zip(model.convolutions, (4, 2, 1), strict=True):
        torch.nn.init.normal_(layer.bias, std=0.1)
        maps = conv2d(maps, layer.weight, layer.bias, stride).relu()
    plain, shared = model.heads(model.hidden(maps.movedim(1, -1).flatten(1)).relu()), model(s)
    assert model._convolve_shared(planes)[1] == layers_shared
    torch.testing.assert_close(shared, plain, atol=1e-5, rtol=1e-4)
    for ours, theirs in zip(gradient(model, shared), gradient(model, plain), strict=True):
        assert (ours - theirs).norm() < 1e-3 * theirs.norm()


@pytest.mark.parametrize("model", [SmallNet, NatureNet, ElfAtariNet])
def test_bfloat16_gradients_point_the_way_of_float32(model):
    s = scenes((4, 44, 44), 2, count=8)
    wide, narrow = (build(model, (4, 44, 44), precision=one) for one in ("float32", "bfloat16"))
    outputs = narrow(s)
    assert outputs[0].dtype == torch.float32 and not torch.equal(outputs[1], wide(s)[1])
    pair = torch.cat(gradient(narrow, outputs)), torch.cat(gradient(wide, wide(s)))
    assert cosine_similarity(*pair, dim=0) > 0.99


def test_sizes_are_those_of_the_published_networks():
    trunk = [part for name, part in build(NatureNet).named_parameters() if "heads" not in name]
    assert sum(part.numel() for part in trunk) == 1_684_128  # Stable-Baselines3's NatureCNN.
    assert build(ElfAtariNet, (4, 105, 80, 3)).trunk[-2].weight.shape == (512, 1920)


def test_the_small_network_takes_colour_and_odd_sides_and_refuses_vectors():
    model, s = build(SmallNet, (3, 105, 81, 3)), scenes((3, 105, 81, 3), 5, count=40)
    model.after_update(s)
    torch.testing.assert_close(model(s)[1][33:], model(s[33:])[1], atol=1e-4, rtol=1e-4)
    with pytest.raises(PlayoutError, match="needs bytes of shape"):
        build(SmallNet, (7,))


def test_the_cnn_sees_a_full_byte_alike_whatever_the_spaces_upper_limit_is():
    def values(high):
        torch.manual_seed(0)
        params = Params(Observation((2, 9, 9), "u1", 0, high), Discrete(6), 1, 1)
        lit = torch.randint(2, (5, 2, 9, 9), dtype=torch.uint8)
        return CNN(params, CNN.Options())(lit * min(high, 255))[1]

    for high in (1, 10, np.inf):
        torch.testing.assert_close(values(high), values(255))


def test_the_cnn_scales_each_image_of_a_dict_or_tuple_by_its_own_limit():
    def model(first, second):
        torch.manual_seed(0)
        boxes = [spaces.Box(0, high, (2, 9, 9), np.uint8) for high in (first, second)]
        space = spaces.Dict(map=boxes[0], more=spaces.Tuple([spaces.Box(0, 999), boxes[1]]))
        return CNN(Params(observation_of(space), Discrete(6), 1, 1), CNN.Options())

    def values(model, first, second):
        return model({"map": lit * first, "more": (torch.ones(5, 1), lit * second)})[1]

    lit, usual = torch.randint(2, (5, 2, 9, 9), dtype=torch.uint8), model(255, 255)
    torch.testing.assert_close(values(model(1, 10), 1, 10), values(usual, 255, 255))
    weights = usual.state_dict()
    for stored in (weights, {key: weights[key] for key in weights if not key.endswith("scale")}):
        (loaded := model(1, 10)).load_state_dict(stored)  # As they were trained: over 255.
        torch.testing.assert_close(values(loaded, 1, 10), values(usual, 1, 10))
