"""The chase and onboard views, drawn in the looks that the episode had."""

import dataclasses

import mujoco
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import gaussian_filter1d, minimum_filter1d
from scipy.spatial.transform import Rotation

from icarus_mj.film.canvas import GREEN, WHITE, Canvas, Picture, Size
from icarus_mj.film.hud import View, level_axes
from icarus_mj.film.take import Take
from icarus_mj.physics.clearance import swept_distance
from icarus_mj.rendering.config import CameraConfig
from icarus_mj.rendering.renderer import Renderer
from icarus_mj.scene.mjcf_in import read_geoms
from icarus_mj.scene.scene import Scene
from icarus_mj.scene.worlds import Worlds
from icarus_mj.vehicle.airframe import Airframe
from icarus_mj.vehicle.mjcf import BODY, VISUAL_GROUP, vehicle_spec
from randomization.config import Draw
from randomization.imaging import ImagingConfig

Array = NDArray[np.float64]
FOVY, LEAST_FOVX = 62.0, 75.0  # degrees, of the chase camera
BEHIND, ABOVE = 6.5, 2.0  # its place, in vehicle radii
SHARES = np.linspace(1.0, 0.0, 9)  # of those, which it tries in turn where there is no room
EASE_S, ADAPT_S, TRAIL_S, NEAR_M = 0.12, 0.3, 4.0, 0.1
ONLY = np.array([0])


class Lens:
    """A camera in the episode's world."""

    def __init__(self, take: Take, scene: Scene, imaging: ImagingConfig) -> None:
        cfg = take.cfg
        self.renderer = Renderer(Worlds.of([scene]), cfg.quality, cfg.looks, imaging, take.split, cfg.seed)
        self.renderer.dress(ONLY, np.array([take.trial.key]))
        self.finer = 2 if take.cfg.quality == "fast" else 1  # for smooth edges, which a photo has already
        self._meters, self._last_s, self._level = take.cfg.quality == "photo" and imaging.auto_exposure, -np.inf, 0.5

    def shoot(self, camera: CameraConfig, motion: Array, time_s: float) -> tuple[Picture, NDArray[np.float32]]:
        """The picture and its depth."""
        fine, n = camera.finer(self.finer), self.finer
        self.renderer.worlds.time_s[0] = time_s
        frames = self.renderer.draw(fine, ONLY, motion[None], round(1000 * time_s), segmentation=False)
        image = Image.fromarray(frames.rgb[0]).reduce(n)
        return np.asarray(self._steadied(image, time_s) if self._meters else image), frames.depth[0, ::n, ::n]

    def _steadied(self, image: Image.Image, time_s: float) -> Image.Image:
        """The renderer meters each frame on its own, which flickers. Here the mid tones follow it slowly."""
        level = np.clip(np.asarray(image.reduce(8)).mean() / 255, 0.05, 0.95)
        self._level = level + (self._level - level) * np.exp(-abs(time_s - self._last_s) / ADAPT_S)
        self._last_s = time_s
        curve = 255 * np.linspace(0, 1, 256) ** (np.log(self._level) / np.log(level))
        return image.point(3 * np.rint(curve).astype(int).tolist())


class Onboard(View):
    """The vehicle's own lens and sensor with more pixels, and wider where the panel is."""

    label = "Onboard"

    def __init__(self, take: Take, size: Size) -> None:
        super().__init__(take, size)
        own, (width, height) = take.cfg.camera, size
        scale, (x, y, cx, cy) = min(width / own.width, height / own.height), own.optics[:4].tolist()
        self._field = scale * np.array([own.width, own.height])
        left, top = (np.array(size) - self._field) / 2
        intrinsics = [scale / x, scale / y, left + scale * (cx + 0.5) - 0.5, top + scale * (cy + 0.5) - 0.5]
        self._camera = dataclasses.replace(own, width=width, height=height, intrinsics=intrinsics)
        self._lens = Lens(take, take.trial.scene, take.cfg.imaging)

    def draw(self, time_s: float) -> Canvas:
        canvas, size = Canvas(self._lens.shoot(self._camera, self.take.motion(time_s), time_s)[0]), np.array(self.size)
        if self.take.cfg.images and (size - self._field).max() > 8:  # brackets show how much the policy sees
            for corner in ([-1, -1], [-1, 1], [1, -1], [1, 1]):
                bracket = self._field / 2 - self.unit * (1 + 14 * np.array([[1, 0], [0, 0], [0, 1]]))
                canvas.line(size / 2 + corner * bracket, WHITE, 2 * self.unit)
        return canvas


class Chase(View):
    """From behind, with the path flown, the goal or next gate, and the crash site drawn in."""

    label = "Chase"

    def __init__(self, take: Take, size: Size) -> None:
        super().__init__(take, size)
        scene, (width, height) = take.trial.scene, size
        self._vehicle = _vehicle(scene, take.airframe)
        self._scene = dataclasses.replace(scene, materials=self._vehicle.materials)
        self._lens, self._booms = Lens(take, self._scene, _flawless()), booms(take)
        self._focal = min(height / np.tan(np.radians(FOVY / 2)), width / np.tan(np.radians(LEAST_FOVX / 2))) / 2
        self._camera = CameraConfig(width, height, intrinsics=[*[self._focal] * 2, width / 2 - 0.5, height / 2 - 0.5])

    def axes(self, time_s: float) -> Array:
        x, y, _ = -self.take.between(self._booms, time_s)
        return level_axes(np.arctan2(y, x))

    def draw(self, time_s: float) -> Canvas:
        take, geoms = self.take, self._vehicle.geoms.copy()
        pos, attitude, boom = (
            take.position(time_s),
            take.attitude(time_s).as_matrix(),
            take.between(self._booms, time_s),
        )
        geoms["pos"], geoms["rot"] = pos + geoms["pos"] @ attitude.T, attitude @ geoms["rot"]
        placed = dataclasses.replace(self._vehicle, geoms=geoms)
        self._lens.renderer.worlds.put_shapes(0, self._scene.shapes.joined(placed.shapes))
        x, y, z = np.array([0.0, 0.0, 0.6 * take.airframe.radius]) - boom
        eye, aim = pos + boom, Rotation.from_euler("ZY", [np.arctan2(y, x), -np.arctan2(z, np.hypot(x, y))])
        motion = np.concatenate([eye, aim.as_quat(scalar_first=True), np.zeros(6)])
        picture, depth = self._lens.shoot(self._camera, motion, time_s)
        canvas = Canvas(picture)

        def pixels(points: Array, hidden_by: NDArray[np.float32] | None = depth) -> Array:
            """NaN for what is behind the camera, or behind something."""
            local = (points - eye) @ aim.as_matrix()
            at = np.array(self.size) / 2 - self._focal * local[:, 1:] / local[:, :1].clip(NEAR_M)
            column, row = at.clip(0, np.array(self.size) - 1).astype(int).T
            farthest = np.inf if hidden_by is None else hidden_by[row, column] + 0.02
            return np.where(((local[:, 0] > NEAR_M) & (local[:, 0] < farthest))[:, None], at, np.nan)

        canvas.line(pixels(_target(take, time_s, eye)), f"{GREEN}e0", 2.5 * self.unit)
        past = (time_s - TRAIL_S * np.linspace(1, 0, 240) ** 3).clip(0)  # densest where it is nearest
        canvas.trail(pixels(take.position(past)), take.speed(past) / take.top_speed, 2.5 * self.unit)
        if take.touch and time_s >= take.flight.time_s:
            canvas.cross(pixels(take.touch.point[None], None)[0], 11 * self.unit)
        return canvas


def booms(take: Take) -> Array:
    """(K, 3) from the vehicle to the chase camera, at each step. It is towed, and comes nearer to keep it in sight."""
    path, radius, yaw = take.path, take.airframe.radius, take.trial.scene.start_yaw
    level, rise = np.zeros_like(path), np.array([0.0, 0.0, ABOVE * radius])
    boom = -BEHIND * radius * np.array([np.cos(yaw), np.sin(yaw), 0.0])
    for k, move in enumerate(np.diff(path, axis=0, prepend=path[:1])):
        boom = (boom - move) * [1.0, 1.0, 0.0] + [0.0, 0.0, np.clip(boom[2] - move[2], -2 * radius, 2 * radius)]
        boom[2] *= np.exp(-np.hypot(*move[:2]) / (BEHIND * radius))
        boom[:2] *= BEHIND * radius / max(np.hypot(*boom[:2]), 1e-9)
        level[k] = boom
    worlds, ease = Worlds.of([take.trial.scene] * len(path)), EASE_S * take.cfg.control_hz
    # A crash's last pose may lie inside what it hit, from where nothing is in sight.
    worlds.time_s[:] = np.minimum(take.times, take.touch.time_s if take.touch else np.inf)
    path = take.position(worlds.time_s)

    def share(fixed: Array, free: Array) -> Array:
        """The most of `free` that can be added with the vehicle in sight, eased in good time."""
        sights = (np.stack([path, path + fixed + each * free], 1) for each in SHARES[:-1])
        clear = [swept_distance(worlds, np.arange(len(path)), sight) > radius / 8 for sight in sights]
        most = SHARES[np.vstack([clear, np.ones(len(path), bool)]).argmax(0)]
        return gaussian_filter1d(minimum_filter1d(most, 2 * round(2 * ease) + 1), ease, truncate=2.0)[:, None]

    level = gaussian_filter1d(level, ease, axis=0, mode="nearest")
    length = share(np.zeros(3), level).clip(0.3)
    return length * (level + share(length * level, length * rise) * rise)


def _target(take: Take, time_s: float, eye: Array) -> Array:
    """The outline of the next gate's opening, or of the goal."""
    scene, angles = take.trial.scene, np.linspace(0, 2 * np.pi, 97)
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    if (passed := take.gates_passed(time_s)) < len(scene.gates):
        gate = scene.gates[passed]
        outline = ring if gate["round"] else ring / np.abs(ring).max(1, keepdims=True)
        return gate["pos"] + 0.88 * outline * gate["half"] @ gate["axes"][1:]
    if take.goal is None or scene.goal_normal is not None or np.linalg.norm(take.goal - eye) < 5 * scene.goal_radius:
        return np.zeros((0, 3))
    return take.goal + scene.goal_radius * ring @ np.linalg.svd((take.goal - eye)[None])[2][1:]


def _flawless() -> ImagingConfig:
    """Grain would only cost a video bits."""
    errors = ("center", "distortion", "mount_angle", "mount_offset", "exposure", "white_balance", "noise")
    plain = ImagingConfig(focal=Draw([1.0]), vignette=Draw([0.25]))
    for name in errors:
        setattr(plain, name, Draw([0.0]))
    return plain


def _vehicle(scene: Scene, airframe: Airframe) -> Scene:
    """The vehicle alone, in its body frame, with the scene's materials before its own."""
    spec, unit = vehicle_spec(airframe), airframe.radius
    # Motors and a battery, without which it is a mere line when seen edge on.
    add, look = spec.body(BODY).add_geom, {"rgba": (0.07, 0.07, 0.08, 1.0), "group": VISUAL_GROUP}
    add(
        type=mujoco.mjtGeom.mjGEOM_BOX,
        pos=[-0.03 * unit, 0, 0.14 * unit],
        size=unit * np.array([0.22, 0.1, 0.07]),
        **look,
    )
    for rotor in airframe.rotors:
        ends = rotor.pos_m + unit * np.outer([-0.1, 0.11], rotor.direction)
        add(type=mujoco.mjtGeom.mjGEOM_CYLINDER, fromto=ends.ravel(), size=[0.07 * unit, 0, 0], **look)
    model = spec.compile()
    data = mujoco.MjData(model)
    data.qpos[:3] = 0.0
    mujoco.mj_kinematics(model, data)
    geoms, materials, meshes = read_geoms(model, data)
    geoms["material"][geoms["material"] >= 0] += len(scene.materials)
    return dataclasses.replace(scene, geoms=geoms, materials=scene.materials + materials, meshes=meshes)
