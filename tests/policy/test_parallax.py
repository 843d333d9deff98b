import numpy as np
import pytest
import torch

import icarus_mj
from icarus_mj.policy.parallax import INVERSE_DEPTHS, KEY_M, LATENCY_S, Parallax
from icarus_mj.rendering.config import CameraConfig

CAMERAS = [
    {},
    {"width": 96, "height": 48, "tilt_deg": 15, "position": [0.1, 0.05, 0], "intrinsics": [40, 36, 50, 20]},
    {"lens": "fisheye", "fovy": 110, "distortion": [0.05, 0.0]},
]


def state_at(pos, quat=(1, 0, 0, 0), rate=(0, 0, 0)):
    return torch.tensor([[0.0] * 6 + [*rate] + [0.0] * 9 + [*pos, *quat]], dtype=torch.float32)


def picture(scene, camera, pos, quat):
    return torch.from_numpy(icarus_mj.render(scene, [pos], [quat], camera=camera).rgb)


@pytest.mark.parametrize("camera", CAMERAS)
@pytest.mark.parametrize("plane", [1, 3])
def test_the_least_cost_is_at_the_true_depth(write_map, camera, plane):
    """Tiles of many colours lie square to the camera's axis, at one of the depths that are tried."""
    cfg, rng = CameraConfig(**camera), np.random.default_rng(0)
    pitch, distance = -np.radians(cfg.tilt_deg), 1 / INVERSE_DEPTHS[plane]
    spots = np.mgrid[-9:10, -9:10].reshape(2, -1).T * distance / 7
    tiles = "".join(
        f'<geom type="box" size=".001 {distance / 14} {distance / 14}" pos="{distance} {y} {z}" '
        f'material="m{rng.integers(20)}"/>'
        for y, z in spots
    )
    paints = "".join('<material name="m{}" rgba="{} {} {} 1"/>'.format(n, *rng.uniform(0.2, 1, 3)) for n in range(20))
    place = "{} {} {}".format(*cfg.position)
    body = f'<body pos="{place}" quat="{np.cos(pitch / 2)} 0 {np.sin(pitch / 2)} 0">{tiles}</body>'
    scene = icarus_mj.load_map(write_map(f"{body}</worldbody><asset>{paints}</asset><worldbody>"))

    yaw_rate, layer = 2.0, Parallax(cfg)  # it has turned on since the image was taken
    quats = [(np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)) for yaw in (0.1, 0.1 + yaw_rate * LATENCY_S)]
    before, level = (-0.5, 0.15, 0.05), (1, 0, 0, 0)
    then = layer.key(picture(scene, camera, before, quats[0]), state_at(before, quats[1], (0, 0, yaw_rate)))
    features = layer.compare(layer.key(picture(scene, camera, (0, 0, 0), level), state_at((0, 0, 0))), then)
    assert (features[0, 2:-2, 2:-2].argmin(2) == plane).float().mean() > 0.6  # by chance, a fifth


def test_it_compares_with_an_image_from_at_least_the_baseline_back():
    layer, rng = Parallax(CameraConfig()), torch.Generator().manual_seed(0)
    images = torch.randint(256, (12, 1, 64, 64, 3), generator=rng, dtype=torch.uint8)
    places = [0.4 * KEY_M * min(step, 8) for step in range(12)]  # it stops, and keeps what it has
    past = torch.zeros(1, layer.past)
    for step, older in enumerate([0, 0, 0, 0, 0, 0, 3, 3, 3, 3, 3, 3]):
        now, then = ((images[n], state_at((places[n], 0, 0))) for n in (step, older))
        features, past = layer(*now, past)
        assert torch.equal(features, layer.compare(layer.key(*now), layer.key(*then)))
        assert (features.abs().max() > 1) == (step > 0)


def test_a_repeated_image_keeps_its_pose_and_a_jump_or_a_turn_renews_the_history():
    layer, rng = Parallax(CameraConfig()), torch.Generator().manual_seed(0)
    images = torch.randint(256, (3, 1, 64, 64, 3), generator=rng, dtype=torch.uint8)
    _, past = layer(images[0], state_at((0, 0, 0)), torch.zeros(1, layer.past))
    features, past = layer(images[1], state_at((0.2, 0, 0)), past)
    repeated, unchanged = layer(images[1], state_at((0.9, 0, 0)), past)
    assert torch.equal(repeated, features) and torch.equal(unchanged, past)
    assert layer(images[2], state_at((5, 0, 0)), past)[0].abs().max() < 1

    turned = [
        (images[n], state_at((0.2, 0, 0), (np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)))) for n, yaw in ((2, 0.3), (0, 0.6))
    ]
    features, _ = layer(*turned[1], layer(*turned[0], past)[1])
    assert torch.equal(features, layer.compare(layer.key(*turned[1]), layer.key(*turned[0])))
