"""Recipes for what grows or lies outdoors."""

from collections.abc import Sequence

import numpy as np

from randomization.materials.canvas import SIDE, Canvas, Rgb, Surface, Y, blend, ramp, rgb
from randomization.materials.texture import Field

_LITTER = ((68, 50, 36), (104, 74, 46), (132, 98, 60), (150, 124, 86))


def bark(c: Canvas, variant: int) -> Surface:
    """Oak, pine, birch, beech and mossy ash."""
    mottle, grit, fibres = c.mottle(), c.grit(), c.noise(30, SIDE, 0.5, 4)
    if variant == 2:
        dashes = ramp(c.noise(24, 90, 0.5, 6).T, 1.1, 2.0)
        scars = ramp(c.noise(8, SIDE, 1.3, 2.5).T + 0.3 * fibres, 1.25, 1.7)
        color = c.near((200, 196, 184)) * (1 + 0.04 * c.streaks().T + 0.03 * c.clouds() + 0.02 * grit)
        color = blend(blend(color, (96, 84, 72), 0.7 * dashes), rgb((52, 47, 42)) * (1 + 0.2 * fibres), scars)
        height = scars * (1.5 * fibres - 2) + 0.6 * dashes + 0.2 * mottle
    elif variant == 3:
        rings = c.noise(30, SIDE, 0.5, 4).T
        color = c.near((122, 118, 106)) * (1 + 0.05 * (c.clouds() + mottle) + 0.04 * (rings + c.streaks() + grit))
        height = 0.4 * rings + 2 * c.swell() + 0.4 * mottle
    else:
        rows, columns, colors = {
            0: (4, 22, ((98, 86, 72), (122, 110, 94))),
            1: (5, 17, ((104, 86, 74), (124, 96, 78), (120, 106, 94))),
            4: (5, 30, ((96, 92, 78), (126, 120, 104))),
        }[variant]
        plate, depth = c.cells(rows + c.integer(0, 1), columns + c.integer(-2, 2), 1.6)
        # Sliding each column up or down hides the rows that the cells lie in.
        slid = (Y + 14 * c.noise(5, 12)[:1]).astype(np.intp) % SIDE
        plate, depth = np.take_along_axis(plate, slid, 0), np.take_along_axis(depth, slid, 0)
        ridge = np.sqrt(ramp(depth + 0.04 * fibres, 0, 0.35 if variant == 1 else 0.55))
        flakes = np.rint(1.2 * c.noise(14, 50, 1, 1.5))
        ridge *= 1 - 0.45 * ramp(np.abs(c.noise(10, 40, 1, 3)), 0.25, 0)
        color = c.palette(colors, plate, 0.06) * (0.42 + 0.68 * ridge)
        color *= 1 + 0.07 * fibres + 0.05 * (flakes + grit)
        height = 8 * ridge + 0.7 * (fibres + flakes)
    moss = ramp(c.clouds() + 0.5 * grit, 0 if variant == 4 else 0.8, 2.5)
    color = blend(color, (74, 88, 44), 0.55 * moss)
    color = blend(color, (156, 162, 140), 0.45 * ramp(c.mottle() + 0.6 * c.swell(), 2.1, 2.6))
    return Surface(1.0, color, height, 0.7 if variant in (2, 3) else 0.92)


def foliage(c: Canvas, variant: int) -> Surface:
    """Broad leaves, small leaves, spruce, pine and leaves on the turn."""
    count, length, width, sprig, colors = (
        (3000, 14, 8, 5, ((62, 88, 42), (86, 114, 52), (114, 136, 66))),
        (7000, 9, 5, 8, ((74, 100, 44), (104, 128, 58), (132, 148, 76))),
        (28000, 9, 1, 26, ((52, 76, 48), (70, 98, 58), (96, 120, 68))),
        (16000, 15, 1, 30, ((58, 84, 44), (82, 108, 54), (112, 128, 66))),
        (4000, 12, 7, 6, ((76, 100, 44), (108, 124, 52), (146, 138, 60), (144, 108, 52))),
    )[variant]
    bunch = np.arange(count) // sprig
    angles = np.pi * c.draws(count)[bunch] + (0.9 if width == 1 else 2.2) * c.draws(count)
    leaves = c.strew(count, length, width, angles, sprig)
    layer = leaves.order.astype(np.float32) / count
    sprigs = bunch.take(leaves.order)
    color = 0.5 * (c.palette(colors, leaves.order, 0.14) + c.palette(colors, sprigs, 0.14))
    color *= (0.4 + 0.72 * layer) * (1 + 0.07 * leaves.across + 0.1 * leaves.along) * (1 + 0.09 * c.noise(4, 12))
    color = blend(rgb((24, 32, 20)), color, leaves.covered)
    right, up = (
        0.9 * c.draws(count).take(leaves.order) + (0.4 * fold).take(leaves.order) * leaves.across
        for fold in (-np.sin(angles), -np.cos(angles))
    )
    return Surface(1.5, color, layer, 0.95 - 0.4 * leaves.covered.astype(np.float32), slopes=(right, up))


def grass(c: Canvas, variant: int) -> Surface:
    """Lawn, meadow, dry, worn and tufted."""
    count, length, sprig, colors = (
        (18000, 6, 1, ((72, 96, 44), (94, 118, 56), (122, 136, 72))),
        (10000, 12, 4, ((62, 90, 40), (96, 120, 54), (150, 148, 88))),
        (11000, 10, 3, ((100, 108, 56), (146, 136, 80), (164, 154, 108))),
        (14000, 7, 3, ((70, 96, 42), (104, 122, 58), (140, 136, 80))),
        (9000, 13, 14, ((54, 82, 38), (80, 110, 48), (126, 136, 72))),
    )[variant]
    blades = c.strew(count, length, 1, sprig=sprig)
    layer = blades.order.astype(np.float32) / count
    color = c.palette(colors, blades.order, 0.12) * (0.7 + 0.38 * layer + 0.08 * blades.along)
    color = blend(rgb(colors[0]) * 0.62, color, blades.covered)
    color = blend(color, color * rgb((1.22, 1.12, 1.14)), ramp(c.clouds(), -0.3, 2.2)) * (1 + 0.05 * c.mottle())
    color *= 1 + 0.035 * c.swell()
    bare = ramp(c.noise(5, SIDE, 1.2) - 1.5 * layer, *((-0.2, 0.7) if variant == 3 else (1.2, 2.2)))
    color = blend(color, c.near((104, 86, 62)) * (1 + 0.1 * c.grit()), bare)
    if variant == 1:
        color = blend(color, c.pick(((214, 212, 196), (206, 186, 70))), ramp(c.grit() + 0.4 * c.swell(), 3.2, 3.5))
    return Surface(2.0, color, 7 * layer * (1 - bare) + 2 * c.mottle(), 0.8 + 0.15 * bare)


def soil(c: Canvas, variant: int) -> Surface:
    """Forest floors: leaf litter, fallen needles, moss, stony earth and autumn leaves."""
    grit, mottle = c.grit(), c.mottle()
    base = c.near(((72, 56, 42), (80, 62, 46), (64, 52, 40), (116, 96, 74), (66, 52, 40))[variant])
    color, height = base * (1 + 0.09 * grit + 0.08 * mottle + 0.05 * c.clouds()), 1.5 * grit + 3 * mottle
    moss = ramp(c.noise(5, SIDE, 1.2) + 0.35 * grit + (-0.9, -0.6, 0.6, -1.4, -1.2)[variant], 0, 0.9)
    color = blend(color, c.near((78, 90, 46)) * (1 + 0.12 * c.grit() + 0.1 * mottle), 0.9 * moss)
    height += 6 * moss

    def drop(count: int, length: float, width: float, colors: Sequence[Rgb], rise_mm: float) -> tuple[Field, Field]:
        """Lays shapes on the ground, with the shade that they cast around them."""
        things = c.strew(count, length, width)
        layer = things.order.astype(np.float32) / count
        cover = things.covered * ramp(moss - layer, 0.4, 0)
        around = np.roll(cover, 1, 0) + np.roll(cover, 1, 1) + np.roll(cover, -1, 0) + np.roll(cover, -1, 1)
        top = c.palette(colors, things.order, 0.12) * (0.78 + 0.3 * layer + 0.07 * things.across + 0.04 * grit)
        rise = rise_mm * cover * (0.5 + layer - 0.4 * things.across**2)
        return blend(color * (1 - 0.07 * around), top, cover), height + rise

    if variant == 1:
        color, height = drop(7000, 10, 1, ((92, 66, 44), (132, 98, 62), (152, 124, 88)), 3)
    if variant == 3:
        color, height = drop(600, 5, 4, ((100, 92, 82), (152, 142, 126)), 8)
    autumn = ((84, 58, 40), (126, 82, 48), (152, 114, 62), (128, 114, 64))
    color, height = drop((2400, 80, 400, 120, 2000)[variant], 10, 6, autumn if variant == 4 else _LITTER, 7)
    color, height = drop(c.integer(25, 50), 42, 2, ((54, 42, 34), (128, 112, 92)), 9)
    return Surface(2.5, color * (1 + 0.06 * c.clouds()), height, 0.9 - 0.08 * ramp(mottle, 0, 2))


def rock(c: Canvas, variant: int) -> Surface:
    """Granite, sandstone, limestone, slate and a mossy boulder."""
    base = c.near(((138, 132, 126), (158, 136, 110), (162, 158, 146), (92, 94, 98), (112, 110, 100))[variant])
    rows, columns = ((4, 4), (9, 3), (5, 5), (12, 3), (4, 5))[variant]
    facet, depth = c.cells(rows, columns, 2.5)
    relief, mottle, grit = c.clouds(), c.mottle(), c.grit()
    fissure = ramp(depth, 0.06, 0) * ramp(c.swell(), -0.8, 0.8)
    strata = c.streaks().T * (variant in (1, 3))
    own, ledges = c.draws(rows * columns).take(facet), np.rint(1.3 * c.noise(3, 60, 1.8))
    shade = 1 + 0.05 * (relief + mottle + strata + own) + (0.09 if variant == 0 else 0.035) * grit + 0.02 * ledges
    color = blend(base * (shade - 0.45 * fissure), (128, 100, 70), 0.35 * ramp(c.clouds(), 0.3, 2.2))
    color = blend(color, (178, 182, 160), 0.5 * ramp(c.mottle() + 0.5 * c.swell(), 1.7, 2.1))
    if variant == 4:
        color = blend(color, rgb((76, 86, 48)) * (1 + 0.14 * grit), ramp(c.clouds() + 0.4 * grit, 0.1, 1.2))
    height = 7 * relief + 3 * strata + 6 * ledges + 22 * ramp(depth, 0, 0.6) * (1 + own) - 10 * fissure
    return Surface(2.0, color, height, 0.82 + 0.05 * mottle)
