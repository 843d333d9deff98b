"""An episode that was flown for filming, readable at any time between its steps."""

import dataclasses
import tempfile
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation, Slerp
from torch import Tensor

from icarus_mj.env import Observation
from icarus_mj.env_config import EnvConfig
from icarus_mj.episodes import Trial
from icarus_mj.film.canvas import Picture
from icarus_mj.film.crash import first_touch
from icarus_mj.flights import Controller, Flight, Pilot, Privileged, fly
from icarus_mj.policy.actor import Actor
from icarus_mj.tasks.endings import Outcome
from icarus_mj.vehicle.load import load_airframe

Array = NDArray[np.float64]


class Reel:
    """The images that a pilot was given. They wait on disk, so that a long flight takes no more memory."""

    def __init__(self, cfg: EnvConfig, worlds: int) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._worlds, self._shape = worlds, (cfg.camera.height, cfg.camera.width, cfg.image_channels)
        weakref.finalize(self, self._file.close)

    def tapping(self, pilot: Pilot) -> Pilot:
        def tapped(controller: Controller) -> Controller:
            def act(obs: Observation) -> Tensor:
                if "image" in obs:
                    self._file.write(obs["image"].cpu().numpy().tobytes())
                return controller(obs)

            return act

        return Privileged(lambda env: tapped(pilot.board(env))) if isinstance(pilot, Privileged) else tapped(pilot)

    def image(self, step: int, world: int) -> Picture:
        given = self.given(step, world)
        return given.repeat(3 // given.shape[2], 2)  # depth is grey

    def given(self, step: int, world: int) -> Picture:
        size = int(np.prod(self._shape))
        self._file.seek((step * self._worlds + world) * size)
        return np.frombuffer(self._file.read(size), np.uint8).reshape(self._shape)


@dataclasses.dataclass(eq=False)
class Take:
    """Times past the end give the end. `name` and `caption` are its title's two lines."""

    cfg: EnvConfig
    trial: Trial
    split: str
    blind: bool
    flight: Flight
    reel: Reel
    name: str = ""
    caption: str = ""
    actor: Actor | None = None

    def __post_init__(self) -> None:
        track, scene, end_s = self.flight.track, self.trial.scene, self.flight.time_s
        self.airframe = load_airframe(self.cfg.airframe)
        self.times, self.path, self.wind = track["pose"][:, 0], track["pose"][:, 1:4], track["wind"]
        self._attitudes = Slerp(self.times, Rotation.from_quat(track["pose"][:, 4:], scalar_first=True))
        # MuJoCo's Euler step moves a body by its velocity at the step's end.
        self._velocities = np.diff(track["path"], axis=0, prepend=track["path"][:1]) * self.cfg.physics_hz
        self.top_speed = max(float(np.linalg.norm(self._velocities, axis=1).max()), 0.1)
        self.top_wind = float(np.linalg.norm(self.wind, axis=1).max())
        self.goal = None if scene.goal is None else scene.goal + self.path[0] - scene.start  # it shifts with the start
        touched = self.flight.outcome == Outcome.collision
        self.touch = first_touch(scene, self.position, self.times[-2], end_s, self.airframe.radius) if touched else None

    @property
    def cause(self) -> str:
        """What a failure's outcome leaves unsaid."""
        scene, end_s = self.trial.scene, self.flight.time_s
        if touch := self.touch:
            before_s = touch.time_s - 1 / self.cfg.physics_hz
            return f"{touch.what} {touch.side(self.yaw(touch.time_s))}, at {self.speed(before_s):.1f} m/s"
        if self.flight.outcome == Outcome.success:
            return f"least clearance {self.flight.min_clearance_m:.2f} m" * bool(self.flight.min_clearance_m < np.inf)
        if self.goal is None:
            passed = min(self.gates_passed(end_s), len(scene.gates) - 1)
            return f"{np.linalg.norm(scene.gates['pos'][passed] - self.path[-1]):.1f} m from gate {passed + 1}"
        left = self.goal - self.path[-1]
        return f"{np.linalg.norm(left) if scene.goal_normal is None else left @ scene.goal_normal:.1f} m from the goal"

    def between(self, rows: Array, time_s: ArrayLike) -> Array:
        """Interpolates rows that are evenly spaced from the flight's start to its end."""
        at = np.clip(np.asarray(time_s) / self.flight.time_s, 0.0, 1.0) * (len(rows) - 1)
        before = np.minimum(at.astype(int), len(rows) - 2)
        return rows[before] + (at - before)[..., None] * (rows[before + 1] - rows[before])

    def position(self, time_s: ArrayLike) -> Array:
        return self.between(self.flight.track["path"], time_s)

    def speed(self, time_s: ArrayLike) -> Any:
        return np.linalg.norm(self.between(self._velocities, time_s), axis=-1)

    def attitude(self, time_s: float) -> Rotation:
        return self._attitudes(np.clip(time_s, 0.0, self.times[-1]))

    def yaw(self, time_s: float) -> float:
        x, y, _ = self.attitude(time_s).as_matrix()[:, 0]
        return float(np.arctan2(y, x))

    def motion(self, time_s: float) -> Array:
        """As a row of `Fleet.estimate`, but true."""
        before, after = (self.attitude(self.times[self.step(time_s) + k]) for k in range(2))
        rate_b, quat = (
            (before.inv() * after).as_rotvec() / self.times[1],
            self.attitude(time_s).as_quat(scalar_first=True),
        )
        return np.concatenate([self.position(time_s), quat, self.between(self._velocities, time_s), rate_b])

    def step(self, time_s: float) -> int:
        """The last one at which the pilot acted."""
        return min(int(time_s * self.cfg.control_hz + 1e-6), len(self.times) - 2)

    def image(self, time_s: float) -> Picture:
        return self.reel.image(self.step(time_s), self.flight.trial)

    def times_until(self, time_s: float) -> Array:
        return np.append(self.times[: self.step(time_s) + 1], time_s)

    def gates_passed(self, time_s: float) -> int:
        return int((self.flight.counted_passes[:, 0] <= time_s + 1e-9).sum())


def shoot(
    pilot: Pilot, cfg: EnvConfig, trials: Sequence[Trial], split: str, blind: bool = False, name: str = ""
) -> list[Take]:
    """Flies the trials side by side, as the suite would fly them. A pilot's `actor` may show where it looks."""
    reel, together = Reel(cfg, len(trials)), dataclasses.replace(cfg, num_envs=len(trials))
    flights = fly(reel.tapping(pilot), together, trials, split, blind, ("pose", "path", "wind", "state"))
    actor = getattr(pilot, "actor", None)
    return [
        Take(cfg, trials[flight.trial], split, blind, flight, reel, name, trials[flight.trial].scene.name, actor)
        for flight in sorted(flights, key=lambda flight: flight.trial)
    ]
