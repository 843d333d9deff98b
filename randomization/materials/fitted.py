"""Recipes for things that cover one face of a box: cartons, crates, doors and signs."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from randomization.materials.canvas import SIDE, Canvas, Rgb, Surface, X, Y, blend, ramp, rgb, seam, wave
from randomization.materials.manufactured import grain
from randomization.materials.texture import Field

_INK, _PAPER = (36, 34, 34), (232, 231, 224)
_BORDER = np.minimum(seam(X, 1), seam(Y, 1))  # texels to the face's edge
_TITLES: tuple[tuple[float, float, int], ...] = (  # a carton's largest print: x, y and size
    (128, 104, 28),
    (58, 40, 14),
    (70, 120, 20),
    (128, 96, 28),
    (192, 226, 14),
)
_RULES = (
    "Visitors must report to the office.",
    "Keep all fire doors closed.",
    "Wear safety shoes in this area.",
    "Do not block the gangways.",
    "Report every spill at once.",
    "Leave by the nearest exit.",
    "Do not use the lift in a fire.",
    "First aid is at the front desk.",
    "Switch off the lights as you go.",
    "The alarm is tested on Mondays.",
)


def _inside(left: float, top: float, right: float, bottom: float) -> Field:
    """Texels to the nearest side of a rectangle, negative outside it."""
    return np.minimum(np.minimum(X - left, right - X), np.minimum(Y - top, bottom - Y))


def _box(left: float, top: float, right: float, bottom: float) -> Field:
    return ramp(_inside(left, top, right, bottom), -0.5, 0.5)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def _text(*lines: tuple[str, float, float, int]) -> Field:
    """Coverage by lines of (words, centre x, centre y, size). Large ones are bold."""
    image = Image.new("L", (SIDE, SIDE))
    draw = ImageDraw.Draw(image)
    for words, x, y, size in lines:
        draw.text((x, y), words, 255, _font(size), "mm", stroke_width=size // 26)
    return np.asarray(image, np.float32) / 255


def _shape(*corners: tuple[float, float]) -> Field:
    image = Image.new("L", (2 * SIDE, 2 * SIDE))
    ImageDraw.Draw(image).polygon([(2 * x, 2 * y) for x, y in corners], 255)
    return np.asarray(image.reduce(2), np.float32) / 255


def _arrow(x: float, y: float, dx: float, dy: float) -> Field:
    """Centred on (x, y), with its tip (dx, dy) from there."""
    outline = ((-1, -0.2), (0.2, -0.2), (0.2, -0.55), (1, 0), (0.2, 0.55), (0.2, 0.2), (-1, 0.2))
    return _shape(*((x + a * dx - b * dy, y + a * dy + b * dx) for a, b in outline))


def _code(c: Canvas) -> str:
    return f"{c.pick('ABCDKMRT')}{c.pick('EHLNSX')}-{c.integer(1000, 9999)}"


def cardboard(c: Canvas, variant: int) -> Surface:
    """Cartons with tape, a shipping label and print."""
    base = c.near(((172, 142, 106), (152, 124, 94), (184, 158, 122), (210, 206, 196), (164, 136, 104))[variant])
    flutes, dents = wave(X, 64), c.noise(3, 60, 1.8)
    worn = ramp(_BORDER + 1.5 * c.mottle(), 5, 0) + 0.5 * c.cracks(0.2) + 0.4 * ramp(c.clouds(), 0.8, 2.5)
    color = base * (1 + 0.016 * (c.clouds() + c.grit()) + 0.008 * flutes - 0.14 * worn - 0.1 * c.scratches(16, 40))
    title = c.pick((("FRAGILE", "THIS SIDE UP"), ("NORDPAK", "KEEP DRY"), ("PARTS", "HEAVY"))[variant % 3])
    x, y, size = _TITLES[variant]
    printed = _text((title, x, y + c.between(-6, 6), size), (f"{_code(c)}  QTY {c.integer(2, 48)}", 62, 230, 12))
    if variant in (0, 2, 4):
        x, y = (34, 190) if variant == 0 else (c.between(180, 206), 40)
        printed += _arrow(x, y, 0, -16) + _arrow(x + 22, y, 0, -16) + _box(x - 10, y + 19, x + 32, y + 23)
    if variant == 3:
        printed += _box(-1, 122, 257, c.between(130, 150))
    ink = c.pick((_INK, (150, 40, 34), (36, 58, 110)))
    color = blend(color, ink, printed * ramp(c.grit(), -6, 1) * 0.85)
    middle = c.between(122, 134)
    tape = _box(middle - 17, -1, middle + 17, c.between(50, 78)) + _box(middle - 17, 238, middle + 17, 257)
    if variant in (1, 4):
        color = color * (1 - 0.55 * ramp(np.abs(X - 128), 1.5, 0.3))
        tape = _box(middle - 17, -1, middle + 17, 257)
    color = blend(color, c.pick(((142, 100, 54), (196, 166, 116))), tape * (0.7 + 0.05 * c.streaks()))
    x, y = (
        c.between(14, 26) if variant == 4 else c.between(150, 164),
        c.between(*((30, 90) if variant in (1, 4) else (138, 160))),
    )
    label = _box(x, y, x + 80, y + 62)
    bars = (c.draws(SIDE // 2).repeat(2) > 0) * _box(x + 8, y + 34, x + 72, y + 55)
    address = _text((_code(c), x + 40, y + 11, 12), (f"DOCK {c.integer(1, 40)}", x + 40, y + 24, 12))
    color = blend(blend(color, _PAPER, label), _INK, 0.9 * (bars + address))
    return Surface(0, color, 0.08 * flutes + 0.6 * dents + 0.3 * tape - 0.8 * worn, 0.85 - 0.5 * tape - 0.25 * label)


def crate(c: Canvas, variant: int) -> Surface:
    """Boards or plywood in a nailed frame, stencilled, some with a brace."""
    base = c.near(((192, 168, 128), (158, 130, 96), (134, 124, 108), (182, 154, 116), (96, 100, 74))[variant])
    rows, width = (5, 6, 7, 1, 4)[variant], c.between(22, 30)
    board, edge = c.courses(rows, 1)
    boards = grain(c, board) * (1 + 0.07 * c.draws(rows).take(board)) * (1 - 0.65 * ramp(edge, 2, 0.6))
    stencil = _text((c.pick(("EXPORT", "CARGO", "TOOLS", "FRAGILE")), 128, 104, 36), (_code(c), 128, 150, 28))
    stencil *= ramp(c.mottle(), -3, 0.5) * ramp(seam(X, 15), 0.3, 1)
    color = blend(base * boards, (214, 206, 170) if variant == 4 else _INK, 0.8 * stencil)
    outside = _BORDER - width
    if variant in (1, 2):
        outside = np.minimum(outside, np.abs(X - Y if variant == 1 else X + Y - SIDE) * 0.707 - width / 2)
    frame, post = ramp(outside, 0.5, -0.5), ramp(seam(X, 1), width + 0.5, width - 0.5)
    timber = grain(c, board * 0)
    timber = (timber + (timber.T * 0.95 - timber) * post) * (1 - 0.35 * ramp(np.abs(seam(X, 1) - width), 1.2, 0))
    color = blend(color * (1 - 0.4 * ramp(outside, 7, -1) ** 2), base * timber * 1.04, frame)
    nails = ramp(np.sqrt((seam(X, 1) - width / 2) ** 2 + seam(Y - 21, 6) ** 2), 2.4, 1.2)
    color = blend(color, (62, 56, 52), nails) * (1 + 0.025 * c.clouds() - 0.15 * ramp(_BORDER, 3, 0))
    return Surface(0, color, 10 * ramp(outside, 1.5, -1.5) + 4 * boards * (1 - frame), 0.8 - 0.3 * nails)


def door(c: Canvas, variant: int) -> Surface:
    """Leaves of 0.9 by 2.1 m: veneered, panelled, a steel fire door, half glazed and louvred."""
    painted = c.pick(((62, 88, 122), (134, 50, 44), (66, 98, 82), (112, 118, 124)))
    base = c.near(((176, 134, 86), (222, 220, 212), painted, (116, 78, 52), (160, 164, 164))[variant])
    figure = grain(c, np.zeros((SIDE, SIDE), np.intp)).T if variant in (0, 3) else 1 + 0.008 * c.clouds()
    height = 0.2 * c.swell()
    panels = {1: ((18, 112), (146, 228)), 3: ((146, 218),)}.get(variant, ())
    for top, bottom in panels:
        for left, right in ((38, 116), (140, 218)):
            depth = np.minimum(np.minimum(X - left, right - X), 2.33 * np.minimum(Y - top, bottom - Y))
            groove = ramp(np.abs(depth - 5), 6, 1)
            figure, height = figure * (1 - 0.2 * groove), height - 7 * groove
    if variant == 4:
        slats = _box(56, 172, 200, 216) * (0.5 + 0.5 * wave(Y, 52))
        figure, height = figure * (1 - 0.6 * slats), height - 5 * slats
    grime = ramp(c.mottle(), -1, 2) * (ramp(Y, 190, 256) + ramp(np.hypot(X - 222, 2.3 * (Y - 126)), 60, 0))
    color = base * (figure * (1 - 0.14 * grime - 0.12 * c.scratches(20, 20)))
    glass = np.zeros_like(height)
    if window := {0: (160, 34, 200, 116), 2: (88, 40, 168, 96), 3: (42, 22, 214, 120)}.get(variant):
        left, top, right, bottom = window
        bead, glass = _box(left - 6, top - 3, right + 6, bottom + 3), _box(*window)
        color = blend(color * (1 - 0.3 * bead), rgb((44, 54, 60)) * (1.25 - Y / 200 + 0.06 * c.swell()), glass)
        height = height * (1 - glass) + 4 * bead - 6 * glass
    if variant in (0, 4):
        plate = _box(62, 52, 126, 66)
        color = blend(blend(color, _PAPER, plate), _INK, _text((str(c.integer(101, 499)), 94, 59, 12)))
    lever = _box(24, 131, 232, 137) if variant == 2 else _box(186, 128, 230, 131)
    steel = np.maximum(lever, _box(218, 122, 234, 144))
    steel += _box(4, 28, 9, 40) + _box(4, 204, 9, 216) + _box(12, 228, 244, 252) * (variant != 1)
    color *= 1 - 0.5 * np.maximum(np.roll(steel, 2, 0), np.roll(steel, -1, 1))
    color = blend(color, rgb((186, 186, 184)) * (1 + 0.03 * c.streaks().T - 0.15 * grime + 0.12 * lever), steel)
    color *= 1 - 0.6 * ramp(np.minimum(seam(X, 1), 2.33 * seam(Y, 1)), 4, 1)
    return Surface(0, color, height + 2 * steel + 5 * lever, 0.42 + 0.15 * grime - 0.34 * glass, steel)


def sign(c: Canvas, variant: int) -> Surface:
    """An exit, a warning, a notice, a poster and a prohibition."""
    layers: list[tuple[Rgb, Field]]
    if variant == 0:
        word = _text((c.pick(("EXIT", "EXIT", "WAY OUT")), 128, 78, 46 + c.integer(0, 4)))
        rim = ramp(np.abs(_BORDER - 10), 3, 2)
        base, layers = (20, 128, 74), [(_PAPER, word + rim + _arrow(128, 170, c.pick((-74, 74)), 0))]
    elif variant == 1:
        triangle = _shape((128, 18), (216, 166), (40, 166)) - _shape((128, 44), (194, 154), (62, 154))
        hazard = c.pick(("FORKLIFT TRUCKS", "HIGH VOLTAGE", "MIND THE STEP", "LOW HEADROOM"))
        words = _text(("!", 128, 114, 80), (c.pick(("CAUTION", "WARNING")), 128, 194, 36), (hazard, 128, 228, 20))
        base, layers = (232, 188, 30), [(_INK, triangle + words + ramp(np.abs(_BORDER - 7), 2.5, 1.5))]
    elif variant == 2:
        body = [(str(rule), 128, 94 + 22 * i, 14) for i, rule in enumerate(c.rng.permutation(_RULES)[:7])]
        head = _text((c.pick(("NOTICE", "SAFETY", "FIRE PLAN")), 128, 40, 36))
        banner = c.pick(((28, 76, 150), (178, 40, 36)))
        base, layers = _PAPER, [(banner, _box(10, 10, 246, 70)), (_PAPER, head), (_INK, _text(*body))]
    elif variant == 3:
        sky, far, near = c.pick(
            (((226, 150, 84), (150, 84, 88), (52, 44, 72)), ((130, 180, 214), (78, 122, 140), (34, 74, 62)))
        )
        hills = [ramp(Y - level - 12 * c.noise(3, 60, 1.8)[:1], 0, 1) for level in (120, 160)]
        sun = ramp(np.hypot(X - c.between(60, 196), Y - 76), 27, 26)
        title = c.pick(("OPEN DAY", "EXPLORE", "SUMMER"))
        words = _text((title, 128, 204, 36), (f"{c.integer(1, 28)} June, main hall", 128, 232, 12))
        base = sky
        layers = [(_PAPER, sun), (far, hills[0]), (near, hills[1]), (_PAPER, words + ramp(_BORDER, 8, 7))]
    else:
        radius = np.hypot(X - 128, Y - 100)
        letter, rule = c.pick((("P", "NO PARKING"), ("GO", "NO ENTRY"), ("USE", "DO NOT USE")))
        slash = ramp(np.abs(X - Y - 28), 10, 9) * (radius < 72)
        words = _text((letter, 128, 100, 80 if len(letter) < 3 else 56), (rule, 128, 216, 28))
        base, layers = _PAPER, [(_INK, words), ((190, 34, 34), np.maximum(ramp(np.abs(radius - 74), 9, 8), slash))]
    color = c.near(base, 0.03)
    for ink, cover in layers:
        color = blend(color, ink, np.minimum(cover, 1))
    dirt = ramp(c.clouds(), 0, 3) + ramp(_BORDER, 3, 0)
    screws = ramp(np.hypot(seam(X, 1) - 18, seam(Y, 1) - 18), 3.5, 2.5) * (variant in (1, 4))
    color = blend(color, (120, 116, 108), np.maximum(0.12 * dirt, screws))
    return Surface(0, color, 0.3 * c.swell() + 2 * screws, c.between(0.3, 0.5) + 0.15 * dirt)
