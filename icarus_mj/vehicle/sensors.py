"""What the vehicle knows of its own motion."""

from dataclasses import dataclass, field

from randomization.grammar import Group


def _deviation(default: float) -> float:
    return field(default=default, metadata={"min": 0, "max": 10})


@dataclass
class SensorConfig(Group):
    pos_noise_m: float = _deviation(0.005)
    attitude_noise_rad: float = _deviation(0.002)
    vel_noise_m_s: float = _deviation(0.02)
    gyro_noise_rad_s: float = _deviation(0.005)
    accel_noise_m_s2: float = _deviation(0.1)
