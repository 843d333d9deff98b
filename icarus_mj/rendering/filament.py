"""Pictures of an MJCF file by Filament, MuJoCo's own physically based renderer. It runs headless on Vulkan."""

import ctypes
import ctypes.util
import math
from functools import cache
from os import PathLike

import mujoco
import numpy as np
from mujoco import mjrf
from mujoco.rendering.filament.model_scene import ModelScene
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

from icarus_mj.errors import InputError
from icarus_mj.scene.mjcf_custom import move_bodies
from icarus_mj.scene.mjcf_lights import EXPOSURE

NEAR_M, FAR_M = 0.05, 500.0
HEADLIGHT_LUX = 150_000.0  # MuJoCo's default, for models without photometric lights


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
    if not has_vulkan():
        raise OSError("Filament needs a Vulkan driver. On Debian or Ubuntu: apt-get install mesa-vulkan-drivers")
    spec = mujoco.MjSpec.from_file(str(path))
    exposure = spec.numeric(EXPOSURE) or spec.add_numeric(name=EXPOSURE, size=1, data=[0.0])
    exposure.data = [exposure.data[0] + stops]
    model = spec.compile()
    for index in np.unique(model.geom_matid[model.geom_matid >= 0]):
        layers = model.mat_texid[index][model.mat_texid[index] >= 0]
        physical = len(layers) > 1 or max(model.mat_roughness[index], model.mat_metallic[index]) >= 0
        if physical and (model.tex_type[layers] != mujoco.mjtTexture.mjTEXTURE_2D).any():  # it would end the process
            name = model.mat(index).name
            raise InputError(f"{path}: material {name} is PBR with a cube texture; draw a copy made by save_map")
    data = mujoco.MjData(model)
    move_bodies(model, data, time_s)
    mujoco.mj_fwdKinematics(model, data)
    context = _context()
    world = ModelScene(context, model)
    world.update(data)
    target = context.create_render_target(mjrf.RenderTargetConfig(color_format=mjrf.PixelFormat.PIXEL_FORMAT_RGB8))
    target.resize(width, height)

    request, read = mjrf.RenderRequest(), mjrf.ReadRequest(target=target)
    request.scene, request.target, request.viewport.width, request.viewport.height = world.scene, target, width, height
    request.haze = False  # a white band along the horizon
    request.headlight = bool(model.vis.headlight.active) and not model.light_intensity.any()
    request.headlight_color, request.headlight_intensity = model.vis.headlight.diffuse, HEADLIGHT_LUX
    top, turns = NEAR_M * math.tan(math.radians(fovy) / 2), Rotation.from_quat(quat, scalar_first=True).as_matrix()
    lens = {"frustum_bottom": -top, "frustum_top": top, "frustum_near": NEAR_M, "frustum_far": FAR_M}
    images = np.zeros((len(turns), height, width, 3), np.uint8)
    for image, eye, axes in zip(images, np.asarray(pos), turns, strict=True):
        request.camera = mjrf.Camera(pos=eye, forward=axes[:, 0], up=axes[:, 2], **lens)
        read.set_buffer(image)
        context.wait_for_frame(context.render([request], [read]))
    return images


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
