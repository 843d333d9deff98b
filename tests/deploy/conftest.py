import functools

import pytest
import torch

from icarus_mj import EnvConfig, storage
from icarus_mj.config import load_config
from icarus_mj.deploy.export import export
from icarus_mj.policy.actor import PolicyConfig
from icarus_mj.policy.file import build_actor, policy_content
from icarus_mj.vehicle.actions import action_range
from icarus_mj.vehicle.load import load_airframe


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """Exports a policy once, since that takes seconds."""

    @functools.cache
    def make(policy):
        path = tmp_path_factory.mktemp("onnx") / "policy.onnx"
        export(policy, path)
        return path

    return make


@pytest.fixture(scope="session")
def untrained(tmp_path_factory):
    """A dense network with a camera and a GRU, on body rates, which is told only of its IMU."""
    settings = ["action=rates", "control_hz=50", "physics_hz=200", "camera.width=32", "camera.height=16"]
    cfg = load_config(EnvConfig, overrides=[*settings, "task.observations=[accelerometer,gyro,last_action]"])
    torch.manual_seed(0)
    network = PolicyConfig("dense", channels=4, blocks=0, summary=8, layers=[16], memory=8)
    actor = build_actor(network, cfg, torch.tensor(action_range(cfg, load_airframe(cfg.airframe))), 10)
    actor.normalizer.update(3 * torch.randn(50, 10) + 1)
    actor.output.weight.data *= 10
    path = tmp_path_factory.mktemp("untrained") / "untrained.pt"
    storage.save(policy_content(actor, cfg), path)
    return path
