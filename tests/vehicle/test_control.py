"""The flight controller, flying the simulated vehicle."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from icarus_mj.config import load_config
from icarus_mj.physics.config import FleetConfig
from icarus_mj.vehicle.algebra import plain
from icarus_mj.vehicle.autopilot import autopilot, fresh_memory
from icarus_mj.vehicle.config import ActionConfig
from icarus_mj.vehicle.load import airframe_names, load_airframe
from icarus_mj.vehicle.mixer import angular_accel, mix
from icarus_mj.vehicle.trials import hold_position, launch, record
from icarus_mj.vehicle.tuning import tune
from randomization.streams import episode_keys

IDEAL = ("dynamics.strength=0", "sensors.strength=0")


def config(*settings):
    return load_config(FleetConfig, overrides=settings)


def angles(quat):
    """Roll, pitch and yaw."""
    return Rotation.from_quat(quat, scalar_first=True).as_euler("xyz")


def tuned(name="kingfisher"):
    record = tune(load_airframe(name), 0.01, ActionConfig(action="rates"))
    return SimpleNamespace(**{key: record[key][0] for key in record.dtype.names})


@pytest.mark.parametrize("name", airframe_names())
def test_every_airframe_holds_position_in_wind(name):
    assert hold_position(config(f"airframe={name}"), 2.0 if name == "crazyflie" else 5.0, 64, 10.0).max() < 0.3


@pytest.mark.parametrize("name", airframe_names())
def test_wild_commands_upset_no_airframe(name):
    fleet, random = launch(config(f"airframe={name}"), 100, 2.0), np.random.default_rng(0)
    for _ in range(15):
        quat = record(fleet, random.uniform(-1, 1, (100, 4)) * fleet.action_high, 8, ["quat"])["quat"]
        assert np.degrees(np.arccos(1 - 2 * (quat[..., 1:3] ** 2).sum(axis=2))).max() < 70
    record(fleet, 0.0, 120, [])
    assert np.abs(fleet.vel_w).max() < 0.5


def test_velocity_is_in_the_heading_frame_and_quick():
    fleet, ids = launch(config(), 32, 0.0), np.arange(32)
    fleet.reset(ids, episode_keys(0, "test", ids, 0), [0, 0, 9], np.pi / 2, [0, 0, 0], 0.0)
    vel_w = record(fleet, [1, 0.5, -0.5, 0], 30, ["vel_w"])["vel_w"]
    assert 0.2 <= np.argmax(vel_w[:, :, 1].mean(axis=1) > 0.632) / 20 <= 0.3
    np.testing.assert_allclose(vel_w[-1], np.tile([-0.5, 1, -0.5], (32, 1)), atol=0.12)


def test_jittery_velocity_commands_do_not_make_it_climb():
    fleet, random = launch(config(), 32, 5.0), np.random.default_rng(0)
    for _ in range(60):
        fleet.step(random.normal(size=(32, 4)) * [1, 1, 0, 0] + [2, 0, -0.5, 0])
    assert fleet.vel_w[:, 2].mean() == pytest.approx(-0.5, abs=0.12)


def test_steady_wind_is_rejected_within_a_second():
    steady = ("wind.gust.values=[0]", "wind.vertical_gust.values=[0]", "wind.cell_share.values=[0]")
    fleet = launch(config("wind.speed.values=[5]", "sensors.strength=0", *steady), 64, None)
    speed = np.linalg.norm(record(fleet, 0.0, 20, ["vel_w"])["vel_w"], axis=2)
    assert speed.max() > 0.2 and speed[-1].max() < 0.03


def test_tilt_is_limited_and_height_is_kept():
    flight = record(launch(config(*IDEAL), 1, 0.0), [10, 0, 0, 0], 60, ["quat", "pos", "vel_w"])
    assert 39 < np.degrees(angles(flight["quat"][:, 0])[:, 1].max()) < 43
    assert np.ptp(flight["pos"][:, 0, 2]) < 0.15
    assert flight["vel_w"][-1, 0, 0] == pytest.approx(10, abs=0.05)


@pytest.mark.parametrize("name", airframe_names())
def test_a_yaw_command_gives_pure_yaw(name):
    fleet = launch(config(f"airframe={name}", *IDEAL), 1, 0.0)
    record(fleet, [0, 0, 0, 1], 20, [])
    record(fleet, 0.0, 100, [])
    np.testing.assert_allclose(angles(fleet.quat[0]), [0, 0, 1], atol=0.01)
    np.testing.assert_allclose(fleet.pos[0], [0, 0, 100], atol=0.03)


def test_without_a_yaw_channel_the_heading_is_held():
    fleet = launch(config("action=velocity_no_yaw"), 16, 5.0)
    for action in [[5, 0, 0], [0, 5, 0], [-5, 0, 0], [0, -5, 0]] * 3:
        record(fleet, action, 8, [])
    record(fleet, 0.0, 40, [])
    assert np.abs(angles(fleet.quat)[:, 2]).max() < 0.05


def test_attitude_and_rates_are_tracked():
    fleet = launch(config("action=attitude"), 16, 5.0)
    record(fleet, [0.3, -0.2, 1, 10], 20, [])
    np.testing.assert_allclose(angles(fleet.quat), np.tile([0.3, -0.2, 1], (16, 1)), atol=0.06)
    fleet = launch(config("action=rates"), 16, 5.0)
    record(fleet, [3, -2, 1, 10], 12, [])
    np.testing.assert_allclose(fleet.rate_b, np.tile([3, -2, 1], (16, 1)), atol=0.1)


def test_the_controller_does_not_know_the_true_mass():
    fleet = launch(config("action=rates", "dynamics.mass.values=[0.5,2]", "sensors.strength=0"), 32, 0.0)
    record(fleet, [0, 0, 0, 15], 10, [])
    np.testing.assert_allclose(fleet.thrust.sum(axis=1), 15 * 0.752, rtol=0.12)


def test_the_mixer_is_exact_within_range_and_keeps_tilt_beyond_it():
    gains, random = tuned(), np.random.default_rng(0)
    thrust = plain(mix)(gains, 15.0, (50.0, -30.0, 5.0))
    np.testing.assert_allclose([gains.lift @ thrust, *plain(angular_accel)(gains, thrust)], [15, 50, -30, 5])

    wanted = random.normal(size=(3, 2000)) * [[400], [400], [100]]
    thrust = np.array(plain(mix)(gains, random.uniform(-10, 60, 2000), wanted))
    kept = np.array(plain(angular_accel)(gains, thrust)) / wanted
    assert thrust.min() > -1e-9 and thrust.max() < 8.5 + 1e-9
    assert kept.min() > -1e-6 and kept.max() < 1 + 1e-6
    np.testing.assert_allclose(kept[0], kept[1])
    cut = kept[0] < 1 - 1e-6  # only where the rotors span their whole range
    assert 0.1 < cut.mean() < 0.9
    np.testing.assert_allclose(np.ptp(thrust[:, cut], axis=0), 8.5)


@pytest.mark.parametrize("loop", range(4))
def test_the_controller_runs_on_whole_arrays(loop):
    """A branch on a value would raise here, as it would under a tracing compiler."""
    gains, random = tuned("x500"), np.random.default_rng(0)
    quat = Rotation.random(5, random).as_quat().T
    command, vel_w, rate_b = random.uniform(size=(4, 5)), *random.normal(size=(2, 3, 5))

    def throttle(pick):
        state = quat[:, pick], vel_w[:, pick], rate_b[:, pick]
        return plain(autopilot)(gains, loop, plain(fresh_memory)(gains, *state), command[:, pick], *state)[0]

    np.testing.assert_allclose(throttle(slice(None)), np.transpose([throttle(i) for i in range(5)]), atol=1e-9)
