import functools

import numpy as np
import pytest
import torch

from icarus_mj import EnvConfig, load_map, storage
from icarus_mj.config import load_config
from icarus_mj.deploy.export import export
from icarus_mj.episodes import Trial
from icarus_mj.policy.config import PolicyConfig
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
    """A dense network with a stack of frames and a GRU, on body rates, which is told only of its IMU."""
    settings = ["action=rates", "control_hz=50", "physics_hz=200", "camera.width=32", "camera.height=16"]
    settings += ["camera.fovy=40", "camera.tilt_deg=20"]
    cfg = load_config(EnvConfig, overrides=[*settings, "task.observations=[accelerometer,gyro,last_action]"])
    torch.manual_seed(0)
    network = PolicyConfig("dense", channels=4, blocks=0, summary=8, layers=[16], memory=8, frames=2)
    network.pooling, network.auxiliary = "attention", ["depth"]
    actor = build_actor(network, cfg, torch.tensor(action_range(cfg, load_airframe(cfg.airframe))), 10)
    actor.normalizer.update(3 * torch.randn(50, 10) + 1)
    actor.output.weight.data *= 10
    path = tmp_path_factory.mktemp("untrained") / "untrained.pt"
    storage.save(policy_content(actor, cfg), path)
    return path


class Pipe:
    """A channel within one process. `mangle` may drop, hold back or reorder what has been sent to it."""

    local = True

    def __init__(self):
        self.queue, self.other, self.mangle = [], self, list

    def send(self, data):
        self.other.queue.append(bytes(data))

    def receive(self):
        arrived, self.queue = self.queue, []
        return self.mangle(arrived)

    def close(self):
        pass


@pytest.fixture
def pipes():
    def make():
        one, other = Pipe(), Pipe()
        one.other, other.other = other, one
        return one, other

    return make


@pytest.fixture
def field(write_map):
    """Open ground, with the start 5 m up and facing +y, which is west."""
    start, limit = 'pos="0 0 5" euler="0 0 90"', '<custom><numeric name="time_limit" data="60"/></custom>'
    path = write_map('<geom type="plane" size="60 60 1"/>', limit, start=start, goal='pos="0 30 5" size="0.5"')
    return [Trial(load_map(path), np.uint64(1), 0.0)]
