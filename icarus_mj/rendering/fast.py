"""Quality "fast": a tile's colours from its nearest texels and direct light, as in MuJoCo's own lighting model."""

import numpy as np

from icarus_mj.jit import lean, stage
from icarus_mj.rendering.mapping import nearest_texel
from icarus_mj.rendering.scratch import PIXELS, at, set_at
from icarus_mj.rendering.shading import lamp_strength, plain_pixel
from icarus_mj.scalars import I32, ONE, TINY, ZERO, Array, Real, Vec, along, dot, greater, minus, norm, scaled, vec


@stage
def shade_fast(tile: Array, lighting: Array, lights: Array, texels: Array) -> None:
    """Leaves packed colours in `tile.pixel`."""
    ambient, head, forward = vec(lighting.ambient), vec(lighting.headlight), at(tile.axes, 0)
    for i in range(PIXELS):
        set_at(tile.color, i, along(ambient, head, greater(-dot(forward, at(tile.normal, i)), ZERO)))
        tile.texel[i] += nearest_texel(tile.side[i], tile.u[i], tile.v[i])
    for k in range(lighting.count):
        light = lights[k]
        color, axis = vec(light.color), vec(light.dir)
        if light.directional:
            for i in range(PIXELS):
                _add_light(tile, i, color, -dot(axis, at(tile.normal, i)))
        else:
            lamp, fade = minus(vec(light.pos), vec(tile.eye)), vec(light.attenuation)
            cone = (light.cos_cutoff, light.exponent)
            for i in range(PIXELS):
                offset = along(lamp, at(tile.ray, i), -tile.depth[i])
                distance = norm(offset) + TINY
                to_lamp = scaled(offset, ONE / distance)
                strength = lamp_strength(to_lamp, distance, axis, cone, fade, False)
                _add_light(tile, i, color, dot(to_lamp, at(tile.normal, i)) * strength)
    for i in range(PIXELS):
        tile.pixel[i] = I32(texels[np.uint32(tile.texel[i])])
    sky = lighting.sky
    for i in range(PIXELS):
        lit = plain_pixel(tile.pixel[i], tile.tint[i], at(tile.color, i))
        tile.pixel[i] = lit if tile.part[i] >= 0 else (sky if tile.lands[i] > ZERO else 0)


@lean
def _add_light(tile: Array, i: int, color: Vec, share: Real) -> None:
    set_at(tile.color, i, along(at(tile.color, i), color, greater(share, ZERO)))
