import numpy as np
import pytest

from icarus_mj import InputError, generate, load_map
from icarus_mj.flyable import require_flyable
from randomization.roles import look

BOX = 'type="box" size="0.01 0.6 0.4"'


def site(number, shape=BOX, x=4):
    return f'<site name="gate_{number}" {shape} pos="{x} 0 1.5"/>'


def test_gates_are_read_in_the_order_of_their_numbers_and_in_their_bodies_poses(write_map):
    turned = f'<body pos="60 1 2" euler="0 0 90"><site name="gate_11" {BOX} pos="1 0 0"/></body>'
    scene = load_map(write_map(turned + "".join(site(k, x=5 * k + 5) for k in range(10, -1, -1)), goal=None))
    require_flyable(scene, 0.19)
    assert scene.goal is None and scene.gates["pos"][:11, 0].tolist() == list(range(5, 60, 5))
    np.testing.assert_allclose(scene.gates["pos"][11], [60, 2, 2])
    np.testing.assert_allclose(scene.gates["axes"][11], [[0, 1, 0], [-1, 0, 0], [0, 0, 1]], atol=1e-12)
    assert scene.time_limit == pytest.approx((55 + np.linalg.norm([5, 2, 0.5])) / 2)


@pytest.mark.parametrize(
    ("shape", "half", "is_round"),
    [
        (BOX, [0.6, 0.4], False),
        ('type="ellipsoid" size="0.01 0.6 0.4"', [0.6, 0.4], True),
        ('type="cylinder" size="0.01 0.5 0.5"', [0.5, 0.5], True),
        ('size="0.7"', [0.7, 0.7], True),
    ],
)
def test_a_sites_shape_is_the_opening(write_map, shape, half, is_round):
    (gate,) = load_map(write_map(site(0, shape), goal=None)).gates
    assert gate["half"].tolist() == half and gate["round"] == is_round


def test_bare_geoms_of_a_gates_body_look_as_a_generated_gate_does(write_map):
    parts = '<geom size=".1" pos="4 1 1"/><geom name="steel" size=".1"/><body><geom size=".1" pos="4 -1 1"/></body>'
    body = f'<geom type="plane" size="100 100 1"/><geom size=".1" pos="9 9 9"/><body>{site(0)}{parts}</body>{site(1)}'
    looks = load_map(write_map(body, goal=None)).geoms["look"].tolist()
    assert looks == [look("floor"), look("ball", 1), look("gate"), look("steel"), look("gate")]
    plain = (generate("track-easy", seed, venue="bare", stands=0) for seed in range(10))
    assert {looks[0], looks[2]} in [set(scene.geoms["look"].tolist()) for scene in plain]


PATH = '<custom><numeric name="path:b" data="0 0 0 0 1 0"/><numeric name="timing:b" data="1 0"/></custom>'


@pytest.mark.parametrize(
    ("body", "head", "message"),
    [
        (site(0) + site(2), "", "gate_1 is missing"),
        (site(1), "", "gate_0 is missing"),
        (site(0) + site("00"), "", "given twice"),
        (site(0, ""), "", "has no opening"),
        (site(0, 'type="cylinder" size="0.5 0.01"'), "", "passed along their x"),
        (f'<body name="b" mocap="true">{site(0)}</body>', PATH, "moving body"),
        (site(0) + '<geom type="box" size=".01 .6 .4" pos="4 0 1.5"/>', "", "gate_0 is blocked"),
        (site(0), '<custom><numeric name="bounds" data="-1 -1 0 3 1 3"/></custom>', "gate_0 lies outside"),
        ("".join(map(site, range(257))), "", "the limit is 256"),
    ],
    ids=lambda value: value[:20],
)
def test_gates_that_cannot_be_flown_are_refused(write_map, body, head, message):
    with pytest.raises(InputError, match=f"map.xml: .*{message}"):
        require_flyable(load_map(write_map(body, head, goal=None)), 0.19)
