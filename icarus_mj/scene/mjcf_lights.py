"""A scene's light and sky, out of a compiled model and into MJCF.

MuJoCo has two kinds of light: the classic one of colours and attenuation, and Filament's photometric one, which any
`intensity` switches on. What is written states both wherever it can.
"""

import math

import mujoco
import numpy as np
from numpy.typing import NDArray

from icarus_mj.errors import InputError
from icarus_mj.scene.mjcf_custom import read_table, write_table
from icarus_mj.scene.mjcf_document import Document, add
from icarus_mj.scene.mjcf_materials import as_color, read_texture
from icarus_mj.scene.scene import LIGHT, MAX_COORDINATE_M, MAX_LIGHTS, Lighting
from icarus_mj.scene.skybox import GAMMA, mean_radiance, plain_color, to_faces, to_probe

WHITE_NITS = 38_400.0  # what Filament's camera (f/16, 1/125 s, ISO 100) shows as 1
WHITE_LUX = math.pi * WHITE_NITS  # lights a white, matt surface to that
EXPOSURE = "filament.cg.exposure"  # a numeric: stops by which Filament brightens that
UNATTENUATED = (1.0, 0.0, 0.0)
SKY_GAIN = "sky_gain"  # a numeric: the radiance of white in the skybox
AMBIENT = "ambient_radiance"  # a numeric that takes the place of the lights' ambient colours
BOUNCE = "bounce"  # an image light for Filament, which has no ambient light and no light that walls send back
BOUNCE_SHARE = 0.2  # of what a lamp delivers at its usual distance
USUAL_M, USUAL_REACHES = 2.0, 0.25  # that distance, at which the two kinds of lamp are made equally bright
WIDEST_DEG = 88.0  # a wider spot casts no shadow in Filament
_KINDS = mujoco.mjtLightType


def read_lighting(model: mujoco.MjModel, data: mujoco.MjData) -> Lighting | None:
    """None if the model has neither a light nor a skybox."""
    on, image = model.light_active.astype(bool), model.light_type == _KINDS.mjLIGHT_IMAGE
    probe, texture = _read_sky(model)
    if probe is None and not on.any():
        return None
    photometric, stops = (model.light_intensity > 0).any(), read_table(model, EXPOSURE, 1)
    intensity = model.light_intensity * (1.0 if stops is None else 2.0 ** stops.clip(-40, 40).item())
    head = model.vis.headlight
    head_on = head.active != 0  # the default, "auto", is on in MuJoCo's classic renderer
    stated = read_table(model, AMBIENT, 3)
    ambient = model.light_ambient[on].sum(0) + head_on * head.ambient if stated is None else stated[0]

    images, probe_lights = [k for k in np.flatnonzero(on & image) if model.light(k).name != BOUNCE], False
    for k in images:
        source = model.light_texid[k]
        if len(images) > 1 or source < 0 or model.tex_type[source] == mujoco.mjtTexture.mjTEXTURE_2D:
            raise InputError(f"image light {model.light(k).name or k} must be the only one, and have a cube texture")
        radiance = to_probe(read_texture(model, source)) * float(intensity[k] / WHITE_NITS if photometric else 1.0)
        if texture in (None, source):
            probe, probe_lights = radiance, True
        else:  # the sky that is shown is another, and `Lighting` holds one
            ambient = ambient + mean_radiance(radiance)
    return Lighting(
        _read_lights(model, data, on & ~image, intensity if photometric else None),
        ambient=as_color(ambient),
        headlight=as_color((head_on and not photometric) * head.diffuse),
        sky=Lighting.sky if probe is None else as_color(plain_color(probe)),
        probe=probe,
        probe_lights=probe_lights,
    )


def _read_sky(model: mujoco.MjModel) -> tuple[NDArray[np.float32] | None, int | None]:
    """Its radiance, and the texture that it comes from."""
    skies, gain = np.flatnonzero(model.tex_type == mujoco.mjtTexture.mjTEXTURE_SKYBOX), read_table(model, SKY_GAIN, 1)
    if not len(skies):
        return None, None
    return to_probe(read_texture(model, skies[0])) * (1.0 if gain is None else abs(gain.item())), int(skies[0])


def _read_lights(
    model: mujoco.MjModel, data: mujoco.MjData, wanted: NDArray[np.bool_], intensity: NDArray[np.floating] | None
) -> NDArray[np.void]:
    if wanted.sum() > MAX_LIGHTS:
        raise InputError(f"it has {wanted.sum()} lights; the limit is {MAX_LIGHTS}")
    lights, spot = np.zeros(model.nlight, LIGHT), model.light_type == _KINDS.mjLIGHT_SPOT
    lights["pos"], lights["dir"], lights["color"] = data.light_xpos, data.light_xdir, model.light_diffuse
    lights["attenuation"] = model.light_attenuation
    lights["cos_cutoff"] = np.where(spot, np.cos(np.radians(model.light_cutoff)), -1.0)
    lights["exponent"] = np.where(spot, model.light_exponent, 0.0)
    lights["directional"] = sun = model.light_type == _KINDS.mjLIGHT_DIRECTIONAL
    lights["shadow"], lights["radius"] = model.light_castshadow, model.light_bulbradius
    if intensity is not None:
        lights["reach"] = np.where(sun | (model.light_range >= MAX_COORDINATE_M), 0.0, model.light_range)
        lamp = ~sun & (model.light_attenuation == UNATTENUATED).all(1)  # any other states its classic light too
        lights["color"][sun | lamp] *= intensity[sun | lamp, None] / WHITE_LUX
        lights["attenuation"][lamp] = np.outer(lights["radius"][lamp] ** 2, [1, 0, 0]) + np.array([0, 0, 1])
        lights["exponent"][lamp] = 0.0
    return lights[wanted]


def write_lighting(document: Document, lighting: Lighting) -> None:
    lamps = lighting.lights[~lighting.lights["directional"]]
    # Filament has no headlight beside photometric lights, and no lamp that does not fade.
    photometric = not any(lighting.headlight) and not (lamps["attenuation"] == UNATTENUATED).all(1).any()
    delivered = [_write_light(document, light, photometric) for light in lighting.lights]

    from_lamps = np.array(delivered).reshape(-1, 3)[~lighting.lights["directional"]].sum(0) / max(len(lamps), 1)
    around = lighting.ambient + BOUNCE_SHARE * from_lamps
    sky = _plain(np.array(lighting.sky) ** GAMMA) if lighting.probe is None else lighting.probe
    shown = np.array(lighting.ambient)
    if photometric:  # the classic renderer adds up display values, and takes no light from a sky or from walls
        write_table(document, AMBIENT, lighting.ambient)
        shown = (around + lighting.probe_lights * mean_radiance(sky)).clip(0, 1) ** (1 / GAMMA)
    add(document.visual, "headlight", active=1, ambient=shown, diffuse=lighting.headlight, specular=[0] * 3)
    # Filament multiplies the skybox by the image light's intensity, so both are stored at one scale.
    gain = max(float(np.quantile(sky, 0.998)), 1.0)
    skybox = document.texture(to_faces(sky / gain), kind="skybox")
    write_table(document, SKY_GAIN, gain)
    if lighting.probe_lights:
        _write_image_light(document, "sky", skybox, photometric * WHITE_NITS * gain)
    elif photometric:
        source = document.texture(to_faces(_plain(around / gain)))
        _write_image_light(document, BOUNCE, source, WHITE_NITS * gain)


def _write_light(document: Document, light: np.void, photometric: bool) -> NDArray[np.floating]:
    """Returns the colour that it delivers at its usual distance."""
    sun, spot = light["directional"], not light["directional"] and light["cos_cutoff"] > -1
    distance = USUAL_REACHES * light["reach"] if 0 < light["reach"] < 100 else USUAL_M
    share = 1.0 if sun else 1 / float(light["attenuation"] @ [1, distance, distance**2])
    add(
        document.world,
        "light",
        type="directional" if sun else "spot" if spot else "point",
        pos=light["pos"],
        dir=light["dir"],
        diffuse=light["color"],
        specular=[0] * 3,
        attenuation=None if sun else light["attenuation"],
        cutoff=np.float32(min(math.degrees(math.acos(light["cos_cutoff"])), WIDEST_DEG if photometric else 90.0))
        if spot
        else None,
        exponent=light["exponent"] if spot else None,
        softness=0.5 if spot and light["exponent"] else None,
        castshadow=light["shadow"],
        bulbradius=light["radius"],
        range=None if sun else light["reach"] or MAX_COORDINATE_M,
        intensity=np.float32(WHITE_LUX * share * (1.0 if sun else distance**2)) if photometric else None,
    )
    return share * light["color"]


def _write_image_light(document: Document, name: str, texture: str, nits: float) -> None:
    dark = {"diffuse": [0] * 3, "specular": [0] * 3, "castshadow": False}
    add(document.world, "light", name=name, type="image", texture=texture, intensity=nits, **dark)


def _plain(radiance: NDArray[np.floating]) -> NDArray[np.float32]:
    return np.full((4, 8, 3), radiance, np.float32)
