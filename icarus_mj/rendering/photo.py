"""Quality "photo": the light that each pixel of a tile sends to the camera."""

import numpy as np

from icarus_mj.jit import lean, stage
from icarus_mj.rendering.atlas import PLAIN
from icarus_mj.rendering.mapping import blended, four_texels, level_side, level_start, sky_place
from icarus_mj.rendering.rays import speckle
from icarus_mj.rendering.records import LEAFY
from icarus_mj.rendering.scratch import PIXELS, at, bounds, pick, pick_at, pick_real, set_at
from icarus_mj.rendering.sensor import packed_light
from icarus_mj.rendering.shading import (
    ambient_response,
    bumped,
    byte,
    decay,
    glossy_response,
    lamp_bearing,
    lamp_strength,
    linear,
    matt_response,
    reflectance,
    sheen,
    split_metal,
)
from icarus_mj.rendering.shadows import cast_shadows, find_open
from icarus_mj.rendering.surfaces import MIRRORED
from icarus_mj.scalars import (
    F32,
    HALF,
    I32,
    ONE,
    ZERO,
    Array,
    Int,
    Real,
    Vec,
    along,
    clamp,
    columns,
    dot,
    greater,
    lesser,
    minus,
    mixed,
    norm,
    out_of,
    plus,
    saturate,
    scaled,
    times,
    unit,
    vec,
)

SUN_M = F32(1e5)  # a directional light is a lamp this far away
GLOW = F32(8)  # the radiance that an emission of 1 adds, above its own. Lamps outshine their rooms.
U32, U64 = np.uint32, np.uint64
PLAIN_WORD = U32(int.from_bytes(PLAIN, "little"))


@stage
def shade_photo(tile: Array, shapes: Array, looks: Array, lighting: Array, lights: Array, texels: Array) -> None:
    """Leaves packed radiance in `tile.pixel`."""
    solid = _place(tile, lighting)
    if solid:
        find_open(tile, shapes)
    _read_textures(tile, texels)
    if solid:
        box = bounds(tile.point, tile.part)
        for k in range(lighting.count):
            _shine(tile, shapes, looks, lights[k], vec(lighting.bounce), box)
    _finish(tile, lighting)


@stage
def _place(tile: Array, lighting: Array) -> bool:
    """Finds each pixel's point, or else its place on the sky. Returns whether any has a point."""
    eye, zero, solid, sky = vec(tile.eye), tile.zero, I32(-1), I32(0)
    for i in range(PIXELS):
        solid, sky = max(solid, tile.part[i]), min(sky, tile.part[i])
    if sky:
        (cos, sin), side = lighting.probe_turn, level_side(lighting.probe_side, F32(0.25) * tile.optics[1])
        start = I32(lighting.probe + level_start(side))
        for i in range(PIXELS):
            (x, y, z), empty = unit(at(tile.ray, i)), tile.part[i] < 0
            u, v = sky_place((cos * x + sin * y, cos * y - sin * x, z))
            tile.u[i], tile.v[i] = pick_real(zero, empty, u, tile.u[i]), pick_real(zero, empty, v, tile.v[i])
            tile.texel[i], tile.tint[i] = pick(zero, empty, start, tile.texel[i]), pick(zero, empty, -1, tile.tint[i])
            tile.side[i], tile.finish[i] = (
                pick_real(zero, empty, side, tile.side[i]),
                pick(zero, empty, 0, tile.finish[i]),
            )
            pick_at(zero, empty, tile.normal, i, (ZERO, ZERO, ONE))
            pick_at(zero, empty, tile.tangent, i, (ONE, ZERO, ZERO))
    for i in range(PIXELS):
        depth = tile.depth[i] if tile.part[i] >= 0 else ONE
        lift = F32(2e-3) + F32(2e-4) * depth  # clear of its own surface
        set_at(tile.point, i, along(along(eye, at(tile.ray, i), depth), at(tile.normal, i), lift))
    return bool(solid >= 0)


@stage
def _read_textures(tile: Array, texels: Array) -> None:
    """Fills in materials, and starts `color` with what is emitted. `tangent` becomes the bumped normal."""
    for i in range(PIXELS):
        (a, b, c, d), tile.u[i], tile.v[i] = four_texels(tile.side[i], tile.u[i], tile.v[i])
        start = tile.texel[i]
        tile.corner[0, i], tile.corner[1, i], tile.corner[2, i], tile.corner[3, i] = (
            start + a,
            start + b,
            start + c,
            start + d,
        )
    for k in range(4):
        for i in range(PIXELS):
            word = texels[tile.corner[k, i]]
            tile.words[k, i], tile.details[k, i] = word, word >> U64(32)
    details, stains = U32(0), U32(0)
    for i in range(PIXELS):
        details, stains = U32(details | (tile.details[0, i] ^ PLAIN_WORD)), U32(stains | tile.words[0, i])
    if details or stains >> 24:
        _blend(tile, True)
    else:
        _blend(tile, False)


@lean
def _blend(tile: Array, detailed: bool) -> None:
    glossy = I32(0)
    for i in range(PIXELS):
        texel = blended(_four(tile.words, i), tile.u[i], tile.v[i])
        detail = blended(_four(tile.details, i), tile.u[i], tile.v[i]) if detailed else PLAIN_WORD
        tint, finish, normal = tile.tint[i], tile.finish[i], at(tile.normal, i)
        color, glow, metal = reflectance(texel, tint), byte(tint, 24), byte(detail, 24) * byte(finish, 8)
        set_at(
            tile.color, i, scaled(color, linear(glow) + GLOW * glow * glow * glow * glow if tile.part[i] >= 0 else ONE)
        )
        if detailed:
            # Stains, larger than a texture's repeat, which they hide. Alpha says how much a texture takes.
            stain = byte(texel, 24) * greater(speckle(scaled(at(tile.point, i), F32(0.37))) - F32(0.3), ZERO)
            color, normal = (
                scaled(color, ONE - stain),
                bumped(normal, at(tile.tangent, i), detail, finish & MIRRORED != 0),
            )
        albedo, mirror = split_metal(color, metal)
        set_at(tile.albedo, i, albedo)
        set_at(tile.mirror, i, mirror)
        set_at(tile.tangent, i, normal)
        set_at(tile.fill, i, (ZERO, ZERO, ZERO))
        set_at(tile.ray, i, scaled(at(tile.ray, i), -ONE / norm(at(tile.ray, i))))  # from here on: towards the eye
        tile.roughness[i] = roughness = greater(byte(detail, 16) * byte(finish, 0), F32(0.08))
        tile.sheen[i] = kept = sheen(roughness, metal)
        glossy = I32(glossy | I32((kept > ZERO) & (tile.part[i] >= 0)))
    tile.glossy = glossy


@lean
def _four(words: Array, i: int) -> tuple[int, int, int, int]:
    return words[0, i], words[1, i], words[2, i], words[3, i]


@stage
def _shine(tile: Array, shapes: Array, looks: Array, light: Array, bounce: Vec, box: Array) -> None:
    """Adds one light to `color`, and what comes back of it from the room to `fill`."""
    lamp, color, radius, (low, high) = vec(light.pos), vec(light.color), light.radius, box
    if light.directional:
        lamp, radius = along(vec(tile.eye), vec(light.dir), -SUN_M), radius * SUN_M
        lit = max(color) > ZERO and _face_sun(tile, scaled(vec(light.dir), -ONE))
    else:
        nearest = clamp(lamp[0], low[0], high[0]), clamp(lamp[1], low[1], high[1]), clamp(lamp[2], low[2], high[2])
        if ZERO < light.reach < norm(minus(lamp, nearest)):
            return
        if light.exponent == 0 or light.exponent == 1:  # these need no power
            lit = _face_lamp(tile, light, times(color, bounce), True)
        else:
            lit = _face_lamp(tile, light, times(color, bounce), False)
    if not lit or (light.shadow and not cast_shadows(tile, shapes, looks, light, lamp, radius)):
        return
    if tile.glossy:
        _reflect(tile, lamp, radius, color, True)
    else:
        _reflect(tile, lamp, radius, color, False)


@lean
def _reflect(tile: Array, lamp: Vec, radius: Real, color: Vec, glossy: bool) -> None:
    for i in range(PIXELS):
        to_lamp = scaled(minus(lamp, at(tile.point, i)), tile.nearness[i])
        albedo, normal, clear = at(tile.albedo, i), at(tile.tangent, i), saturate(ONE - tile.cover[i])
        if glossy:
            width = lesser(
                tile.roughness[i] * tile.roughness[i] + HALF * radius * tile.nearness[i], ONE
            )  # bulbs blur it
            response = glossy_response(
                albedo, at(tile.mirror, i), tile.sheen[i], width, normal, at(tile.ray, i), to_lamp
            )
        else:
            response = matt_response(albedo, normal, to_lamp)
        share = tile.share[i] * clear * clear * (F32(3) - F32(2) * clear)
        set_at(tile.color, i, along(at(tile.color, i), times(response, color), share))


@lean
def _face_sun(tile: Array, to_sun: Vec) -> bool:
    lit = I32(0)
    for i in range(PIXELS):
        lit = I32(lit | _face(tile, i, ONE, dot(to_sun, at(tile.normal, i)), ONE / SUN_M))
    return lit != 0


@lean
def _face_lamp(tile: Array, light: Array, back: Vec, whole: bool) -> bool:
    lamp, axis, fade, cone = vec(light.pos), vec(light.dir), vec(light.attenuation), (light.cos_cutoff, light.exponent)
    falloff, lit = ONE / (light.reach * light.reach) if light.reach else ZERO, I32(0)
    softened = fade[0] + F32(4) * fade[2]  # light from the room comes from no single place
    for i in range(PIXELS):
        offset = minus(lamp, at(tile.point, i))
        tile.limit[i], tile.nearness[i], tile.cover[i], tile.share[i] = lamp_bearing(offset, axis, at(tile.normal, i))
    for i in range(PIXELS):
        distance, facing = tile.limit[i], tile.share[i]
        window = saturate(ONE - distance * distance * falloff)
        window, strength = window * window, lamp_strength(tile.cover[i], distance, cone, fade, whole)
        lit = I32(lit | _face(tile, i, window * strength, facing, tile.nearness[i]))
        returned = (
            window * (F32(0.72) + F32(0.28) * facing) / (softened + distance * (fade[1] + HALF * distance * fade[2]))
        )
        set_at(tile.fill, i, along(at(tile.fill, i), back, returned))
    return lit != 0


@lean
def _face(tile: Array, i: int, strength: Real, facing: Real, nearness: Real) -> Int:
    """Notes a light's unshadowed share of a pixel, and returns 1 if there is any. Bumps catch none from behind."""
    share = strength * saturate(F32(16) * facing) if tile.part[i] >= 0 else ZERO
    tile.share[i], tile.cover[i], tile.nearness[i], tile.limit[i] = share, ZERO, nearness, ONE if share > ZERO else -ONE
    return I32(share > ZERO)


@stage
def _finish(tile: Array, lighting: Array) -> None:
    """Adds ambient light and fog."""
    ambient, gradient, head = vec(lighting.ambient), columns(lighting.gradient), vec(lighting.headlight)
    forward, eye, gain = at(tile.axes, 0), vec(tile.eye), vec(lighting.probe_gain)
    fog, haze = lighting.fog, vec(lighting.fog_color)
    for i in range(PIXELS):
        normal, to_eye, roughness = at(tile.tangent, i), at(tile.ray, i), tile.roughness[i]
        seen, around = dot(normal, to_eye), plus(ambient, at(tile.fill, i))
        glance = mixed(along(scaled(to_eye, -ONE), normal, seen + seen), normal, roughness)
        scattered = along(plus(around, out_of(gradient, normal)), head, greater(-dot(forward, normal), ZERO))
        mirrored = plus(around, out_of(gradient, glance))
        fill = ambient_response(at(tile.albedo, i), at(tile.mirror, i), roughness, seen, scattered, mirrored)
        openness = F32(1.3) * tile.open[i] + HALF if (tile.finish[i] >> 16) & 1 == LEAFY else tile.open[i]
        color = mixed(haze, along(at(tile.color, i), fill, openness), decay(fog * norm(minus(at(tile.point, i), eye))))
        sky = scaled(times(at(tile.color, i), gain), tile.lands[i])
        solid = tile.part[i] >= 0
        tile.pixel[i] = packed_light(
            (color[0] if solid else sky[0], color[1] if solid else sky[1], color[2] if solid else sky[2])
        )
