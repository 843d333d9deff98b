"""Between a sky as `Lighting.probe` holds it, and the six sRGB faces of one of MuJoCo's skyboxes."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import map_coordinates

from randomization.materials.skies import directions, radiance_at

GAMMA = 2.2
MAX_SIDE = 256  # of a face that is read; the probe is twice as high
# In the world's axes, for each face: its middle, and the ways in which its columns and its rows run.
_X, _Y, _Z = np.eye(3)
_FACES = np.array([[_X, _Y, -_Z], [-_X, -_Y, -_Z], [_Z, _X, -_Y], [-_Z, _X, _Y], [-_Y, _X, -_Z], [_Y, -_X, -_Z]])


def to_faces(probe: NDArray[np.float32]) -> NDArray[np.uint8]:
    """(6, H, H, 3) from radiance (H, 2H, 3), which is clipped at 1."""
    height = len(probe)
    down, across = 2 * (np.mgrid[:height, :height] + 0.5) / height - 1
    x, y, z = np.einsum("kij,fkc->cfij", [np.ones_like(down), across, down], _FACES)
    radiance = radiance_at(probe, np.arctan2(np.hypot(x, y), z), np.arctan2(y, x))
    return np.rint(255 * radiance.clip(0, 1) ** (1 / GAMMA)).astype(np.uint8)


def to_probe(faces: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Radiance (H, 2H, 3), up to 1."""
    side = min(max(faces.shape[1], 16), MAX_SIDE)
    faces = np.array([Image.fromarray(face).resize((side, side), Image.Resampling.BILINEAR) for face in faces])
    rays = directions(2 * side)
    face = (rays @ _FACES[:, 0].T).argmax(-1)
    out, across, down = np.einsum("ijkc,ijc->kij", _FACES[face], rays)
    places = [face, *((np.array([down, across]) / out + 1) * side / 2 - 0.5)]
    shown = [map_coordinates(faces[..., c], places, np.float32, order=1, mode="nearest") for c in range(3)]
    return (np.stack(shown, -1) / 255) ** GAMMA


def mean_radiance(probe: NDArray[np.float32]) -> NDArray[np.float64]:
    """Over all directions."""
    return np.average(probe.mean(1), 0, np.sin((np.arange(len(probe)) + 0.5) * np.pi / len(probe)))


def plain_color(probe: NDArray[np.float32]) -> NDArray[np.floating]:
    """The one sRGB colour that stands for the sky above the horizon."""
    return probe[: len(probe) // 2].mean((0, 1), np.float64).clip(0, 1) ** (1 / GAMMA)
