"""Pictures by MuJoCo's classic OpenGL renderer, without a display."""

import atexit
import importlib
import os
import subprocess
import sys
from functools import cache
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from icarus_mj.mesa import shield_triton
from icarus_mj.plain.eye import Eye
from icarus_mj.scene.mjcf_lights import USUAL_M
from icarus_mj.scene.mjcf_out import HIDDEN_GROUP

BACK_ENDS = ("egl", "osmesa")  # the first can use a GPU
MAX_LIGHTS = 7  # OpenGL has eight, and one is the headlight
MISSING = (
    "the mujoco renderer needs OpenGL, and {tried} gave none. On Debian or Ubuntu: "
    "apt-get install libegl1 libgl1-mesa-dri libopengl0, or apt-get install libosmesa6"
)
_TRIAL = """import mujoco
gl = mujoco.GLContext(8, 8)
gl.make_current()
mujoco.MjrContext(mujoco.MjModel.from_xml_string("<mujoco/>"), 50).free()
gl.free()"""


def back_end() -> str:
    """The first that works of those that `MUJOCO_GL` allows. Raises OSError if none does.

    Each is tried in another process: PyOpenGL keeps to the first that it meets, and MuJoCo exits if one is unfit.
    """
    chosen = os.environ.get("MUJOCO_GL", "").strip().lower() or os.environ.get("PYOPENGL_PLATFORM", "")
    names = (chosen,) if chosen or sys.platform != "linux" else BACK_ENDS
    for name in names:
        trial = subprocess.run(
            [sys.executable, "-c", _TRIAL], env=os.environ | {"MUJOCO_GL": name}, capture_output=True
        )
        if not trial.returncode:
            return name
    raise OSError(MISSING.format(tried=f"MUJOCO_GL={chosen}" if chosen else " and ".join(names) or "this system"))


@cache
def _context() -> Any:
    name = back_end()
    shield_triton()
    context = (importlib.import_module(f"mujoco.{name}") if name in BACK_ENDS else mujoco).GLContext(1, 1)
    atexit.register(context.free)  # any later, PyOpenGL prints a traceback
    return context


def _expose(model: mujoco.MjModel, data: mujoco.MjData) -> None:
    """Fits photometric lights to a renderer that clips their sum at 1, and lets the sun shine through a roof."""
    mujoco.mj_fwdKinematics(model, data)
    on, sun = model.light_active.astype(bool), model.light_type == mujoco.mjtLightType.mjLIGHT_DIRECTIONAL
    roofed = mujoco.mj_ray(model, data, data.cam_xpos[0], np.array([0.0, 0.0, 1.0]), None, True, -1, None) >= 0
    if roofed and (on & ~sun).any():
        model.light_active[:] = on = on & ~sun
    fading = np.where(sun, 1.0, model.light_attenuation @ USUAL_M ** np.arange(3))
    brightest = max(model.vis.headlight.ambient.max() + (on * model.light_diffuse.max(1) / fading).max(), 1.0)
    model.light_diffuse /= brightest
    model.vis.headlight.ambient /= brightest


class OpenGLStage:
    """A model on the graphics device. It casts no shadows: each light's would cost more than the whole picture."""

    DETAILS = False  # it reads a material's colours alone

    @staticmethod
    def require() -> None:
        _context()

    def __init__(self, spec: mujoco.MjSpec, width: int, height: int, photo: bool) -> None:
        spec.visual.quality.shadowsize, spec.visual.quality.offsamples = 0, 4 * photo
        spec.visual.global_.offwidth, spec.visual.global_.offheight = width, height
        self.model = model = spec.compile()
        self.data, self._size = mujoco.MjData(model), (height, width)
        # It would decode sRGB textures and never encode the picture, which comes out dark.
        model.tex_colorspace[:] = mujoco.mjtColorSpace.mjCOLORSPACE_LINEAR
        _context().make_current()
        self._device = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._device)
        self._scene, self._options, self._camera = (
            mujoco.MjvScene(model, model.ngeom + 1),
            mujoco.MjvOption(),
            mujoco.MjvCamera(),
        )
        for effect in ("SHADOW", "REFLECTION", "HAZE"):
            self._scene.flags[getattr(mujoco.mjtRndFlag, f"mjRND_{effect}")] = False
        self._camera.type, self._camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, 0
        model.light_active[model.light_type == mujoco.mjtLightType.mjLIGHT_IMAGE] = False
        if model.light_intensity.any():
            _expose(model, self.data)
        self._lights, self._groups = np.flatnonzero(model.light_active), model.geom_group.copy()
        self._reach = np.where(model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE, np.inf, model.geom_rbound)[:, None]

    def draw(self, eye: Eye) -> NDArray[np.uint8]:
        model, data, (height, width) = self.model, self.data, self._size
        data.cam_xpos[0], data.cam_xmat[0] = eye.pos, (eye.axes[:, [1, 2, 0]] * [-1, 1, -1]).ravel()
        # This renderer sends OpenGL every geom, in view or not.
        out_of_view = ((data.geom_xpos - eye.pos) @ eye.outwards > self._reach).any(1)
        model.geom_group[:] = np.where(out_of_view, HIDDEN_GROUP, self._groups)
        if len(self._lights) > MAX_LIGHTS:
            away = np.linalg.norm(data.light_xpos[self._lights] - eye.pos, axis=1)
            away[model.light_type[self._lights] == mujoco.mjtLightType.mjLIGHT_DIRECTIONAL] = 0.0
            model.light_active[self._lights] = away.argsort().argsort() < MAX_LIGHTS
        mujoco.mjv_updateScene(model, data, self._options, None, self._camera, mujoco.mjtCatBit.mjCAT_ALL, self._scene)
        for camera in self._scene.camera:
            for name, value in eye.frustum.items():
                setattr(camera, name, value)
        _context().make_current()
        image, window = np.empty((height, width, 3), np.uint8), mujoco.MjrRect(0, 0, width, height)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._device)
        mujoco.mjr_render(window, self._scene, self._device)
        mujoco.mjr_readPixels(image, None, window, self._device)
        return image[::-1]

    def __del__(self) -> None:
        if hasattr(self, "_device") and not sys.is_finalizing():
            _context().make_current()  # or another renderer's textures would be the ones to go
            self._device.free()
