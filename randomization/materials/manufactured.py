"""Recipes for timber, sheet metal and coatings."""

import numpy as np

from randomization.materials.canvas import SIDE, Canvas, Index, Surface, X, Y, blend, ramp, rgb, seam, wave
from randomization.materials.texture import Field


def grain(c: Canvas, board: Index) -> Field:
    """Brightness about 1 of wood whose fibres run across the image, cut from another part of the log for each board."""
    offset = c.rng.integers(SIDE, size=int(board.max()) + 1).take(board)
    rows = (np.arange(SIDE)[:, None] + offset) & SIDE - 1
    at = rows * SIDE + np.arange(SIDE)
    rings = wave(Y + 4 * c.noise(4, 14, 1, 7).T, 56)
    figure = 1 - 0.1 * np.square(np.maximum(rings, 0)) + 0.035 * c.streaks().T + 0.03 * c.noise(50, SIDE, 0, 14).T
    return (figure - 0.35 * ramp(c.noise(14, 30, 1, 1.6).T, 2.7, 3.4)).take(at)


def wood(c: Canvas, variant: int) -> Surface:
    """Planks: oak flooring, pine, walnut, weathered decking and beech strips."""
    rows, columns, gloss, colors = (
        (14, 2, 0.36, ((146, 108, 70), (170, 132, 88), (182, 148, 104))),
        (12, 1, 0.65, ((190, 154, 106), (208, 178, 132))),
        (16, 2, 0.3, ((84, 58, 42), (108, 74, 50), (124, 90, 62))),
        (14, 1, 0.88, ((108, 100, 90), (134, 124, 108), (146, 140, 130))),
        (28, 4, 0.32, ((166, 118, 76), (194, 152, 104))),
    )[variant]
    rows += c.integer(-1, 1)
    board, edge = c.courses(rows, columns, c.draws(rows, 0, 1))
    figure, wear = grain(c, board), ramp(c.clouds(), 0, 2.5)
    gap = ramp(edge, 1.5, 0.4) if variant == 3 else 0.6 * ramp(edge, 1.0, 0.1)
    if variant == 3:
        figure = figure * figure * (1.04 + 0.03 * c.mottle())
    color = c.palette(colors, board, 0.05) * (figure * (1 - 0.65 * gap - 0.06 * wear))
    return Surface(2.0, color, 6 * gloss * figure - 3 * gap, gloss + 0.1 * wear + 0.4 * (1 - figure) + 0.3 * gap)


def metal(c: Canvas, variant: int) -> Surface:
    """Brushed, galvanised, rusty, tread plate and riveted sheets."""
    mottle, grit, marks = c.mottle(), c.grit(), c.scratches(70, 30)
    base = c.near(((196, 196, 196), (178, 183, 186), (128, 126, 124), (176, 177, 178), (150, 152, 156))[variant], 0.04)
    shade = 1 + 0.018 * c.clouds() + 0.01 * grit + 0.08 * marks
    height, roughness = 0.15 * c.swell(), 0.42 + 0.04 * c.clouds()
    if variant == 0:
        lines = c.noise(50, SIDE, 0, 40).T
        shade, roughness = shade + 0.025 * lines, roughness - 0.08 + 0.03 * lines
    elif variant == 1:
        spangle = c.draws(36 * 36).take(c.cells(36, 36, 1)[0])
        shade, roughness = shade + 0.06 * spangle, roughness + 0.06 + 0.09 * spangle
    elif variant == 3:
        u, v = (X % 16 - 8), (Y % 16 - 8)
        turn = 1 - 2 * ((X // 16 + Y // 16) % 2)
        tread = ramp(((u + turn * v) / 11) ** 2 + ((u - turn * v) / 3) ** 2, 1.2, 0.4)
        shade, height = shade + 0.1 * tread - 0.5 * tread * (1 - tread), height + 2 * tread
    elif variant == 4:
        sheet, edge = c.courses(2, c.integer(1, 2))
        rivets = ramp(np.sqrt((seam(Y, 2) - 6) ** 2 + seam(X + 8, 16) ** 2), 2.6, 1)
        shade += 0.05 * c.draws(4).take(sheet) - 0.45 * ramp(edge, 1.4, 0.2) + 0.025 * c.streaks() - 0.15 * rivets
        height += 3 * rivets + ramp(edge, 0, 2)
    damp = 0.8 * c.noise(5, SIDE, 1.2) + 0.4 * c.streaks() + 0.25 * grit
    rust = ramp(damp + (-9, -3.2, 0.9, -2.6, -1.9)[variant], -0.8, 1.1)
    oxide = blend(rgb((78, 54, 44)), (128, 82, 54), ramp(mottle, -1.5, 2)) * (1 + 0.07 * grit)
    color = blend(base * shade, oxide, rust)
    return Surface(1.0, color, height + 0.25 * rust * grit, roughness + 0.45 * rust, 1 - rust)


def paint(c: Canvas, variant: int) -> Surface:
    """Semi-gloss on steel, from new to battered."""
    wear, grit = variant / 4, c.grit()
    chips = ramp(c.noise(14, SIDE, 0.9) + 0.5 * c.swell(), 3.7 - 1.5 * wear, 3.9 - 1.5 * wear)
    scuffs, dirt = c.scratches(15 + 25 * variant, c.between(16, 40)), ramp(c.clouds() + 0.5 * c.streaks(), 0, 3)
    color = rgb((230, 230, 228)) * (1 + 0.006 * (grit + c.clouds()) - (0.1 + 0.14 * wear) * scuffs)
    color = blend(color, (150, 142, 128), (0.08 + 0.24 * wear) * dirt)
    color = blend(color, c.near((104, 96, 90)), 0.85 * chips)
    height = 0.025 * grit + 0.15 * c.swell() + 0.04 * c.streaks() * (variant % 2) - 0.4 * chips
    return Surface(1.0, color, height, 0.34 + 0.1 * wear + 0.15 * dirt + 0.2 * scuffs + 0.3 * chips)


def corrugated(c: Canvas, variant: int) -> Surface:
    """Sheet cladding with vertical ribs: waves, box profiles and standing seams."""
    ribs, low, high, depth_mm = (
        (26, -1, 1, 16),
        (10, -0.4, 0.4, 28),
        (8, 0.2, 0.85, 30),
        (16, -0.6, 0.6, 20),
        (6, 0.8, 1, 24),
    )[variant]
    rib = ramp(wave(X, ribs), low, high)
    lap = ramp(seam(Y, 1), 1.3, 0.2) * (variant % 2 == 0)
    screws = ramp(np.sqrt(seam(X + SIDE / ribs / 2, ribs) ** 2 + seam(Y - 8, 2) ** 2), 1.7, 0.6)
    runs = ramp(c.streaks() + 0.5 * c.clouds(), 0, 3) * c.between(0.12, 0.35)
    shade = 0.92 + 0.08 * rib - 0.3 * rib * (1 - rib) * (variant != 0) - 0.25 * lap - 0.35 * screws
    shade = shade + 0.006 * (c.grit() + c.clouds()) + 0.015 * c.draws(2).take((X // 128).astype(int))
    color = blend(rgb((232, 232, 230)) * shade, (140, 128, 112), runs)
    return Surface(2.0, color, depth_mm * rib + 0.7 * c.swell() + 2 * screws, 0.42 + 0.6 * runs)


def pattern(c: Canvas, variant: int) -> Surface:
    """Checkers, stripes, dots, blotches and shards, for looks that no real place has."""
    count = c.integer(2, 7)
    if variant == 0:
        ink = ramp(wave(X, count) * wave(Y, count), -0.02, 0.02)
    elif variant == 1:
        ink = ramp(wave(X * c.integer(0, 1) + Y * c.pick((-1, 1)), count + 1) + c.between(-0.5, 0.5), -0.08, 0.08)
    elif variant == 2:
        radius = c.between(0.2, 0.4) * SIDE / count
        ink = ramp(np.sqrt(seam(X, count) ** 2 + seam(Y, count) ** 2), radius + 0.7, radius - 0.7)
    elif variant == 3:
        ink = 0.6 * ramp(c.noise(count, 20, 2.2), 0.1, 0.2) + 0.4 * ramp(c.noise(count, 20, 2.2), 0.3, 0.4)
    else:
        ink = c.draws((count + 3) ** 2, 0, 1).take(c.cells(count + 3, count + 3, 0)[0])
    color = rgb((236, 236, 236)) * (1 - c.between(0.35, 0.7) * ink) * (1 + 0.012 * (c.mottle() + c.clouds()))
    return Surface(c.between(0.8, 2.5), color, 0.1 * c.grit(), c.between(0.35, 0.8) + 0.1 * ink)
