"""A quadrotor's nominal parameters, and the check that it can fly."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from omegaconf import MISSING
from scipy.spatial.transform import Rotation

from icarus_mj.vehicle.algebra import GRAVITY

# Below this, nothing is left over for steering once the weight is carried.
MIN_THRUST_TO_WEIGHT = 1.1
# Rotor drag over mass: 0.4 for the Kingfisher, and 0.40 to 0.46 for the Crazyflie.
USUAL_DRAG_PER_S = 0.4


def _need_length(config: object, length: int, *names: str) -> None:
    for name in names:
        if (found := len(getattr(config, name))) != length:
            raise ValueError(f"{name} must hold {length} items, not {found}")


@dataclass
class Rotor:
    pos_m: list[float] = field(default=MISSING, metadata={"min": -10, "max": 10})  # from the centre of mass
    # Its reaction on the body, about the axis: positive for a propeller that turns clockwise from above.
    torque_per_thrust_m: float = field(default=MISSING, metadata={"min": -1, "max": 1})
    axis: list[float] = field(default_factory=lambda: [0.0, 0.0, 1.0])

    def check(self) -> None:
        _need_length(self, 3, "pos_m", "axis")
        if self.axis[2] <= 0:
            raise ValueError(f"axis must point upwards, not {self.axis}")

    @property
    def direction(self) -> NDArray[np.float64]:
        return np.array(self.axis) / np.linalg.norm(self.axis)


@dataclass
class Airframe:
    """The body frame has its origin at the centre of mass, x forward, y left and z up."""

    name: str = ""  # that of its file
    mass_kg: float = field(default=MISSING, metadata={"min": 1e-3, "max": 1e3})
    inertia_kg_m2: list[float] = field(default=MISSING, metadata={"min": 1e-8})  # about the principal axes
    inertia_quat: list[float] = field(default_factory=lambda: [1.0, 0.0, 0.0, 0.0])  # turns those axes
    rotors: list[Rotor] = MISSING
    propeller_radius_m: float = field(default=MISSING, metadata={"above": 0})
    max_thrust_n: float = field(default=MISSING, metadata={"above": 0, "max": 1e4})  # of one rotor
    # Thrust over its maximum is (1 − c) u + c u² at throttle u, as with PX4's THR_MDL_FAC.
    thrust_curve: float = field(default=1.0, metadata={"min": 0, "max": 1})
    motor_lag_s: float = field(default=0.03, metadata={"min": 0, "max": 0.5})  # of rotor speed, rising
    slowing_lag_ratio: float = field(default=1.0, metadata={"min": 0.1, "max": 10})  # falling over rising
    max_rate_rad_s: list[float] = field(default_factory=lambda: [6.0, 6.0, 3.0], metadata={"above": 0})
    rotor_drag_n_s_m: list[float] = field(default_factory=list, metadata={"min": 0})  # at hover
    drag_area_m2: list[float] = field(default_factory=lambda: [0.0] * 3, metadata={"min": 0})  # Cd × area
    # Identified on a Crazyflie (gym-pybullet-drones, cf2x.urdf); assumed for other airframes.
    ground_effect: float = field(default=11.37, metadata={"min": 0, "max": 100})
    # Estimates. Sag is the share of voltage lost for each hover's worth of power beyond hover.
    battery_sag: float = field(default=0.01, metadata={"min": 0, "max": 0.2})
    endurance_s: float = field(default=480.0, metadata={"min": 1})  # of hover, on a full battery

    def __post_init__(self) -> None:
        # Left at zero, drag would silently make the vehicle blind to wind.
        self.rotor_drag_n_s_m = self.rotor_drag_n_s_m or [USUAL_DRAG_PER_S * self.mass_kg] * 3

    @property
    def radius(self) -> float:
        """Of the collision sphere, which encloses the propellers."""
        reach = max(np.linalg.norm(rotor.pos_m) for rotor in self.rotors)
        return round(float(reach) + self.propeller_radius_m, 6)

    @property
    def weight_n(self) -> float:
        return self.mass_kg * GRAVITY

    @property
    def inertia_b(self) -> NDArray[np.float64]:
        """(3, 3), kg m²."""
        axes = Rotation.from_quat(self.inertia_quat, scalar_first=True).as_matrix()
        return axes @ np.diag(self.inertia_kg_m2) @ axes.T

    @property
    def allocation(self) -> NDArray[np.float64]:
        """(4, 4): from rotor thrusts to the force along z and the torques about x, y and z."""
        columns = [
            (r.direction[2], *(np.cross(r.pos_m, r.direction) + r.torque_per_thrust_m * r.direction))
            for r in self.rotors
        ]
        return np.array(columns).T

    @property
    def hover_thrust_n(self) -> NDArray[np.float64]:
        """(4,): carries the weight with no torque."""
        return np.linalg.inv(self.allocation)[:, 0] * self.weight_n

    @property
    def max_accel_m_s2(self) -> float:
        """The most that the rotors give with no torque, gravity aside."""
        return GRAVITY * self.max_thrust_n / float(self.hover_thrust_n.max())

    def check(self) -> None:
        _need_length(self, 4, "rotors", "inertia_quat")
        _need_length(self, 3, "inertia_kg_m2", "max_rate_rad_s", "rotor_drag_n_s_m", "drag_area_m2")
        if not any(self.inertia_quat):
            raise ValueError("inertia_quat must not be all zero")
        if 2 * max(self.inertia_kg_m2) > sum(self.inertia_kg_m2):
            raise ValueError("inertia_kg_m2 fits no real body: one moment exceeds the sum of the other two")
        if max(self.inertia_kg_m2) > 4 * self.mass_kg * self.radius**2:
            raise ValueError("inertia_kg_m2 is too large for this mass and size: is it in g·m²?")
        self._check_control()

    def _check_control(self) -> None:
        rows = self.allocation / (np.linalg.norm(self.allocation, axis=1, keepdims=True) + 1e-12)
        for count, motion in enumerate(("roll", "pitch", "yaw"), start=2):
            if np.linalg.matrix_rank(rows[:count], tol=0.02) < count:
                signs = ", ".join("+" if rotor.torque_per_thrust_m > 0 else "-" for rotor in self.rotors)
                hint = (
                    f"neighbours must spin opposite ways, and the yaw signs are ({signs})"
                    if motion == "yaw"
                    else "they must not lie on one line"
                )
                raise ValueError(f"rotors cannot control {motion} on its own: {hint}")
        hover = self.hover_thrust_n
        if hover.min() <= 1e-3 * self.weight_n:
            raise ValueError(
                f"rotors cannot hover: rotor {hover.argmin()} would have to give {hover.min():.3g} N; "
                "check their positions around the centre of mass, and their yaw signs"
            )
        if hover.max() * MIN_THRUST_TO_WEIGHT > self.max_thrust_n:
            raise ValueError(
                f"max_thrust_n of {self.max_thrust_n:g} N is too little to hover and steer: rotor "
                f"{hover.argmax()} needs {hover.max():.3g} N to hover, and {MIN_THRUST_TO_WEIGHT} times that"
            )
