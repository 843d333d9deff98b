"""The settings of the vehicle's commands and sensors."""

# ruff: noqa: RUF009  (`quantity` returns a dataclass field)

from dataclasses import dataclass, field

from randomization.config import Draw, Group, quantity
from randomization.dynamics import MAX_LATENCY_S

# The outermost loop that runs.
VELOCITY, ATTITUDE, RATES, ROTORS = range(4)
# Each mode's loop and channels. Thrust is in m/s² of the nominal mass, and a rotor's throttle is 0 to 1.
MODES = {
    "velocity": (VELOCITY, ("vx", "vy", "vz", "yaw_rate")),
    "velocity_no_yaw": (VELOCITY, ("vx", "vy", "vz")),
    "attitude": (ATTITUDE, ("roll", "pitch", "yaw_rate", "thrust")),
    "rates": (RATES, ("roll_rate", "pitch_rate", "yaw_rate", "thrust")),
    "rotors": (ROTORS, ("rotor_0", "rotor_1", "rotor_2", "rotor_3")),
}


@dataclass
class ActionConfig:
    action: str = field(default="velocity", metadata={"choices": tuple(MODES)})
    max_speed_m_s: float = field(default=10.0, metadata={"above": 0, "max": 100})  # each of vx and vy
    max_climb_m_s: float = field(default=4.0, metadata={"above": 0, "max": 100})
    max_tilt_deg: float = field(default=40.0, metadata={"min": 1, "max": 80})
    # Under velocity commands. Rotors cannot pull down, so tilting hard after jittery ones would make it climb.
    max_tilt_rate_rad_s: float = field(default=3.5, metadata={"above": 0})


def _deviation(usual: float) -> Draw:
    return quantity(Draw([usual / 2, usual * 2], dist="log_uniform"), high=10, nominal=0.0)


@dataclass
class SensorConfig(Group):
    """Standard deviations, which are estimates for a small vehicle. Strength 0 makes sensors perfect."""

    # White, for each reading.
    pos_noise: Draw = _deviation(0.005)  # m
    attitude_noise: Draw = _deviation(0.002)  # rad
    vel_noise: Draw = _deviation(0.005)  # m/s
    gyro_noise: Draw = _deviation(0.005)  # rad/s
    accel_noise: Draw = _deviation(0.1)  # m/s²
    # Random walks from zero: nothing on board observes position or yaw.
    pos_drift: Draw = _deviation(0.01)  # m/√s
    yaw_drift: Draw = _deviation(0.001)  # rad/√s
    # Ornstein-Uhlenbeck processes, already at their full size when the episode starts.
    tilt_bias: Draw = _deviation(0.004)  # rad
    vel_bias: Draw = _deviation(0.015)  # m/s
    gyro_bias: Draw = _deviation(0.002)  # rad/s
    accel_bias: Draw = _deviation(0.05)  # m/s²
    bias_time: Draw = quantity(Draw([10.0]), low=1e-3, nominal=10.0)  # s
    camera_latency: Draw = quantity(Draw([0.01, 0.04]), high=MAX_LATENCY_S, nominal=0.0)  # s
