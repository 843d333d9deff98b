"""The simulated vehicle against closed forms, and against plain MuJoCo."""

import mujoco
import numpy as np
import pytest
from mujoco.batch import Batch
from scipy.spatial.transform import Rotation

from icarus_mj.config import load_config
from icarus_mj.physics.config import FleetConfig
from icarus_mj.vehicle.load import airframe_names, load_airframe
from icarus_mj.vehicle.trials import launch, record

G, DT = 9.81, 0.01
KINGFISHER = load_airframe("kingfisher")
BARE = dict.fromkeys(("mass", "inertia", "motor_strength", "motor_lag", "battery_charge"), 1) | dict.fromkeys(
    (
        "centre_of_mass",
        "rotor_drag",
        "drag_area",
        "ground_effect",
        "battery_drain",
        "battery_sag",
        "action_latency",
        "push",
    ),
    0,
)


def bare(*settings, wind=0.0, height_m=1000.0, episodes=1, **dynamics):
    """A nominal rigid body with lagging motors, on single-rotor commands, plus the given `dynamics`."""
    draws = [f"dynamics.{name}.values={np.atleast_1d(value).tolist()}" for name, value in (BARE | dynamics).items()]
    overrides = ["action=rotors", "control_hz=100", "sensors.strength=0", *draws, *settings]
    return launch(load_config(FleetConfig, overrides=overrides), episodes, wind, height_m=height_m)


@pytest.mark.parametrize("name", airframe_names())
def test_hover_thrust_carries_the_weight(name):
    fleet = bare(f"airframe={name}")
    flight = record(fleet, fleet.hover_action, 100, ["pos", "thrust", "imu"])
    np.testing.assert_allclose(flight["thrust"], fleet.airframe.mass_kg * G / 4, rtol=1e-9)
    np.testing.assert_allclose(flight["pos"][-1, 0], [0, 0, 1000], atol=1e-8)
    np.testing.assert_allclose(flight["imu"][-1, 0], [0, 0, G, 0, 0, 0], atol=1e-8)


def test_free_fall():
    flight = record(bare(motor_lag=0), 0.0, 100, ["pos", "vel_w", "imu"])
    t = np.arange(101) * DT
    np.testing.assert_allclose(flight["vel_w"][:, 0, 2], -G * t, atol=1e-9)
    # Semi-implicit Euler is ahead of g t² / 2 by half a step.
    np.testing.assert_allclose(flight["pos"][:, 0, 2], 1000 - G * t * (t + DT) / 2, atol=1e-9)
    np.testing.assert_allclose(flight["imu"][1:], 0, atol=1e-9)


def test_terminal_speed():
    fleet = bare(drag_area=1, mass=1.1)
    record(fleet, 0.0, 1500, [])
    expected = np.sqrt(2 * 1.1 * 0.752 * G / (1.225 * KINGFISHER.drag_area_m2[2]))
    assert fleet.vel_w[0, 2] == pytest.approx(-expected, rel=1e-4)


def test_rotor_drag_brings_a_level_vehicle_to_the_speed_of_the_wind():
    steady = ("wind.speed.values=[4]", "wind.heading.values=[1]", "wind.elevation.values=[0]")
    plain = ("wind.gust.values=[0]", "wind.vertical_gust.values=[0]", "wind.cell_share.values=[0]")
    fleet = bare(*steady, *plain, wind=None, rotor_drag=1)
    record(fleet, fleet.hover_action, 200, [])
    speed = 4 * (1 - np.exp(-2.0 * KINGFISHER.rotor_drag_n_s_m[0] / 0.752))
    np.testing.assert_allclose(fleet.vel_w[0], speed * np.array([np.cos(1), np.sin(1), 0]), atol=5e-3)


def test_five_metres_a_second_push_the_default_airframe_hard_enough():
    settings = ("wind.speed.values=[5]", "wind.gust.values=[0]", "wind.vertical_gust.values=[0]")
    settings += ("wind.cell_share.values=[0]", "dynamics.push.values=[0]", "control_hz=100")
    fleet = launch(load_config(FleetConfig, overrides=settings), 500, None)
    fleet.step(np.zeros((500, 4)))
    assert np.linalg.norm(fleet.vel_w[:, :2], axis=1).min() / DT > 1.5


@pytest.mark.parametrize("physics_hz", [100, 500])
@pytest.mark.parametrize(("throttle", "lag_s"), [(1.0, 0.0125), (0.3, 0.025)])
def test_rotor_speed_answers_a_step_with_its_lag(throttle, lag_s, physics_hz):
    thrust = record(bare("airframe=x500", f"physics_hz={physics_hz}"), throttle, 20, ["thrust"])["thrust"]
    hover, target = np.sqrt(2.064 * G / 4 / 8.549), throttle
    speed = target + (hover - target) * np.exp(-np.arange(21) * DT / lag_s)
    np.testing.assert_allclose(thrust[:, 0, 0], 8.549 * speed**2, rtol=1e-8)


def test_the_motor_curve():
    fleet = bare("airframe=crazyflie", motor_lag=0, motor_strength=0.9)
    fleet.step([[0, 0.2, 0.5, 1]])
    np.testing.assert_allclose(fleet.thrust[0], 0.9 * 0.12 * np.array([0, 0.12, 0.375, 1]), atol=1e-12)


def test_mass_and_inertia_change_together_in_mujoco():
    fleet = bare(mass=[0.5, 2], motor_lag=0, episodes=6)
    fleet.step(np.tile([0, 0.5, 0, 0.5], (6, 1)))  # the two left rotors
    force = 2 * 8.5 * 0.25
    np.testing.assert_allclose(fleet.vel_w[:, 2], (force / (0.752 * fleet.mass_ratio) - G) * DT)
    np.testing.assert_allclose(fleet.rate_b[:, 0], force * 0.1 / (0.0025 * fleet.mass_ratio) * DT)
    assert np.ptp(fleet.mass_ratio) > 0.5


def test_a_centre_of_mass_forward_and_left_dips_that_corner():
    fleet = bare(centre_of_mass=0.02)
    fleet.step([fleet.hover_action])
    torque = 0.02 * 0.19 * 0.752 * G
    np.testing.assert_allclose(fleet.rate_b[0], [-torque / 0.0025 * DT, torque / 0.0021 * DT, 0], atol=1e-9)


@pytest.mark.parametrize("height_m", [0.2, 0.5])
def test_ground_effect(height_m):
    fleet = bare(ground_effect=1, height_m=height_m)
    fleet.step([fleet.hover_action])
    assert fleet.vel_w[0, 2] / DT == pytest.approx(G * 11.37 * (0.065 / (4 * height_m)) ** 2)


def test_the_battery_sags_under_load_and_drains():
    loaded = bare(battery_sag=1)
    record(loaded, 1.0, 100, [])
    thrust = loaded.thrust[0, 0]
    power = (thrust / (0.752 * G / 4)) ** 1.5
    assert thrust == pytest.approx(8.5 * (1 - 0.01 * (power - 1)) ** 2)

    draining = bare(battery_drain=2)
    record(draining, draining.hover_action, 500, [])
    volts = 1 - (1 - 3.5 / 4.2) * 2 * 5 / 480
    assert draining.thrust[0, 0] / (0.752 * G / 4) == pytest.approx(volts**2, abs=2e-4)


def test_pushes_are_in_the_world_frame_and_the_imu_in_the_body_frame():
    fleet = bare(push=1.5, motor_lag=0)
    record(fleet, [0.5, 0.1, 0.3, 0.6], 10, [])
    before = fleet.vel_w[0]
    fleet.step(np.zeros((1, 4)))
    turn = Rotation.from_quat(fleet.quat[0], scalar_first=True)
    assert turn.magnitude() > 0.5
    np.testing.assert_allclose((fleet.vel_w[0] - before) / DT, [1.5, 1.5, 1.5 - G], atol=1e-9)
    np.testing.assert_allclose(fleet.imu[0], [*turn.inv().apply([1.5] * 3), *fleet.rate_b[0]], atol=1e-9)


def test_the_fleet_flies_as_its_full_model_does_in_mujoco_batch():
    fleet = bare()
    throttles = np.random.default_rng(0).uniform(0.4, 0.55, (100, 1, 4))
    batch = Batch(fleet.model, 1, nthread=1)
    batch.qpos[:, :3], batch.act[:] = fleet.pos, fleet.thrust
    for throttle in throttles:
        fleet.step(throttle)
        # The control under which the model's own filter arrives at the fleet's thrust.
        batch.ctrl = batch.act + (fleet.thrust - batch.act) / -np.expm1(-DT / 0.033)
        batch.step()
    np.testing.assert_allclose(batch.qpos, np.hstack([fleet.pos, fleet.quat]), atol=1e-9)
    np.testing.assert_allclose(batch.qvel, np.hstack([fleet.vel_w, fleet.rate_b]), atol=1e-9)


def test_the_model_has_a_forward_camera_one_collision_sphere_and_a_marked_front():
    model = bare().model
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    np.testing.assert_allclose(
        data.cam_xmat[0].reshape(3, 3) @ [[0, 0], [0, 1], [-1, 0]], [[1, 0], [0, 0], [0, 1]], atol=1e-12
    )
    assert model.geom_size[model.geom_contype > 0].tolist() == [[0.19, 0, 0]]
    assert model.body_mass[1] == 0.752
    assert (model.geom("disc_0").rgba != model.geom("disc_1").rgba).any()
