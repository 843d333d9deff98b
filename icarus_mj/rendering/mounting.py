"""Where a view's camera is and how it is calibrated, with its episode's errors."""

import math

import numpy as np

from icarus_mj.jit import scalar, stage
from icarus_mj.rendering.camera import as_lens, is_bent
from icarus_mj.rendering.config import CameraConfig
from icarus_mj.scalars import F32, ZERO, Array, Real, Vec, out_of, plus, put, quat_axes, vec

VIEW = np.dtype(
    [
        ("pos", "f4", (3,)),  # of the body that carries the camera
        ("quat", "f4", (4,)),
        ("vel", "f4", (3,)),  # world frame
        ("rate", "f4", (3,)),  # body frame
        ("time_s", "f4"),
        ("world", "i4"),
        ("seed", "u4"),  # of the frame's noise
    ]
)
CAMERA = np.dtype([("optics", "f4", (7,)), ("position", "f4", (3,)), ("tilt", "f4"), ("width", "i4"), ("height", "i4")])


def camera_record(camera: CameraConfig) -> Array:
    return np.array(
        [(camera.optics, camera.position, math.radians(camera.tilt_deg), camera.width, camera.height)], CAMERA
    )


@stage
def mount(tile: Array, view: Array, camera: Array, draw: Array) -> None:
    """Fills in the tile's fields of the view. `draw` holds the quantities of `ImagingConfig`."""
    body, angles = quat_axes(view.quat), vec(draw.mount_angle)
    put(tile.eye, plus(vec(view.pos), out_of(body, plus(vec(camera.position), vec(draw.mount_offset)))))
    turned = _turned(angles[0], angles[1] - camera.tilt, angles[2])
    for axis in range(3):
        put(tile.axes[:, axis], out_of(body, turned[axis]))
    for k in range(7):
        tile.optics[k] = camera.optics[k]
    tile.optics[0], tile.optics[1] = camera.optics[0] / draw.focal, camera.optics[1] / draw.focal
    tile.optics[2] += draw.center[0] * camera.width
    tile.optics[3] += draw.center[1] * camera.height
    across, down = camera.width * tile.optics[0], camera.height * tile.optics[1]
    tile.optics[4] += 4 * draw.distortion / (across * across + down * down)
    tile.bent = is_bent(as_lens(tile.optics), camera.width, camera.height)
    tile.time_s, tile.stamp = view.time_s, tile.stamp + 1


@scalar
def _turned(roll: Real, pitch: Real, yaw: Real) -> tuple[Vec, Vec, Vec]:
    cos, sin = F32(math.cos(yaw)), F32(math.sin(yaw))
    yawed = ((cos, sin, ZERO), (-sin, cos, ZERO), (ZERO, ZERO, F32(1)))
    cr, sr, cp, sp = F32(math.cos(roll)), F32(math.sin(roll)), F32(math.cos(pitch)), F32(math.sin(pitch))
    return out_of(yawed, (cp, ZERO, -sp)), out_of(yawed, (sp * sr, cr, cp * sr)), out_of(yawed, (sp * cr, -sr, cp * cr))
