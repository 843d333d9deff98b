"""Materials and light, as the kernels read them."""

import numpy as np

# How a texture lies on a geom: as MuJoCo lays a 2-D or a cube texture, at true scale, or once over each face.
FLAT, CUBE, TRUE_SCALE, FITTED = range(4)
LEAFY = 1

SURFACE = np.dtype(
    [
        ("scale", "f4", (3,)),  # texture repeats per metre, along the geom's axes
        ("side", "f4"),  # of the texture's finest level
        ("offset", "i4"),  # of the texture in the atlas
        ("tint", "i4"),  # red, green, blue and emission, a byte each
        ("finish", "i4"),  # factors of roughness and metalness, a byte each, and whether it is leafy
        ("mapping", "i2"),
        ("per_size", "i2"),  # whether `scale` counts repeats over the geom's half size instead
    ]
)
LIGHTING = np.dtype(
    [
        ("count", "i4"),  # of lights
        ("ambient", "f4", (3,)),
        ("headlight", "f4", (3,)),
        ("sky", "i4"),  # a packed colour, for quality "fast". The rest is for "photo".
        ("gradient", "f4", (3, 3)),  # ambient light's change along each axis of the normal, by colour
        ("bounce", "f4", (3,)),  # the share of a lamp's light that comes back from the room
        ("probe", "i4"),  # the sky's offset in the atlas
        ("probe_side", "f4"),
        ("probe_gain", "f4", (3,)),
        ("probe_turn", "f4", (2,)),  # cosine and sine about z
        ("fog", "f4"),  # 1/m
        ("fog_color", "f4", (3,)),
    ]
)
