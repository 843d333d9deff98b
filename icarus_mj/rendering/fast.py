"""Quality "fast": a tile's colours from its nearest texels and direct light, as in MuJoCo's own lighting model."""

import numpy as np

from icarus_mj.jit import lean, stage
from icarus_mj.rendering.mapping import nearest_texel
from icarus_mj.rendering.scratch import PIXELS, at, set_at
from icarus_mj.rendering.shading import lamp_bearing, lamp_strength, plain_pixel
from icarus_mj.scalars import I32, ZERO, Array, Real, Vec, along, dot, greater, minus, vec


@stage
def shade_fast(tile: Array, lighting: Array, lights: Array, texels: Array) -> None:
    """Leaves packed colours in `tile.pixel`."""
    for i in range(PIXELS):
        tile.texel[i] += nearest_texel(tile.side[i], tile.u[i], tile.v[i])
    ambient, head, forward = vec(lighting.ambient), vec(lighting.headlight), at(tile.axes, 0)
    for i in range(PIXELS):
        set_at(tile.color, i, along(ambient, head, greater(-dot(forward, at(tile.normal, i)), ZERO)))
    for k in range(lighting.count):
        light = lights[k]
        color, axis = vec(light.color), vec(light.dir)
        if light.directional:
            for i in range(PIXELS):
                _add_light(tile, i, color, -dot(axis, at(tile.normal, i)))
        elif light.exponent == 0 or light.exponent == 1:  # these need no power
            _add_lamp(tile, light, True)
        else:
            _add_lamp(tile, light, False)
    for i in range(PIXELS):
        tile.pixel[i] = I32(texels[np.uint32(tile.texel[i])])
    sky = lighting.sky
    for i in range(PIXELS):
        lit = plain_pixel(tile.pixel[i], tile.tint[i], at(tile.color, i))
        tile.pixel[i] = lit if tile.part[i] >= 0 else (sky if tile.lands[i] > ZERO else 0)


@lean
def _add_lamp(tile: Array, light: Array, whole: bool) -> None:
    """In two loops, since a processor overlaps the turns of a short one, and waits on the divisions of a long one."""
    lamp, axis, color = minus(vec(light.pos), vec(tile.eye)), vec(light.dir), vec(light.color)
    cone, fade = (light.cos_cutoff, light.exponent), vec(light.attenuation)
    for i in range(PIXELS):
        offset = along(lamp, at(tile.ray, i), -tile.depth[i])
        tile.limit[i], _, tile.cover[i], tile.share[i] = lamp_bearing(offset, axis, at(tile.normal, i))
    for i in range(PIXELS):
        _add_light(tile, i, color, tile.share[i] * lamp_strength(tile.cover[i], tile.limit[i], cone, fade, whole))


@lean
def _add_light(tile: Array, i: int, color: Vec, share: Real) -> None:
    set_at(tile.color, i, along(at(tile.color, i), color, greater(share, ZERO)))
