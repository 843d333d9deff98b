"""A flight as a video: the chase view beside what the policy sees."""

import dataclasses
import itertools
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from imageio_ffmpeg import write_frames
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import minimum_filter1d, uniform_filter1d
from scipy.spatial.transform import Rotation

from icarus_mj.env import EnvConfig
from icarus_mj.episodes import Trial
from icarus_mj.errors import InputError
from icarus_mj.flights import Flight, Pilot, fly
from icarus_mj.physics.clearance import swept_distance
from icarus_mj.rendering.camera import CameraConfig
from icarus_mj.rendering.renderer import Renderer
from icarus_mj.scene.mjcf_in import read_geoms
from icarus_mj.scene.scene import Scene
from icarus_mj.scene.worlds import Worlds
from icarus_mj.storage import atomic
from icarus_mj.vehicle.load import load_airframe
from icarus_mj.vehicle.mjcf import vehicle_spec
from randomization.imaging import ImagingConfig

VIEWS = ("chase", "policy")
HEIGHT = 368  # video codecs want multiples of 16
CHASE = CameraConfig(width=640, height=HEIGHT, fovy=65.0)
BEHIND, ABOVE = 5.5, 1.4  # the chase camera's place, in vehicle radii
HOLD_S = 1.0  # the last frame stays up, to show the outcome
GIF_FILTER = "split[a][b];[a]palettegen[p];[b][p]paletteuse=dither=none"
ENCODERS: dict[str, dict[str, Any]] = {
    ".mp4": {"codec": "libx264", "quality": 6},
    ".gif": {"codec": "gif", "pix_fmt_out": "pal8", "quality": None, "output_params": ["-vf", GIF_FILTER]},
}


def film(pilot: Pilot, cfg: EnvConfig, trial: Trial, split: str, path: Path, views: tuple[str, ...] = VIEWS) -> Flight:
    """Flies the trial and writes it to an `.mp4` or `.gif`, in simulated time."""
    if path.suffix.lower() not in ENCODERS:
        raise InputError(f"{path}: a video's name must end in {' or '.join(ENCODERS)}")
    path.parent.mkdir(parents=True, exist_ok=True)
    (flight,) = fly(pilot, cfg, [trial], split, record=("pose", "image"))
    poses = flight.track["pose"].astype(np.float64)
    panels = {"chase": _chase(cfg, trial, split, poses), "policy": _enlarged(flight.track["image"])}
    speeds = np.linalg.norm(np.gradient(poses[:, 1:4], poses[:, 0], axis=0), axis=1)

    def frames() -> Iterator[NDArray[np.uint8]]:
        for step, images in enumerate(zip(*(panels[view] for view in dict.fromkeys(views)), strict=True)):
            caption = f"{poses[step, 0]:.1f} s   {speeds[step]:.1f} m/s   wind {trial.wind_m_s:g} m/s"
            if step < len(poses) - 1:
                yield _captioned(np.hstack(images), caption)
        yield from [_captioned(np.hstack(images), f"{caption}   {flight.outcome.name}")] * round(
            HOLD_S * cfg.control_hz
        )

    _encode(frames(), cfg.control_hz, path)
    return flight


def _encode(frames: Iterator[NDArray[np.uint8]], fps: int, path: Path) -> None:
    first, options = next(frames), ENCODERS[path.suffix.lower()]
    with (
        atomic(path.absolute()) as draft,
        closing(write_frames(str(draft), first.shape[1::-1], fps=fps, **options)) as pipe,
    ):
        for frame in itertools.chain([None, first], frames):  # None starts the encoder
            pipe.send(frame)


def _chase(cfg: EnvConfig, trial: Trial, split: str, poses: NDArray[np.float64]) -> Iterator[NDArray[np.uint8]]:
    airframe, world = load_airframe(cfg.airframe), np.array([0])
    vehicle = _vehicle(trial.scene, vehicle_spec(airframe, cfg.physics_hz).compile())
    scene = dataclasses.replace(trial.scene, materials=vehicle.materials)
    renderer = Renderer(Worlds.of([scene]), cfg.quality, cfg.looks, ImagingConfig(strength=0.0), split)
    renderer.dress(world, np.array([trial.key]))
    finer = 2 if cfg.quality == "fast" else 1  # for smooth edges, which a photo has already
    camera = dataclasses.replace(CHASE, width=finer * CHASE.width, height=finer * CHASE.height)
    for pose, eye in zip(poses, _chase_positions(trial.scene, poses[:, 1:4], airframe.radius), strict=True):
        attitude = Rotation.from_quat(pose[4:], scalar_first=True).as_matrix()
        geoms = vehicle.geoms.copy()
        geoms["pos"], geoms["rot"] = pose[1:4] + geoms["pos"] @ attitude.T, attitude @ geoms["rot"]
        x, y, z = pose[1:4] - eye + [0.0, 0.0, airframe.radius]
        aim = Rotation.from_euler("ZY", [np.arctan2(y, x), -np.arctan2(z, np.hypot(x, y))])
        renderer.worlds.put_shapes(0, scene.shapes.joined(dataclasses.replace(vehicle, geoms=geoms).shapes))
        renderer.worlds.time_s[0] = pose[0]
        motion = np.concatenate([eye, aim.as_quat(scalar_first=True), np.zeros(6)])
        frames = renderer.draw(camera, world, motion[None], segmentation=False)
        yield np.asarray(Image.fromarray(frames.rgb[0]).reduce(finer))


def _vehicle(scene: Scene, model: mujoco.MjModel) -> Scene:
    """The vehicle alone, in its body frame, with the scene's materials before its own."""
    data = mujoco.MjData(model)
    data.qpos[:3] = 0.0
    mujoco.mj_kinematics(model, data)
    geoms, materials, meshes = read_geoms(model, data)
    geoms["material"][geoms["material"] >= 0] += len(scene.materials)
    return dataclasses.replace(scene, geoms=geoms, materials=scene.materials + materials, meshes=meshes)


def _chase_positions(scene: Scene, path: NDArray[np.float64], radius: float) -> NDArray[np.float64]:
    """The camera follows the path that was flown, which is known to be free, and rises where there is room."""
    behind = BEHIND * radius
    lead_in = path[0] - behind * np.array([np.cos(scene.start_yaw), np.sin(scene.start_yaw), 0.0])
    trail = np.vstack([lead_in, path])
    length = np.concatenate([[0.0], np.linalg.norm(np.diff(trail, axis=0), axis=1).cumsum()])
    eyes = np.column_stack([np.interp(length[1:] - behind, length, axis) for axis in trail.T])
    raised = eyes + np.array([0.0, 0.0, ABOVE * radius])
    free = swept_distance(Worlds.of([scene]), np.zeros(len(eyes), np.int64), raised[:, None]) > radius / 4
    share = uniform_filter1d(minimum_filter1d(free.astype(np.float64), 9), 9)
    return eyes + share[:, None] * (raised - eyes)


def _enlarged(images: NDArray[np.generic]) -> Iterator[NDArray[np.uint8]]:
    width = 16 * max(round(HEIGHT * images.shape[2] / images.shape[1] / 16), 1)
    for image in images:
        yield np.asarray(Image.fromarray(image).resize((width, HEIGHT), Image.Resampling.NEAREST))


def _captioned(frame: NDArray[np.uint8], text: str) -> NDArray[np.uint8]:
    image = Image.fromarray(frame)
    ImageDraw.Draw(image).text((10, 8), text, "white", ImageFont.load_default(18), stroke_width=2, stroke_fill="black")
    return np.asarray(image)
