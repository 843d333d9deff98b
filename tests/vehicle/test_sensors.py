import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from icarus_mj.physics.config import FleetConfig
from icarus_mj.vehicle.config import SensorConfig
from icarus_mj.vehicle.trials import launch, record
from randomization.config import Draw
from randomization.dynamics import DynamicsConfig

SIZE = 0.02
POS, TILT, YAW, VEL, GYRO, ACCEL = [0, 1, 2], [3, 4], [5], [6, 7, 8], [9, 10, 11], [12, 13, 14]


def errors(name):
    """(11, N, 15) over a second, with only that one source of error. The vehicles hover open-loop."""
    silent = {key: Draw([0.0]) for key in vars(SensorConfig()) if key != "strength"}
    sensors = SensorConfig(**silent | {"bias_time": Draw([2.0]), name: Draw([SIZE])})
    cfg = FleetConfig(action="rotors", control_hz=10, sensors=sensors, dynamics=DynamicsConfig(strength=0))
    fleet = launch(cfg, 1000, 0.0)
    flight = record(fleet, fleet.hover_action, 10, ["estimate", "imu", "pos", "vel_w"])
    estimate, imu = flight["estimate"], flight["imu"]
    np.testing.assert_array_equal(imu[..., 3:], estimate[..., 10:])
    attitude = Rotation.from_quat(estimate[..., 3:7].reshape(-1, 4), scalar_first=True).as_rotvec()
    parts = (estimate[..., :3] - flight["pos"], attitude.reshape(11, -1, 3), estimate[..., 7:10] - flight["vel_w"])
    return np.concatenate([*parts, imu[..., 3:], imu[..., :3] - [0, 0, 9.81]], axis=2)


@pytest.mark.parametrize(
    ("name", "columns", "at_start", "correlation"),
    [
        ("pos_noise", POS, SIZE, 0),
        ("attitude_noise", TILT + YAW, SIZE, 0),
        ("vel_noise", VEL, SIZE, 0),
        ("gyro_noise", GYRO, SIZE, 0),
        ("accel_noise", ACCEL, SIZE, 0),
        ("pos_drift", POS, 0, 0.5**0.5),
        ("yaw_drift", YAW, 0, 0.5**0.5),
        ("tilt_bias", TILT, SIZE, np.exp(-0.25)),
        ("vel_bias", VEL, SIZE, np.exp(-0.25)),
        ("gyro_bias", GYRO, SIZE, np.exp(-0.25)),
        ("accel_bias", ACCEL, SIZE, np.exp(-0.25)),
    ],
)
def test_each_error_has_its_size_and_memory(name, columns, at_start, correlation):
    found = errors(name)
    assert np.abs(np.delete(found, columns, axis=2)).max() < SIZE / 3  # the battery drains a little
    found = found[..., columns].reshape(11, -1)
    assert found[0].std() == pytest.approx(at_start, rel=0.07)
    assert found[10].std() == pytest.approx(SIZE, rel=0.07)
    assert np.corrcoef(found[5], found[10])[0, 1] == pytest.approx(correlation, abs=0.06)
