import pytest
import torch
from torch import nn
from torch.distributions import Normal, kl_divergence

import icarus_mj
from icarus_mj import EnvConfig, InputError, load_config, load_policy, storage
from icarus_mj.policy import encoders
from icarus_mj.policy.config import PolicyConfig
from icarus_mj.policy.file import build_actor, policy_content
from icarus_mj.policy.gaussian import Gaussian
from icarus_mj.policy.heads import Choice
from icarus_mj.policy.pooling import POOLINGS, Attention, Keypoints
from icarus_mj.policy.resnet import ResNet

LIMITS = torch.tensor([[-6.0, -2, 0, 0], [6, 2, 40, 1], [0, 0, 10, 0.5]])
ENV = load_config(EnvConfig, {"camera": {"width": 16, "height": 8}})


def dense(cfg=ENV, **settings):
    torch.manual_seed(0)
    return build_actor(PolicyConfig("dense", layers=[8], **settings), cfg, LIMITS, 5)


def images(*shape):
    return torch.randint(256, (*shape, 8, 16, 3), dtype=torch.uint8)


@pytest.mark.parametrize("shape", [(3,), (900, 3)])
def test_the_gaussian_agrees_with_torch_distributions(shape):
    torch.manual_seed(0)
    policy, other = Gaussian(torch.zeros(900, 1), torch.randn(900, 1, 3), torch.randn(shape)), torch.randn(900, 1, 3)
    normal, choice = Normal(policy.means[:, 0], policy.log_std.exp()), policy.sample(torch.Generator().manual_seed(0))
    torch.testing.assert_close(policy.log_prob(choice), normal.log_prob(choice.values).sum(1))
    torch.testing.assert_close(policy.entropy(), normal.entropy().sum(1))
    apart = kl_divergence(Normal(other[:, 0], normal.scale), normal).sum(1)
    torch.testing.assert_close(policy.divergence(policy.log_weights, other), apart, rtol=1e-4, atol=1e-4)
    assert ((choice.values - normal.mean) / normal.scale).std() == pytest.approx(1, abs=0.05)


def test_outputs_become_actions_in_the_chosen_units():
    def action(**settings):
        return dense(**settings).head.action(Choice(torch.zeros(1), torch.full((1, 4), 0.5)), None)[0].tolist()

    assert action() == [1.5, 0.5, 15, 0.625] and action(action_unit=2.0) == [1, 1, 11, 1]
    assert action(action_span=0.5, action_centre="middle") == [3, 1, 30, 0.75]
    actor = dense(tanh_output=True, state_log_std=True)
    actor.output.bias.data += 9
    policy = actor(images(2), torch.randn(2, 5)).policy
    assert 0.99 < policy.means.min() <= policy.means.max() <= 1 and not torch.equal(*policy.log_std)


@pytest.mark.parametrize("pooling", [Keypoints, Attention])
def test_a_softmax_pooling_finds_where_a_feature_is(pooling):
    pool, maps = pooling(1, 2, 4, PolicyConfig(keypoints=1)), torch.zeros(1, 1, 2, 4)
    pool.scores.weight.data[:], maps[0, 0, 0, 3] = 1.0, 50.0  # at the top right
    focus = pool.focus(maps)
    assert focus.points.tolist() == [[[0.75, -0.5]]] and pool(maps)[0, -2:].tolist() == [0.75, -0.5]
    assert pooling is Keypoints or focus.weights[0, 0, 3] == 1


def test_a_stack_holds_the_latest_frames_and_begins_with_copies_of_the_first():
    actor, frames, state = dense(frames=3), images(4, 2), torch.zeros(2, 5)
    past = torch.zeros(2, actor.past)
    for frame, expected in zip(frames, ([0, 0, 0], [0, 0, 1], [0, 1, 2], [1, 2, 3]), strict=True):
        seen, past = actor.perceive(frame, state, past)
        assert torch.equal(seen, torch.cat(list(frames[expected]), 3))


def test_a_users_module_is_saved_by_name_and_never_sees_batch_statistics(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(encoders, "ENCODERS", dict(encoders.ENCODERS))

        @icarus_mj.encoder
        def mine(channels, cfg):
            return nn.Sequential(nn.Conv2d(channels, 2, 3), nn.BatchNorm2d(2), nn.Dropout(), nn.Flatten())

        actor, seen, state = dense(encoder="mine").train(), images(3), torch.randn(3, 5)
        storage.save(policy_content(actor, ENV), tmp_path / "mine.pt")
        alone = load_policy(tmp_path / "mine.pt").actor(seen[:1], state[:1]).policy.means
        torch.testing.assert_close(alone, actor(seen, state).policy.means[:1])
        with pytest.raises(InputError, match="keypoints needs a map"):
            dense(encoder="mine", pooling="keypoints")
    with pytest.raises(InputError, match="not 'mine'; register"):
        load_policy(tmp_path / "mine.pt")


def test_resnet_weights_fit_stacks_and_depth(tmp_path):
    save_file = pytest.importorskip("safetensors.torch").save_file
    rgb, grey = ResNet(18, 3).eval(), torch.rand(1, 1, 8, 8)
    assert sum(weight.numel() for weight in rgb.parameters()) == 11_689_512 - 513_000  # the published count, less fc
    save_file(rgb.state_dict() | {"fc.bias": torch.zeros(1)}, tmp_path / "w.safetensors")
    rgb.mean[:], rgb.std[:] = rgb.mean.mean(), rgb.std.mean()
    stack = ResNet(18, 2).eval()
    stack.load(str(tmp_path / "w.safetensors"))
    torch.testing.assert_close(stack(grey.expand(1, 2, 8, 8)), rgb(grey.expand(1, 3, 8, 8)), atol=1e-4, rtol=1e-4)
    save_file({"conv1.weight": torch.zeros(64, 3, 7, 7)}, tmp_path / "other.safetensors")
    for name, message in (("other.safetensors", "is not a ResNet-18"), ("absent", "cannot read")):
        with pytest.raises(InputError, match=message):
            stack.load(str(tmp_path / name))


def test_each_pooling_has_its_own_name():
    assert all(kind.__name__.lower() == name for name, kind in POOLINGS.items())
