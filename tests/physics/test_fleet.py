"""The fleet's bookkeeping: repeatability, resets, latency, divergence and bad input."""

import copy

import mujoco
import numba
import numpy as np
import pytest

from icarus_mj.config import load_config
from icarus_mj.errors import InputError
from icarus_mj.physics.config import FleetConfig
from icarus_mj.physics.fleet import Fleet
from icarus_mj.vehicle.config import MODES
from icarus_mj.vehicle.trials import launch, record
from randomization.streams import episode_keys

READINGS = ("pos", "quat", "vel_w", "rate_b", "thrust", "estimate", "imu", "wind_w", "camera_pos", "camera_quat")
IDEAL = ("dynamics.strength=0", "sensors.strength=0")


def config(*settings):
    return load_config(FleetConfig, overrides=settings)


def start(fleet, ids, episodes):
    doorway = np.tile([0.5, 0, 1, 1, 0, 0, 0.6], (len(ids), 1, 1))
    fleet.reset(ids, episode_keys(0, "test", episodes, 0), [0, 0, 1], 0.3, [1, 0, 0], draughts=doorway)


def fly(fleet, steps=25):
    return record(fleet, fleet.hover_action + 0.05 * fleet.action_high, steps, READINGS)


@pytest.mark.parametrize("action", MODES)
def test_an_episode_ignores_its_slot_its_batch_and_the_episode_before(action):
    alone, crowd = Fleet(config(f"action={action}"), 1), Fleet(config(f"action={action}"), 70)
    start(alone, [0], [42])
    start(crowd, range(70), range(70))
    fly(crowd, 13)
    start(crowd, [55, 2], [42, 43])
    expected, found = fly(alone), fly(crowd)
    for name in READINGS:
        np.testing.assert_array_equal(found[name][:, 55], expected[name][:, 0], name)
        assert (found[name][-1, 2] != expected[name][-1, 0]).any(), name


def test_the_number_of_threads_changes_nothing():
    threads = numba.get_num_threads()
    expected = fly(launch(config(), 65, None))
    numba.set_num_threads(1)
    try:
        np.testing.assert_equal(fly(launch(config(), 65, None)), expected)
    finally:
        numba.set_num_threads(threads)


def test_a_reset_leaves_other_worlds_alone():
    quiet, busy = launch(config(), 3, None), launch(config(), 3, None)
    fly(quiet, 5), fly(busy, 5)
    start(busy, [1], [9])
    start(busy, [], [])
    np.testing.assert_array_equal(fly(busy)["estimate"][:, ::2], fly(quiet)["estimate"][:, ::2])


def test_saved_state_and_copies_fly_on_bit_for_bit(tmp_path):
    cfg = config("dynamics.mass.when=interval", "dynamics.inertia.when=startup")
    fleet = launch(cfg, 4, None)
    fly(fleet, 7)
    np.savez(tmp_path / "fleet.npz", **fleet.state_dict())
    resumed, copied = Fleet(cfg, 4), copy.deepcopy(fleet)
    resumed.load_state_dict(np.load(tmp_path / "fleet.npz"))
    flights = []
    for each in (fleet, resumed, copied):
        before = fly(each)
        start(each, [2], [11])
        flights.append((before, fly(each)))
    np.testing.assert_equal(flights[1], flights[0])
    np.testing.assert_equal(flights[2], flights[0])
    with pytest.raises(InputError, match="does not fit"):
        Fleet(cfg, 5).load_state_dict(fleet.state_dict())


def test_readings_show_the_reset_and_are_copies():
    fleet = launch(config(*IDEAL), 2, 0.0)
    fly(fleet)
    fleet.reset([1], episode_keys(1, "test", [0], 0), [[1, 2, 3]], [np.pi / 2], [[4, 5, 6]])
    state = [1, 2, 3, 0.5**0.5, 0, 0, 0.5**0.5, 4, 5, 6, 0, 0, 0]
    np.testing.assert_allclose(np.hstack([fleet.pos, fleet.quat, fleet.vel_w, fleet.rate_b])[1], state)
    np.testing.assert_allclose(fleet.estimate[1], state)
    np.testing.assert_allclose(np.hstack([fleet.camera_pos, fleet.camera_quat])[1], state[:7])
    np.testing.assert_allclose(fleet.path[1], np.tile([1, 2, 3], (6, 1)))
    fleet.pos[:] = 0
    assert fleet.pos[1, 0] == 1


def test_the_path_holds_every_physics_step():
    settings = (*IDEAL, "action=rates")
    coarse, fine = launch(config(*settings), 1, 0.0), launch(config(*settings, "control_hz=100"), 1, 0.0)
    coarse.step([[1, 2, 0, 20]])
    np.testing.assert_allclose(coarse.path[0], record(fine, [1, 2, 0, 20], 5, ["pos"])["pos"][:, 0], rtol=1e-13)


@pytest.mark.parametrize("ticks", [3, 7, 25])
def test_action_latency_delays_the_flight_by_that_time(ticks):
    def climb(latency_s):
        fleet = launch(config(*IDEAL[1:], *_only("action_latency", latency_s), "control_hz=25"), 1, 0.0, height_m=1e4)
        heights = []
        for step in range(20):
            fleet.step([[0, 0, 1.0 if step < 3 else -1.0, 0]])
            heights.extend(fleet.path[0, 1:, 2])
        return np.array(heights) - 1e4

    np.testing.assert_allclose(climb(ticks / 100)[ticks:], climb(0)[:-ticks], atol=1e-4)


def _only(name, value):
    """Nominal dynamics but for one quantity."""
    ones = ["mass", "inertia", "motor_strength", "motor_lag", "rotor_drag", "drag_area", "battery_charge"]
    zeros = ["centre_of_mass", "battery_drain", "battery_sag", "ground_effect", "push"]
    values = dict.fromkeys(ones, 1) | dict.fromkeys(zeros, 0) | {name: value}
    return [f"dynamics.{key}.values=[{each}]" for key, each in values.items()]


@pytest.mark.parametrize("latency_s", [0.0, 0.024, 0.25])
def test_the_camera_is_where_the_body_was(latency_s):
    fleet = launch(config("control_hz=100", f"sensors.camera_latency.values=[{latency_s}]"), 1, 5.0)
    flight = record(fleet, [3, 1, 1, 2], 60, ["pos", "quat", "camera_pos", "camera_quat"])
    times = np.arange(61) / 100
    for name in ("pos", "quat"):
        then = [np.interp(times - latency_s, times, column) for column in flight[name][:, 0].T]
        np.testing.assert_allclose(flight[f"camera_{name}"][:, 0], np.transpose(then), atol=1e-3)


def test_actions_are_clipped():
    wild, limit = launch(config(), 1, 0.0), launch(config(), 1, 0.0)
    found = record(wild, [1e9, -np.inf, 50, 50], 10, ["pos"])
    np.testing.assert_equal(found, record(limit, limit.action_high * [1, -1, 1, 1], 10, ["pos"]))


def test_divergence_is_flagged_finite_silent_and_cleared(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    fleet = launch(config("action=rotors"), 4, 0.0)
    fleet.reset([3], episode_keys(0, "test", [3], 0), [np.nan, 0, 0], 0.0, [0, 0, 0])
    actions = [fleet.hover_action, [np.nan] * 4, [1, 0, 1, 0], fleet.hover_action]  # the third spins up
    flight = record(fleet, actions, 60, READINGS)
    assert fleet.diverged.tolist() == [False, True, True, True]
    assert all(np.isfinite(values).all() for values in (*flight.values(), fleet.path))
    np.testing.assert_array_equal(flight["pos"][-1, 1:], flight["pos"][-2, 1:])
    assert not list(tmp_path.iterdir()) and capfd.readouterr() == ("", "")
    start(fleet, [1, 2, 3], [1, 2, 3])
    fly(fleet, 2)
    assert not fleet.diverged.any()


def test_misuse_is_refused():
    fleet, keys = Fleet(config(), 2), episode_keys(0, "test", [0], 0)
    at_rest = [0, 0, 1], 0.0, [0, 0, 0]
    with pytest.raises(RuntimeError, match="not been reset"):
        fleet.step(np.zeros((2, 4)))
    with pytest.raises(InputError, match=r"action must be \(2, 4\)"):
        fleet.step(np.zeros((2, 3)))
    with pytest.raises(IndexError):
        fleet.reset([2], keys, *at_rest)
    with pytest.raises(InputError, match="keys"):
        fleet.reset([0, 1], keys, *at_rest)
    with pytest.raises(InputError, match="wind speed"):
        fleet.reset([0], keys, *at_rest, wind_speed=[-1])
    with pytest.raises(InputError, match="draughts"):
        fleet.reset([0], keys, *at_rest, draughts=np.zeros((1, 5, 7)))
    with pytest.raises(InputError, match="multiple of control_hz"):
        config("control_hz=30")


def test_stepping_leaves_users_their_profiler():
    fleet = launch(config(), 1, 0.0)
    data = mujoco.MjData(fleet.model)
    record(fleet, 0.0, 1, [])
    mujoco.mj_step(fleet.model, data)
    assert data.timer[mujoco.mjtTimer.mjTIMER_STEP].duration > 0
