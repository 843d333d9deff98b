"""Recipes for mineral building materials. Each takes the bank's canvas and a variant from 0 to 4."""

import numpy as np

from randomization.materials.canvas import SIDE, Canvas, Surface, X, Y, blend, ramp, rgb, seam, wave


def concrete(c: Canvas, variant: int) -> Surface:
    """Panel formwork, board formwork, a polished slab, a worn slab and blockwork."""
    base = c.near(((160, 158, 152), (146, 143, 138), (150, 150, 148), (138, 135, 128), (158, 156, 150))[variant])
    grit, mottle, clouds = c.grit(), c.mottle(), c.clouds()
    pores = ramp(c.noise(30, 90, 0.5), 2.3, 3.2)
    shade = 1 + 0.035 * clouds + 0.022 * mottle + 0.018 * grit - 0.25 * pores
    height, roughness = 0.25 * grit + 0.3 * mottle - 2 * pores, 0.85 + 0.04 * mottle
    if variant == 0:
        size_m, (block, edge) = 2.4, c.courses(*c.pick(((2, 2), (2, 1), (4, 2))))
        ties = ramp(np.sqrt(seam(X + 32, 4) ** 2 + seam(Y + 32, 4) ** 2), 2.6, 1.2)
        drips = ramp(seam(X + 32, 4), 3.5, 0) * ramp((Y - 32) % 64, 45, 0) * ramp(c.swell(), -0.5, 1.5)
        shade += 0.018 * c.streaks() - 0.45 * ties - 0.14 * drips
        height -= 10 * ties
    elif variant == 1:
        size_m, rows = 2.0, c.integer(11, 15)
        block, edge = c.courses(rows, 1, c.draws(rows, 0, 1))
        grain = c.streaks().T
        shade += 0.028 * grain - 0.07 * ramp(c.streaks(), 0.3, 2)
        height += 0.6 * grain + 2 * c.draws(rows).take(block)
    elif variant == 2:
        size_m, (block, edge) = 4.0, c.courses(1, 1)
        shade = 1 + 0.6 * (shade - 1) + 0.02 * wave(30 * c.swell(), 3) - 0.16 * c.scratches(30, 50)
        height, roughness = 0.1 * height + 0.3 * c.swell(), 0.36 + 0.05 * clouds + 0.03 * mottle
    elif variant == 3:
        size_m, (block, edge) = 4.0, c.courses(2, 2)
        shade += 0.02 * grit - 0.25 * c.cracks(0.2) - 0.1 * ramp(c.clouds(), 0.9, 2.2)
        roughness -= 0.15
    else:
        size_m, (block, edge) = 1.6, c.courses(8, 4, np.arange(8) % 2 / 2)
        shade += 0.03 * grit
        height += 0.3 * grit
        edge = edge * 0.7
    joint = ramp(edge + 0.15 * mottle, 1.2, 0.1)
    shade += 0.022 * c.draws(int(block.max()) + 1).take(block) - 0.3 * joint - 0.04 * ramp(edge + 2 * clouds, 7, 0)
    color = blend(base * shade, (116, 104, 86), 0.22 * ramp(c.clouds(), 0.4, 2.5))
    return Surface(size_m, color, height - 4 * joint, roughness + 0.2 * joint)


def brick(c: Canvas, variant: int) -> Surface:
    """Bricks of 215 by 65 mm in 10 mm of mortar: red, old mixed, yellow stock, dark and limewashed."""
    colors, mortar = (
        (((122, 70, 56), (144, 82, 64), (158, 100, 76)), (170, 162, 148)),
        (((84, 60, 54), (132, 72, 54), (150, 88, 64), (168, 122, 92)), (150, 142, 128)),
        (((146, 122, 88), (172, 150, 114), (182, 164, 132)), (150, 145, 134)),
        (((66, 54, 52), (92, 62, 54), (112, 78, 64)), (128, 124, 118)),
        (((140, 84, 64), (168, 108, 80), (156, 128, 110)), (186, 180, 168)),
    )[variant]
    rows = 24
    shifts = np.arange(rows) % 2 / 2 if variant != 3 else np.arange(rows) % 3 / 3
    block, edge = c.courses(rows, 8, shifts + 0.5 + 0.04 * c.draws(rows))
    mottle, grit = c.mottle(), c.grit()
    edge = edge + (0.12, 0.25, 0.2, 0.08, 0.28)[variant] * c.mottle()
    face = ramp(edge, 0.35, 1.25)
    clay = c.palette(colors, block, 0.09) * (1 + 0.05 * mottle + 0.04 * grit)
    clay *= 1 - 0.2 * ramp(c.noise(14, 50), 0.8, 2.2)
    color = blend(c.near(mortar) * (0.92 + 0.05 * grit), clay, face)
    overhang = np.maximum(np.roll(face, 1, 0) - face, 0)
    color *= 1 - 0.22 * overhang + 0.025 * c.clouds() - 0.08 * ramp(c.streaks(), 0.4, 2.2)
    salts = ramp(c.clouds() + 0.5 * mottle, *((-0.6, 2.2) if variant == 4 else (0.8, 7)))
    height = face * (4 + c.draws(rows * 8).take(block)) + 0.4 * mottle + 0.3 * grit
    return Surface(1.8, blend(color, (200, 194, 182), 0.7 * salts), height, 0.93 - 0.12 * face + 0.03 * mottle)


def plaster(c: Canvas, variant: int) -> Surface:
    """Rolled, trowelled, roughcast, aged, and painted blockwork."""
    grit, mottle = c.grit(), c.mottle()
    shade = 1 + 0.01 * c.clouds() + 0.004 * mottle + 0.005 * grit - 0.08 * c.scratches(14, 14)
    height = 0.12 * grit + 0.5 * c.swell()
    if variant == 1:
        strokes = ramp(c.noise(6, 60, 1.4), -0.1, 0.3) + ramp(c.noise(6, 60, 1.4), 0.4, 0.7)
        shade, height = shade + 0.012 * (strokes - 1), height + 0.9 * strokes
    elif variant == 2:
        lumps = c.noise(30, 90, 0.5)
        shade, height = shade + 0.018 * lumps - 0.01, height + 0.7 * lumps
    elif variant == 3:
        peeled = ramp(c.clouds() + 0.4 * mottle, 2.1, 2.3)
        shade -= 0.14 * c.cracks(0.2) + 0.04 * ramp(c.streaks(), 0, 2.5) + 0.06 * peeled
        height += 0.2 * mottle - peeled
    elif variant == 4:
        block, edge = c.courses(10, 5, np.arange(10) % 2 / 2)
        joint = ramp(edge, 1.7, 0.3)
        shade += 0.008 * (c.draws(50).take(block) + grit) - 0.11 * joint
        height += 0.25 * grit - 3 * joint
    color = blend(rgb((230, 229, 226)) * shade, (190, 182, 166), 0.12 * ramp(c.clouds(), 0.5, 3))
    return Surface(2.0, color, height, (0.6, 0.7, 0.9, 0.85, 0.55)[variant] + 0.03 * mottle)


def tile(c: Canvas, variant: int) -> Surface:
    """Porcelain, chequered vinyl, terrazzo, sheet linoleum and quarry tiles."""
    count = (c.pick((4, 6)), 8, 2, 1, 12)[variant]
    block, edge = c.courses(count, count, np.arange(count) % 2 / 2 * (variant == 4) * c.integer(0, 1))
    mottle, grit, own = c.mottle(), c.grit(), c.draws(count * count).take(block)
    if variant == 0:
        veins = ramp(np.abs(c.noise(3, 60, 1.8) + 1.5 * own), 0.3, 0)
        color = c.near(c.pick(((196, 188, 172), (176, 176, 174)))) * (1 + 0.018 * c.clouds() - 0.06 * veins)
    elif variant == 1:
        dark = c.near(c.pick(((84, 88, 90), (104, 128, 116), (140, 88, 74), (108, 122, 142))))
        odd = ((block // count + block) % 2).astype(np.float32)
        color = blend(c.near((198, 193, 178)), dark, odd) * (1 + 0.03 * c.noise(30, SIDE, 0.5, 4))
    elif variant == 2:
        chips = c.strew(5000, 4, 3)
        stones = c.palette(((70, 68, 66), (156, 128, 104), (180, 176, 168), (226, 222, 212)), chips.order, 0.1)
        color = blend(c.near((178, 172, 160)) * (1 + 0.025 * grit), stones, chips.covered * np.float32(0.75))
    elif variant == 3:
        color = c.near(c.pick(((116, 136, 146), (128, 142, 120), (172, 156, 124), (140, 142, 144))))
        color = color * (1 + 0.03 * c.noise(30, SIDE, 0.5, 4) + 0.025 * grit + 0.012 * c.clouds())
    else:
        color = c.palette(((132, 88, 70), (148, 100, 78), (158, 116, 90)), block, 0.04) * (1 + 0.03 * mottle)
    grout = ramp(edge, 1.2, 0.2) * (0.9, 0.3, 0.6, 0.4, 1.0)[variant]
    dirt, scuffs = ramp(c.clouds(), -0.5, 2.5), c.scratches(60, 14)
    color = blend(color * (1 + 0.025 * own), (96, 92, 84), grout) * (1 - 0.05 * dirt - 0.16 * scuffs)
    roughness = (0.16, 0.28, 0.2, 0.32, 0.42)[variant] + 0.12 * dirt + 0.5 * grout + 0.2 * scuffs + 0.015 * mottle
    return Surface(2.4, color, 0.15 * c.swell() - 1.5 * grout, roughness)


def asphalt(c: Canvas, variant: int) -> Surface:
    """From fresh to bleached, cracked and sealed with tar."""
    base = c.near(((62, 62, 64), (88, 88, 88), (112, 110, 106), (96, 94, 92), (80, 79, 78))[variant])
    grit, mottle = c.grit(), c.mottle()
    stones = ramp(c.grit(), 1.2, 2.6)
    oil = ramp(c.clouds(), 1.1, 2.6)
    cracks = c.cracks((0, 0.15, 0.45, 0.1, 0.2)[variant])
    if variant == 3:
        cracks = np.maximum(cracks, ramp(c.cells(9, 9, 2)[1], 0.07, 0.01) * ramp(c.swell(), -0.8, 1))
    tar = ramp(seam(X + 2.5 * c.noise(3, 60, 1.8) + 90, 1), 2, 1) * (variant == 4)
    shade = 1 + 0.1 * grit + 0.03 * mottle + 0.03 * c.clouds() + 0.35 * stones - 0.16 * oil - 0.45 * cracks
    color = blend(base * shade, (42, 42, 44), 0.7 * tar)
    return Surface(3.0, color, 1.2 * grit * (1 - tar) + stones - 6 * cracks, 0.88 - 0.2 * oil - 0.35 * tar)


def panel(c: Canvas, variant: int) -> Surface:
    """Suspended ceilings on a 600 mm grid: fissured, long, perforated, stained, and with a shadow gap."""
    rows, columns = 4, (4, 2, 4, 2, 4)[variant]
    block, edge = c.courses(rows, columns)
    if variant == 2:
        pits = 0.8 * ramp(wave(X + 0.5, 64) + wave(Y + 0.5, 64), 1, 2) * ramp(edge, 5, 6)
    else:
        pits = ramp(c.noise(50, SIDE, 0, (1, 2, 1, 2, 1)[variant]), 0.8, 2.6) * (0.4 if variant == 4 else 1)
    bar, gap = ramp(edge, 1.9, 1.1), ramp(np.abs(edge - 2.3), 1.1, 0.2)
    shade = 1 + 0.018 * c.draws(rows * columns).take(block) - 0.14 * pits + 0.006 * c.clouds()
    color = c.near((220, 218, 210), 0.03) * (shade - 0.03 * ramp(edge, 9, 0))
    if variant == 3:
        damp = c.noise(3, 60, 1.8)
        color = blend(color, (170, 142, 96), 0.25 * ramp(damp, 1.6, 1.75) * ramp(damp, 3.2, 1.6))
    color = blend(color * (1 - 0.24 * gap), (92, 92, 94) if variant == 4 else (232, 232, 230), bar)
    return Surface(2.4, color, 4 * bar - 0.8 * pits, 0.92 - 0.5 * bar)
