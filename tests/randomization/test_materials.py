import numpy as np
import pytest

from randomization.materials.bank import KINDS, VARIANTS, material_bank
from randomization.materials.texture import tilt


def of_kind(kind):
    return [texture for texture in material_bank("train") if texture.kind == kind]


def period_m(profile, size_m):
    """Of the lowest frequency that is nearly as strong as the strongest."""
    spectrum = np.abs(np.fft.rfft(profile - profile.mean()))
    return size_m / np.argmax(spectrum > 0.6 * spectrum.max())


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_keeps_the_contract(kind):
    assert len(of_kind(kind)) == VARIANTS
    for texture in of_kind(kind):
        assert (texture.albedo.shape, texture.detail.shape) == ((256, 256, 3), (256, 256, 4))
        assert texture.albedo.dtype == texture.detail.dtype == np.uint8
        assert not texture.albedo.flags.writeable
        assert (texture.size_m == 0) == (kind in ("cardboard", "sign", "door", "crate"))
        assert np.hypot(*(texture.detail[..., :2].T - 128.0)).max() < 128
        mean = texture.albedo.mean((0, 1))
        assert 45 < mean.max() < 240 and texture.albedo[..., 1].std() > 1
        assert texture.paintable == (kind in ("plaster", "paint", "corrugated", "pattern"))
        assert not texture.paintable or (mean.min() > 120 and np.ptp(mean) < 10)
        assert texture.detail[..., 3].any() == (kind in ("metal", "door"))


@pytest.mark.parametrize("axis", [0, 1])
def test_repeats_have_no_seam(axis):
    for i, texture in enumerate(material_bank("train")):
        if texture.size_m:
            green = texture.albedo[..., 1].astype(np.float32)
            steps = np.abs(green - np.roll(green, 1, axis)).mean(1 - axis)
            assert steps[0] < 1.25 * steps[1:].max(), (texture.kind, i % VARIANTS)


def test_no_blotch_betrays_the_repeat():
    for texture in material_bank("train"):
        if texture.size_m and texture.kind != "pattern":
            quarters = texture.albedo[..., 1].reshape(2, 128, 2, 128).mean((1, 3))
            assert np.ptp(quarters) < 0.15 * quarters.mean(), texture.kind


def test_bricks_and_ceilings_are_at_true_scale():
    for kind, pitch_m in (("brick", 0.075), ("panel", 0.6)):
        for texture in of_kind(kind):
            assert period_m(texture.detail[..., 2].mean(1), texture.size_m) == pytest.approx(pitch_m)


def test_ribs_and_furrows_run_upwards():
    for texture in of_kind("corrugated") + of_kind("bark")[:2]:
        assert texture.detail[..., 0].std() > 1.2 * texture.detail[..., 1].std()


def test_a_bump_faces_outwards():
    height = np.zeros((5, 5), np.float32)
    height[2, 2] = 2
    right, up = tilt(height, 1.0)
    assert [right[2, 3], right[2, 1], up[1, 2], up[3, 2]] == pytest.approx(np.array([1, -1, 1, -1]) / 2**0.5)


def test_the_top_edge_of_a_brick_faces_up():
    up = of_kind("brick")[0].detail[..., 1].mean(1) - 128
    assert up[1] > 10 and up[-2] < -10  # a joint lies along the top of the image


def test_splits_share_no_texture_and_repeat_themselves():
    train = [texture.albedo.tobytes() for texture in material_bank("train")]
    others = [texture.albedo.tobytes() for split in ("validation", "test") for texture in material_bank(split)]
    assert len(set(train + others)) == 3 * len(train)
    assert train == [texture.albedo.tobytes() for texture in material_bank.__wrapped__("train")]
