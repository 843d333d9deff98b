import numpy as np
import pytest
from scipy import stats

from icarus_mj.config import load_config
from icarus_mj.physics.config import FleetConfig
from icarus_mj.physics.fleet import Fleet
from icarus_mj.vehicle.trials import launch, record
from randomization.streams import episode_keys

DOORWAY = [2, 1, 1, 0, 2, 0, 0.5]  # its normal is not of unit length


def config(*settings):
    return load_config(FleetConfig, overrides=settings)


def one_episode(count, *settings, wind_speed=None):
    """The same episode in `count` worlds, to sample its field at that many points."""
    fleet, keys = Fleet(config(*settings), count), episode_keys(0, "test", np.zeros(count, int), 0)
    doorways = np.tile([DOORWAY, [0.0] * 7], (count, 1, 1))
    fleet.reset(np.arange(count), keys, [0, 0, 1], 0.0, [0, 0, 0], wind_speed, doorways)
    return fleet


@pytest.mark.parametrize("control_hz", [2, 50])
def test_benchmark_wind_has_its_mean_variance_and_autocorrelation(control_hz):
    # None of the configured wind may leak into the benchmark's.
    other = ("wind.gust.values=[1]", "wind.speed.when=interval", "wind.gust_time.values=[9]", "wind.strength=2")
    fleet = launch(config(f"control_hz={control_hz}", *other), 3000, 5.0)
    heading = fleet.draws["wind.heading"]
    mean = 5 * np.column_stack([np.cos(heading), np.sin(heading), 0 * heading])
    gusts = record(fleet, 0.0, 2 * control_hz, ["wind_w"])["wind_w"] - mean
    assert stats.kstest(heading, stats.uniform(-np.pi, 2 * np.pi).cdf).pvalue > 1e-3
    for moment in gusts[0], gusts[-1]:
        np.testing.assert_allclose(moment.mean(axis=0), 0, atol=0.1)
        np.testing.assert_allclose(moment.std(axis=0), [1.5, 1.5, 0.75], rtol=0.05)
        np.testing.assert_allclose(np.corrcoef(moment.T), np.eye(3), atol=0.07)
    units = gusts / [1.5, 1.5, 0.75]
    for lag_s in 0.5, 1.0, 2.0:
        correlation = np.corrcoef(units[0].ravel(), units[round(lag_s * control_hz)].ravel())[0, 1]
        assert correlation == pytest.approx(np.exp(-lag_s), abs=0.03)


@pytest.mark.parametrize("speed", [0.0, 5.0])
def test_benchmark_wind_is_the_same_everywhere(speed):
    points = np.vstack([DOORWAY[:3], np.random.default_rng(0).uniform(-20, 20, (499, 3))])
    field = one_episode(500, wind_speed=speed).wind_at(points)
    assert (field == field[0]).all() and field.any() == (speed > 0)


def test_the_mean_wind_can_rise():
    steady = ("wind.gust.values=[0]", "wind.vertical_gust.values=[0]", "wind.cell_share.values=[0]")
    fleet = launch(config("wind.speed.values=[2]", "wind.elevation.values=[0.5]", *steady), 4, None)
    np.testing.assert_allclose(fleet.wind_w[:, 2], 2 * np.sin(0.5))
    np.testing.assert_allclose(np.linalg.norm(fleet.wind_w, axis=1), 2)


def test_cells_are_smooth_and_cover_their_share():
    fleet = one_episode(5000, "wind.speed.values=[0]", "wind.cell_speed.values=[3]", "wind.draught_speed.values=[0]")
    points = np.random.default_rng(0).uniform(-300, 300, (5000, 3))
    field = fleet.wind_at(points)
    speed = np.linalg.norm(field, axis=1)
    assert (speed > 0).mean() == pytest.approx(0.3 * np.pi / 9, abs=0.015)
    assert speed.max() == pytest.approx(3, abs=0.1)
    assert np.abs(fleet.wind_at(points + 0.01) - field).max() < 0.05


def test_a_draught_blows_through_its_doorway_and_nowhere_else():
    fleet = one_episode(5, "wind.speed.values=[0]", "wind.cell_speed.values=[0]", "wind.draught_speed.values=[2]")
    field = fleet.wind_at([[2, 1, 1], [2, 2, 1], [2, 3.1, 1], [2.8, 1, 1], [0, 0, 0]])
    np.testing.assert_allclose(np.abs(field), np.outer([2, 2 * 0.75**2, 0, 0, 0], [0, 1, 0]), atol=1e-9)


def test_the_vehicle_meets_the_wind_of_its_own_place():
    fleet = launch(config("wind.cell_share.values=[1]"), 16, None)
    record(fleet, [5, 0, 0, 0], 20, [])
    np.testing.assert_allclose(fleet.wind_at(fleet.pos), fleet.wind_w, atol=1e-12)
    assert np.abs(fleet.wind_at(fleet.pos + 1) - fleet.wind_w).max() > 0.1
