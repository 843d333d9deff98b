"""The camera's effects, which turn a view's radiance into an image, and their CPU launcher: 64 pixels at a time.

Anti-aliasing, motion blur and the rolling shutter all move where a pixel reads the radiance, so they share taps.
"""

import numpy as np
from numba import prange

from icarus_mj.jit import lean, parallel_kernel, stage
from icarus_mj.rendering.camera import as_lens, bent_ray, plain_ray
from icarus_mj.rendering.instructions import claim, counter
from icarus_mj.rendering.mounting import mount
from icarus_mj.rendering.scratch import PIXELS, at, set_at
from icarus_mj.rendering.sensor import (
    GREY,
    edge_direction,
    image_flow,
    noise,
    packed_light,
    stops,
    stored,
    unpacked_light,
)
from icarus_mj.scalars import (
    F32,
    HALF,
    I32,
    INF,
    ONE,
    TINY,
    ZERO,
    Array,
    Int,
    Real,
    Vec,
    along,
    clamp,
    columns,
    greater,
    into,
    mixed,
    out_of,
    quat_axes,
    scaled,
    times,
    vec,
)

BATCH = 4096  # pixels of one view that a thread takes at a time
METERED, MAX_TAPS = 256, 24
WHITE = F32(3.5)  # the sensor saturates here. Without that, a lamp would flood every pixel that it touches.
U64 = np.uint64


def margin(width: int) -> int:
    """Spare words before and after each view's radiance, so that reading neighbours needs no checks."""
    return width + PIXELS + 1


@parallel_kernel
def develop_views(
    views: Array, camera: Array, draws: Array, meter: bool, tiles: Array, light: Array, rgb: Array, depth: Array
) -> None:
    """`light` (N, margin + H × W + margin) holds packed radiance, `rgb` is (N, H × W × 3) and `depth` (N, H × W)."""
    batches, taken = (depth.shape[1] + BATCH - 1) // BATCH, counter()
    for thread in prange(len(tiles)):
        job = claim(taken)
        while job < len(views) * batches:
            n, batch = job // batches, job % batches
            draw = draws[views[n].world]
            _develop(tiles[thread], views[n], camera[0], draw, meter, batch, light[n], rgb[n], depth[n])
            job = claim(taken)


@stage
def _develop(
    tile: Array,
    view: Array,
    camera: Array,
    draw: Array,
    meter: bool,
    batch: int,
    light: Array,
    rgb: Array,
    depth: Array,
) -> None:
    mount(tile, view, camera, draw)
    motion, (gain, white) = motion_of(tile, view), exposure_of(draw, meter, light, len(depth))
    for first in range(batch * BATCH, min((batch + 1) * BATCH, len(depth)), PIXELS):
        longest = place_taps(tile, camera, draw, motion, first, light, depth)
        take_taps(tile, camera, light[(len(light) - len(depth)) // 2 :], longest, white)
        store_run(tile, draw, gain, view.seed, first, rgb, depth)


@lean
def motion_of(mounted: Array, view: Array) -> tuple[Vec, Vec]:
    """The camera's velocity and rates, in its own frame."""
    axes = columns(mounted.axes)
    return into(axes, vec(view.vel)), into(axes, out_of(quat_axes(view.quat), vec(view.rate)))


@lean
def exposure_of(draw: Array, meter: bool, light: Array, count: int) -> tuple[Vec, Int]:
    """The gain of each colour, and the packed light that saturates the sensor, for a view of `count` pixels."""
    spare = (len(light) - count) // 2
    exposure = draw.exposure + (_metered(light[spare : spare + count]) if meter else 0.0)
    red, blue = draw.white_balance[0], draw.white_balance[1]
    gain = F32(2.0 ** (exposure + red)), F32(2.0**exposure), F32(2.0 ** (exposure + blue))
    return gain, packed_light((WHITE / gain[0], WHITE / gain[1], WHITE / gain[2]))


@lean
def place_taps(tile: Array, camera: Array, draw: Array, motion: Array, first: int, light: Array, depth: Array) -> Real:
    """Finds where the run of pixels from `first` on reads the light. Returns its longest blur, in pixels."""
    size = _run_size(depth, first)
    for i in range(size):
        tile.depth[i] = depth[U64(first + i)]
    _find_edges(tile, camera, light, (len(light) - len(depth)) // 2 + first, first)
    if tile.bent:
        return _find_flow(tile, True, camera, motion, F32(draw.shutter), F32(draw.readout), size)
    return _find_flow(tile, False, camera, motion, F32(draw.shutter), F32(draw.readout), size)


@lean
def take_taps(tile: Array, camera: Array, light: Array, longest: Real, white: Int) -> None:
    taps = int(clamp(np.ceil(F32(longest)), F32(2), F32(MAX_TAPS)))
    for tap in range(taps):
        _tap(tile, camera, light, (F32(tap) + HALF) / F32(taps) - HALF, ONE / F32(taps), white)


@lean
def store_run(tile: Array, draw: Array, gain: Vec, seed: Int, first: int, rgb: Array, depth: Array) -> None:
    size = _run_size(depth, first)
    _expose(tile, gain, F32(draw.vignette), F32(draw.noise), seed, first)
    for i in range(size):
        word, to = tile.pixel[i], U64(3 * (first + i))
        rgb[to], rgb[to + U64(1)], rgb[to + U64(2)] = word & 255, word >> 8 & 255, word >> 16 & 255
    if draw.depth_noise:
        for i in range(size):
            error = F32(draw.depth_noise) * noise(~seed, first + i)[0] * tile.depth[i]
            depth[first + i] = tile.depth[i] * greater(ONE + error, F32(0.01)) if tile.depth[i] < INF else INF


@lean
def _run_size(depth: Array, first: int) -> int:
    return min(PIXELS, len(depth) - first) if PIXELS > 1 else 1  # only a literal keeps a lone pixel in registers


@lean
def _metered(light: Array) -> float:
    """Stops that bring the frame's typical light to grey. Averaging square roots keeps lamps from ruling."""
    total, count = ZERO, 0
    for k in range(METERED):
        word = light[int(k * 0.6180339887 % 1 * len(light))]
        if stops(word) > F32(-14):  # not outside the lens's circle
            total, count = total + np.sqrt(unpacked_light(word)[1]), count + 1
    return 2 * np.log(np.sqrt(GREY) * count / total) / np.log(2.0) if count else 0.0


@stage
def _find_edges(tile: Array, camera: Array, light: Array, start: int, first: int) -> None:
    """Leaves each pixel's column and row in `u` and `v`, and the way that its edge runs in `tangent`."""
    width, right, bottom = camera.width, F32(camera.width - 1), F32(camera.height - 1)
    for row in range(3):
        for i in range(PIXELS + 2):
            tile.patch[row, i] = stops(light[U64(start + (row - 1) * width - 1 + i)])
    column, top = F32(first % width), F32(first // width)
    for i in range(PIXELS):
        down = np.floor((column + F32(I32(i)) + HALF) / F32(width))
        tile.u[i], tile.v[i] = x, y = column + F32(I32(i)) - down * F32(width), top + down
        across, along_ = edge_direction((_three(tile, 0, i), _three(tile, 1, i), _three(tile, 2, i)))
        inner = (x > ZERO) & (x < right) & (y > ZERO) & (y < bottom)
        tile.tangent[0, i], tile.tangent[1, i] = across if inner else ZERO, along_ if inner else ZERO
        set_at(tile.color, i, (ZERO, ZERO, ZERO))


@lean
def _three(tile: Array, row: int, i: int) -> Vec:
    return tile.patch[row, i], tile.patch[row, i + 1], tile.patch[row, i + 2]


@lean
def _find_flow(tile: Array, bent: bool, camera: Array, motion: Array, shutter: Real, readout: Real, size: int) -> Real:
    """Leaves in `point` the middle of each pixel's taps, and in `tangent` their whole spread. Returns the widest."""
    lens, height, longest = as_lens(tile.optics), F32(camera.height), I32(0)
    corner = F32(4) / (F32(camera.width * camera.width) + height * height)
    for i in range(PIXELS):
        x, y = tile.u[i], tile.v[i]
        left, up, around, outward = bent_ray(lens, x, y) if bent else (*plain_ray(lens, x, y), ONE, ONE)
        flow = image_flow(left, up, tile.depth[i], motion[0], motion[1])
        radial = (outward - around) * (flow[0] * left + flow[1] * up) / (left * left + up * up + TINY)
        right, down = -(around * flow[0] + radial * left) / lens[0], -(around * flow[1] + radial * up) / lens[1]
        late = readout * ((y + HALF) / height - HALF)
        tile.point[0, i], tile.point[1, i] = x - right * late, y - down * late
        edge = (F32(4) if right * tile.tangent[0, i] + down * tile.tangent[1, i] >= ZERO else F32(-4)) * greater(
            ONE - shutter * (abs(right) + abs(down)) * HALF, ZERO
        )
        tile.tangent[0, i], tile.tangent[1, i] = (
            right * shutter + edge * tile.tangent[0, i],
            down * shutter + edge * tile.tangent[1, i],
        )
        blur = shutter * greater(abs(right), abs(down)) if i < size else ZERO
        longest = max(longest, F32(blur).view(I32))
        tile.share[i] = ((x - lens[2]) * (x - lens[2]) + (y - lens[3]) * (y - lens[3])) * corner
        tile.lands[i] = ONE if outward > ZERO else ZERO
    return I32(longest).view(F32)


@stage
def _tap(tile: Array, camera: Array, light: Array, when: Real, weight: Real, white: int) -> None:
    width, right, bottom = I32(camera.width), F32(camera.width - 1), F32(camera.height - 1)
    for i in range(PIXELS):
        x = clamp(tile.point[0, i] + when * tile.tangent[0, i], ZERO, right)
        y = clamp(tile.point[1, i] + when * tile.tangent[1, i], ZERO, bottom)
        tile.u[i], tile.v[i], tile.corner[0, i] = x - np.floor(x), y - np.floor(y), I32(I32(y) * width + I32(x))
    for i in range(PIXELS):  # past the last column or row the weight is 0, and any word is a finite light
        index = U64(tile.corner[0, i])
        tile.texel[i], tile.tint[i] = light[index], light[index + U64(1)]
        tile.finish[i], tile.part[i] = light[index + U64(width)], light[index + U64(width + 1)]
    for i in range(PIXELS):
        across, down = tile.u[i], tile.v[i]
        upper = mixed(_clipped(tile.texel[i], white), _clipped(tile.tint[i], white), across)
        lower = mixed(_clipped(tile.finish[i], white), _clipped(tile.part[i], white), across)
        set_at(tile.color, i, along(along(at(tile.color, i), upper, weight * (ONE - down)), lower, weight * down))


@lean
def _clipped(word: int, white: int) -> Vec:
    return unpacked_light(min(np.uint32(word), np.uint32(white)))


@stage
def _expose(tile: Array, gain: Vec, vignette: Real, grain: Real, seed: int, first: int) -> None:
    for i in range(PIXELS):
        dimming = greater(ONE - vignette * tile.share[i], ZERO) * tile.lands[i]
        light, error = scaled(times(at(tile.color, i), gain), dimming), scaled(noise(seed, first + i), grain)
        tile.pixel[i] = stored(light[0], error[0]) | stored(light[1], error[1]) << 8 | stored(light[2], error[2]) << 16
