import numpy as np

from randomization.config import LooksConfig
from randomization.looks import draw_materials, texture_choices
from randomization.materials.bank import material_bank
from randomization.roles import ROLES, look
from randomization.streams import episode_keys

KEYS = episode_keys(0, "train", np.arange(400), 0)


def draw(keys, wild):
    bank = material_bank("train")
    paintable = np.array([texture.paintable for texture in bank])
    drawn = draw_materials(LooksConfig(wild=[wild, wild]), keys, texture_choices(bank, [], 0.5), paintable)
    return drawn, np.array([texture.kind for texture in bank])[drawn.texture]


def test_looks_run_from_plausible_to_wild():
    (plain, kinds), (wild, any_kinds) = draw(KEYS, 0.0), draw(KEYS, 1.0)
    for name, role in ROLES.items():
        assert set(kinds[:, look(name)]) == set(role.kinds)
    assert len(set(any_kinds[:, look("trunk")])) > 15
    assert np.abs(plain.stretch - 1).max() < 0.11 and wild.stretch.max() > 2
    red, green, blue = plain.color[:, look("marking")].T
    assert (red >= green).all() and (green > blue).all()  # yellow


def test_a_worlds_looks_do_not_depend_on_the_batch():
    for together, alone in zip(draw(KEYS, 0.3)[0], draw(KEYS[7:8], 0.3)[0], strict=True):
        assert (together[7] == alone[0]).all()
