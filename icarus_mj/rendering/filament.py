"""Pictures of an MJCF file by Filament, MuJoCo's own physically based renderer. It runs headless on Vulkan."""

import ctypes
import ctypes.util
import math
from functools import cache, lru_cache
from os import PathLike
from typing import Any

import mujoco
import numpy as np
from mujoco import mjrf
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

from icarus_mj.errors import InputError, blamed
from icarus_mj.plain.eye import Eye
from icarus_mj.scene.mjcf_custom import move_bodies
from icarus_mj.scene.mjcf_lights import EXPOSURE

HEADLIGHT_LUX = 150_000.0  # MuJoCo's default, for models without photometric lights
_DITHERING, _OCCLUSION = "filament.dithering.type", "filament.ao.enabled"
SHADOW_TEXELS = 8  # along a shadow map's side, for each pixel along the picture's; fewer lose a lamp's shadows
PIXELS_A_SHADOW = 32  # along the picture's side, for each of the nearest lamps that casts one
_LIGHTS = mujoco.mjtLightType
# The model last drawn: its resources, scene, lights and geoms. Filament has no room for hundreds of scenes, and a
# frame frees the materials of any that is not in it.
_SHOWN: list[Any] = []


class FilamentStage:
    """A model on the graphics device. Unless it is a `photo`, it has no shadows."""

    DETAILS = True  # it reads maps of normals, roughness and metal

    @staticmethod
    def require() -> None:
        if not has_vulkan():
            raise OSError("Filament needs a Vulkan driver. On Debian or Ubuntu: apt-get install mesa-vulkan-drivers")

    def __init__(self, spec: mujoco.MjSpec, width: int, height: int, photo: bool) -> None:
        spec.visual.quality.shadowsize, spec.visual.quality.numquads = SHADOW_TEXELS * max(width, height, 64), 1
        if not spec.numeric(_OCCLUSION):
            spec.add_numeric(name=_OCCLUSION, size=1, data=[0.0])  # on Mesa's Vulkan it leaks 1.4 MB a frame
        if not spec.text(_DITHERING):
            spec.add_text(name=_DITHERING, data="none")  # it would differ from one run to the next
        self.model = model = spec.compile()
        _require_flat_textures(model)
        self.data, self._resources = mujoco.MjData(model), mjrf.ModelResources(_context(), model)
        lamps = np.isin(model.light_type, [int(_LIGHTS.mjLIGHT_SPOT), int(_LIGHTS.mjLIGHT_POINT)])
        self._lamps = np.flatnonzero(lamps & model.light_castshadow.astype(bool))
        self._shadows = max(max(width, height) // PIXELS_A_SHADOW, 2)
        self._size, self._photo = (width, height), photo

    def draw(self, eye: Eye) -> NDArray[np.uint8]:
        """Of the geoms where `data` has them."""
        if not _SHOWN or _SHOWN[0] is not self._resources:
            _SHOWN.clear()
            scene = _context().create_scene(mjrf.SceneParams())
            scene.configure_from_model(self.model)
            parts = mjrf.ModelLights(scene, self._resources), mjrf.ModelRenderables(scene, self._resources)
            _SHOWN.extend([self._resources, scene, *parts])
        _, scene, lights, geoms = _SHOWN
        lights.update(self.data)
        geoms.update(self.data)
        nearest = np.linalg.norm(self.data.light_xpos[self._lamps] - eye.pos, axis=1).argsort()
        for rank, lamp in enumerate(self._lamps[nearest].tolist()):
            lights.get_light(lamp).set_cast_shadow(rank < self._shadows)

        context, request, head = _context(), mjrf.RenderRequest(), self.model.vis.headlight
        request.scene, request.target = scene, (target := _target(*self._size))
        request.viewport.width, request.viewport.height = self._size
        request.haze, request.shadows = False, self._photo  # haze is a white band along the horizon
        request.headlight = bool(head.active) and not self.model.light_intensity.any()
        request.headlight_color, request.headlight_intensity = head.diffuse, HEADLIGHT_LUX
        request.camera = mjrf.Camera(pos=eye.pos, forward=eye.axes[:, 0], up=eye.axes[:, 2], **eye.frustum)
        image, read = np.zeros((*self._size[::-1], 3), np.uint8), mjrf.ReadRequest(target=target)
        read.set_buffer(image)
        context.wait_for_frame(context.render([request], [read]))
        return image


def render_filament(
    path: str | PathLike[str],
    pos: ArrayLike,
    quat: ArrayLike,
    width: int = 640,
    height: int = 360,
    fovy: float = 90.0,
    time_s: float = 0.0,
    stops: float = 0.0,
) -> NDArray[np.uint8]:
    """Images (N, H, W, 3) from cameras placed as `icarus_mj.render` places them. Raises OSError without Vulkan.

    Filament's exposure is fixed: `stops` brightens it.
    """
    FilamentStage.require()
    spec = mujoco.MjSpec.from_file(str(path))
    exposure = spec.numeric(EXPOSURE) or spec.add_numeric(name=EXPOSURE, size=1, data=[0.0])
    exposure.data = [exposure.data[0] + stops]
    if not spec.numeric(_OCCLUSION):  # a few stills can afford it
        spec.add_numeric(name=_OCCLUSION, size=1, data=[1.0])
    with blamed(path):
        stage = FilamentStage(spec, width, height, photo=True)
    move_bodies(stage.model, stage.data, time_s)
    mujoco.mj_fwdKinematics(stage.model, stage.data)
    top, turns = math.tan(math.radians(fovy) / 2), Rotation.from_quat(quat, scalar_first=True).as_matrix()
    window = -top * width / height, top * width / height, -top, top
    return np.array([stage.draw(Eye(eye, axes, window)) for eye, axes in zip(np.asarray(pos), turns, strict=True)])


def has_vulkan() -> bool:
    """Asks the Vulkan loader for a device, because Filament ends the process if it finds none."""
    library = ctypes.util.find_library("vulkan") or ctypes.util.find_library("vulkan-1")
    if library is None:
        return False
    vulkan, instance, devices = ctypes.CDLL(library), ctypes.c_void_p(), ctypes.c_uint32()
    create_info = (ctypes.c_uint32 * 16)(1)  # a VkInstanceCreateInfo that has its type and asks for nothing
    if vulkan.vkCreateInstance(create_info, None, ctypes.byref(instance)):
        return False
    vulkan.vkEnumeratePhysicalDevices(instance, ctypes.byref(devices), None)
    vulkan.vkDestroyInstance(instance, None)
    return devices.value > 0


@cache
def _context() -> mjrf.Context:
    return mjrf.Context(mjrf.ContextConfig(graphics_api=mjrf.GraphicsApi.GRAPHICS_API_VULKAN))


@lru_cache(maxsize=8)
def _target(width: int, height: int) -> mjrf.RenderTarget:
    target = _context().create_render_target(mjrf.RenderTargetConfig(color_format=mjrf.PixelFormat.PIXEL_FORMAT_RGB8))
    target.resize(width, height)
    return target


def _require_flat_textures(model: mujoco.MjModel) -> None:
    """Filament would end the process."""
    for index in np.unique(model.geom_matid[model.geom_matid >= 0]):
        layers = model.mat_texid[index][model.mat_texid[index] >= 0]
        physical = len(layers) > 1 or max(model.mat_roughness[index], model.mat_metallic[index]) >= 0
        if physical and (model.tex_type[layers] != mujoco.mjtTexture.mjTEXTURE_2D).any():
            name = model.mat(index).name
            raise InputError(f"material {name} is PBR with a cube texture; draw a copy made by save_map")
