import numpy as np
import pytest

from icarus_mj.config import load_config
from icarus_mj.errors import InputError
from icarus_mj.physics.config import GROUPS, FleetConfig
from icarus_mj.physics.fleet import Fleet
from icarus_mj.vehicle.trials import launch, record
from randomization.streams import episode_keys

KEYS = [f"{name}.{key}" for name, group in GROUPS.items() for key in vars(group()) if key != "strength"]
# The flight controller does not use these, so they reach the vehicle's motion only through a policy.
SEEN_IN = {
    "sensors.pos_noise": "estimate",
    "sensors.pos_drift": "estimate",
    "sensors.accel_noise": "imu",
    "sensors.accel_bias": "imu",
    "sensors.camera_latency": "camera_pos",
}


def config(*settings):
    return load_config(FleetConfig, overrides=settings)


def fly(cfg, reading):
    fleet, ids = Fleet(cfg, 8), np.arange(8)
    doorways = np.tile([1, 0, 1, 1, 0, 0, 0.6], (8, 1, 1))
    fleet.reset(ids, episode_keys(0, "test", ids, 0), [0, 0, 0.5], 0.0, [0, 0, 0], draughts=doorways)
    return record(fleet, [4, 1, 0.5, 1], 30, [reading])[reading], fleet.draws


@pytest.mark.parametrize("key", KEYS)
def test_every_setting_is_recorded_and_changes_the_flight(key):
    cfg, reading = FleetConfig(), SEEN_IN.get(key, "pos")
    usual, usual_draws = fly(cfg, reading)
    group, name = key.split(".")
    draw = getattr(getattr(cfg, group), name)
    draw.values = [0.7 * value for value in draw.values]
    changed, draws = fly(cfg, reading)
    assert np.abs(changed - usual).max() > 1e-6
    np.testing.assert_allclose(draws.pop(key), 0.7 * usual_draws.pop(key))
    np.testing.assert_equal(draws, usual_draws)


def test_default_mass_is_within_fifteen_percent():
    ratio = launch(config(), 2000, None).mass_ratio
    np.testing.assert_allclose([ratio.min(), ratio.max()], [0.85, 1.15], atol=2e-3)


def test_a_mass_drawn_in_flight_reaches_mujoco():
    settings = ("dynamics.mass.when=interval", "dynamics.mass.every_s=0.5", "action=rates")
    fleet = launch(config(*settings, "sensors.strength=0"), 50, 0.0)
    record(fleet, fleet.hover_action, 10, [])
    mass, lift = fleet.mass_ratio, fleet.imu[:, 2]
    record(fleet, fleet.hover_action, 1, [])
    assert np.abs(fleet.mass_ratio - mass).max() > 0.15
    np.testing.assert_allclose(fleet.imu[:, 2] * fleet.mass_ratio, lift * mass, rtol=0.02)


def test_a_start_up_draw_belongs_to_the_world():
    fleet = launch(config("dynamics.mass.when=startup"), 3, None)
    before = fleet.draws
    fleet.reset([0, 1, 2], episode_keys(0, "test", [0, 1, 2], 1), [0, 0, 1], 0.0, [0, 0, 0])
    np.testing.assert_array_equal(fleet.draws["dynamics.mass"], before["dynamics.mass"])
    assert len(set(before["dynamics.mass"])) == 3
    assert (fleet.draws["dynamics.inertia"] != before["dynamics.inertia"]).all()


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("dynamics.mass.values=[-1,1]", "dynamics.mass must stay within"),
        ("dynamics.action_latency.values=[20]", r"dynamics.action_latency must stay within \[0, 0.25\]"),
        ("wind.speed.relative=true", "wind.speed is nominally 0"),
        ("sensors.strength=-1", "sensors.strength must be at least 0"),
    ],
)
def test_impossible_draws_are_named(setting, message):
    with pytest.raises(InputError, match=message):
        Fleet(config(setting), 1)
