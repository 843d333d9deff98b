import math
import os

import pytest
import torch
from torch.distributions import Categorical, Normal

from icarus_mj import Env, EnvConfig, InputError, load_policy, storage
from icarus_mj.policy.config import PolicyConfig
from icarus_mj.policy.heads import Choice, Mixture, Steering, cell_sizes
from icarus_mj.policy.normalizer import Normalizer
from icarus_mj.rendering.config import CameraConfig
from icarus_mj.tasks.observations import UP_B


def test_the_mixture_agrees_with_torch_distributions():
    rng = torch.Generator().manual_seed(0)
    policy = Mixture(
        torch.randn(500, 7, generator=rng).log_softmax(1),
        torch.randn(500, 7, 4, generator=rng),
        torch.tensor([-1, 0, 0.5, -2]),
    )
    choice = policy.sample(rng)
    which = Categorical(logits=policy.log_weights)
    around = Normal(policy.means[torch.arange(500), choice.component], policy.log_std.exp())
    assert torch.allclose(
        policy.log_prob(choice), which.log_prob(choice.component) + around.log_prob(choice.values).sum(1), atol=1e-5
    )
    assert torch.allclose(policy.entropy(), which.entropy() + around.entropy().sum(1))
    assert torch.allclose((choice.values - around.mean).std(0), policy.log_std.exp(), rtol=0.12)


def test_a_cell_is_flown_through_whatever_the_tilt():
    head = Steering(load_policy().actor.head.limits, PolicyConfig(log_std=0.0), CameraConfig(), control_hz=1)
    state = torch.zeros(2, 18)
    state[:, UP_B] = torch.tensor([[0, 0, 1], [0, 1, 0]])  # level; rolled until the left side is on top
    values = head.values_for(*(torch.full((2, 64, *more), x) for x, *more in ((0.125, 2), (3**0.5,), (0.3,))))
    action = head.action(Choice(torch.tensor([0, 0]), values[:, 0]), state)  # the image's top left corner
    assert torch.allclose(action, torch.tensor([[1, 1, 1, 0.3], [1, -1, 1, 0.3]]), atol=1e-5)


def test_a_cells_size_is_the_distance_between_its_neighbours_rays():
    assert torch.allclose(cell_sizes(CameraConfig()), torch.tensor(2 / 8))
    wide = cell_sizes(CameraConfig(lens="fisheye", fovy=114)).view(8, 8)
    assert wide[3, 3] == pytest.approx(math.radians(114) / 8, rel=0.05) and wide[3, 0] > 1.5 * wide[3, 3]


def test_the_normalizer_has_the_moments_of_all_its_batches():
    data, normalizer = 3 * torch.randn(100, 2, generator=torch.Generator().manual_seed(0)) + 5, Normalizer(2)
    for batch in data.split([1, 60, 39]):
        normalizer.update(batch)
    assert torch.allclose(normalizer(data), (data - data.mean(0)) / data.std(0, correction=0), atol=1e-4)


def test_actions_do_not_depend_on_the_batch():
    policy = load_policy()
    env = Env(policy.env_config(["num_envs=70"]))
    steps = [env.reset(), env.step(torch.ones(70, 4)).obs]
    together = [policy(obs) for obs in steps][-1]
    for world in (0, 37, 69):
        alone = [policy({name: value[world : world + 1] for name, value in obs.items()}) for obs in steps][-1]
        assert torch.equal(alone[0], together[world])
    sparing = [policy(obs | {"idle": torch.arange(70) != 37}) for obs in steps][-1]
    assert torch.equal(sparing[37], together[37]) and not sparing[38:].any()
    with pytest.raises(InputError, match="env_config"):
        policy(Env(EnvConfig(num_envs=1)).reset())


def test_the_shipped_policy_is_small_and_says_how_it_was_made():
    path = load_policy("navigator").path
    assert path.stat().st_size < 5e6 and storage.load(path)["notes"]["commands"][0].startswith("python -m train.ppo")


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_bad_files_are_refused_and_run_no_code(tmp_path):
    whole, path = load_policy().path.read_bytes(), tmp_path / "p.pt"
    middle = len(whole) // 2
    for damaged in (b"", whole[:middle], whole[:middle] + bytes(64) + whole[middle + 64 :]):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=r"p\.pt: damaged"):
            load_policy(path)
    for content, message in (
        ({"format": 1, "x": Trap(tmp_path / "ran")}, "damaged"),
        ({"format": 99}, "upgrade"),
        ({"format": 1}, "not a whole policy"),
    ):
        torch.save(content, path)
        with pytest.raises(InputError, match=message):
            load_policy(path)
    assert not (tmp_path / "ran").exists()


def test_a_failed_write_leaves_the_old_file_whole(tmp_path):
    storage.save({"n": 1}, tmp_path / "a.pt")
    with pytest.raises(OSError), storage.atomic(tmp_path / "a.pt") as draft:
        draft.write_bytes(b"half")
        raise OSError("disk full")
    assert storage.load(tmp_path / "a.pt")["n"] == 1 and len(list(tmp_path.iterdir())) == 1
