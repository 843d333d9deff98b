"""MJX against MuJoCo's batches: on the CPU, along the CUDA path without a GPU, and on one."""

import copy
import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from icarus_mj import devices
from icarus_mj.config import load_config
from icarus_mj.errors import InputError
from icarus_mj.launch import STAND_IN
from icarus_mj.physics.config import FleetConfig
from icarus_mj.physics.fleet import Fleet
from icarus_mj.vehicle.config import MODES
from icarus_mj.vehicle.load import airframe_names
from randomization.streams import episode_keys

jax = pytest.importorskip("jax")
WORLDS = 8
READINGS = ("path", "motion", "thrust", "estimate", "imu", "wind_w", "mass_ratio", "camera_motion", "camera_latency")
CHANGING = ("dynamics.mass.when=interval", "dynamics.inertia.when=interval", "wind.speed.when=interval")
CLOSE = 1e-6  # a thousandth of the millimetre that is promised


def started(physics, *settings, device="cpu"):
    cfg = load_config(FleetConfig, overrides=[f"physics={physics}", *CHANGING, *settings])
    fleet = Fleet(cfg, WORLDS, torch.device(device))
    restart(fleet, np.arange(WORLDS), 0)
    return fleet


def restart(fleet, ids, episode):
    doorway = np.tile([0.5, 0, 0.3, 1, 0, 0, 0.6], (len(ids), 1, 1))
    fleet.reset(ids, episode_keys(0, "test", ids, episode), [0, 0, 0.3], 0.3, [1, 0, 0], draughts=doorway)


def fly(fleet, seconds=2.0):
    rng, rows = np.random.default_rng(0), []
    for _ in range(round(20 * seconds)):
        spread = 0.1 * (fleet.action_high - fleet.action_low)
        fleet.step(rng.normal(fleet.hover_action, spread, (WORLDS, len(spread))))
        rows.append(
            torch.cat([torch.as_tensor(getattr(fleet, name)).cpu().reshape(WORLDS, -1) for name in READINGS], 1)
        )
    return torch.stack(rows).numpy()


def check_whole_life(device):
    """Flight, a reset, divergence, and a checkpoint each way."""
    ours, batch = started("mjx", device=device), started("batch")
    np.testing.assert_allclose(fly(ours), fly(batch), atol=CLOSE)
    for fleet in (ours, batch):
        restart(fleet, np.array([5, 2]), 1)
        fleet.step(np.where(np.arange(WORLDS)[:, None] == 3, np.nan, np.ones(4)))
    assert ours.diverged.tolist() == batch.diverged.tolist() == [world == 3 for world in range(WORLDS)]
    np.testing.assert_allclose(np.column_stack([*ours.draws.values()]), np.column_stack([*batch.draws.values()]))
    to_ours, to_batch = started("mjx", device=device), started("batch")
    to_ours.load_state_dict(batch.state_dict())
    to_batch.load_state_dict(ours.state_dict())
    expected = fly(batch, 0.5)
    for fleet in (copy.deepcopy(ours), ours, to_ours, to_batch):
        np.testing.assert_allclose(fly(fleet, 0.5), expected, atol=CLOSE, equal_nan=False)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("airframe", airframe_names())
def test_the_back_ends_fly_the_same_commands_alike(airframe, device):
    for action in MODES:
        settings = f"airframe={airframe}", f"action={action}"
        ours = started("mjx", *settings, device=devices.resolve(device))
        flown, expected = fly(ours), fly(started("batch", *settings))
        np.testing.assert_allclose(flown[..., :3], expected[..., :3], atol=1e-3, err_msg=action)
        if airframe != "split_s_ideal":  # without motor lag, saturated rotors amplify rounding
            np.testing.assert_allclose(flown, expected, atol=CLOSE, err_msg=action)
        assert ours.motion[:, :3].std(0).min() > 0.05 and ours.diverged.sum() < 3  # open-loop rotors may spin up


def test_resets_divergence_and_checkpoints_agree_and_jax_keeps_its_precision():
    check_whole_life("cpu")
    assert jax.numpy.zeros(1).dtype == np.float32


def test_the_kernel_compiles_to_ptx():
    pytest.importorskip("numba_cuda")
    from icarus_mj.physics.mjx import between

    check_whole_life(STAND_IN)
    (binary,) = between.binaries.values()
    assert ".target sm_90" in binary.ptx and binary.cubin


def test_the_kernel_runs_in_the_simulator():
    pytest.importorskip("numba_cuda")
    subprocess.run([sys.executable, __file__], env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}, check=True)


@pytest.mark.gpu
def test_the_fleet_lives_on_a_gpu_beside_torch():
    device = devices.resolve("cuda")
    check_whole_life(device)
    with torch.cuda.stream(torch.cuda.Stream()):
        check_whole_life(device)
    assert started("auto", device=device).pos.device == device
    held = jax.dlpack.from_dlpack(torch.zeros(1, device=device)).device.memory_stats()
    assert held["pool_bytes"] < 1 << 30


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(devices.EXTRAS, "mjx", (("icarus-no-such-package",),))
    with pytest.raises(InputError, match=r"physics=mjx: .* pip install '\.\[mjx\]'"):
        started("mjx")


if __name__ == "__main__":
    np.testing.assert_allclose(fly(started("mjx", device=STAND_IN), 0.1), fly(started("batch"), 0.1), atol=CLOSE)
