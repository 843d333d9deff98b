import dataclasses

import mujoco
import numpy as np
import pytest
from PIL import Image

from icarus_mj import InputError, generate, load_map, render, save_map
from icarus_mj.rendering.wardrobe import dressed
from icarus_mj.scene.geoms import BARE
from icarus_mj.scene.mjcf_custom import move_bodies
from icarus_mj.scene.mjcf_lights import WHITE_LUX, WHITE_NITS
from randomization.config import LooksConfig

WORLDS = ["corridor-hard", "forest-hard", "warehouse-hard", "spheres-hard"]


def assert_same_world(a, b):
    for name in ("pos", "rot", "half", "kind", "solid", "visible", "look", "keys", "key_s", "phase_s"):
        np.testing.assert_allclose(a.geoms[name], b.geoms[name], atol=1e-4)
    for name in ("start", "start_yaw", "goal", "goal_radius", "time_limit"):
        np.testing.assert_allclose(getattr(a, name), getattr(b, name), atol=1e-4)
    for name in ("goal_normal", "starts", "bounds", "doorways", "lamps", "route"):
        np.testing.assert_equal(getattr(a, name), getattr(b, name))


def test_every_primitive_survives_writing_and_reading(clutter, tmp_path):
    scene = clutter(0, '<geom type="plane" size="0 0 1" group="3"/><geom size="1" contype="0" conaffinity="0"/>')[0]
    save_map(scene, tmp_path / "copy.xml")
    assert_same_world(scene, load_map(tmp_path / "copy.xml"))


def test_rules_and_motion_survive_and_mujoco_can_play_them(clutter, tmp_path):
    scene, keys = clutter(1)[0], np.random.default_rng(0).uniform(-1, 1, (9, 3)).astype(np.float32)
    geoms = scene.geoms.copy()
    for moving, first, count, phase_s in ((slice(3, 5), 0, 5, 0.0), (slice(5, 6), 5, 3, 1.7), (slice(9, 10), 8, 1, 0)):
        geoms[["first_key", "keys", "key_s", "phase_s"]][moving] = first, count, 0.4, phase_s
    rules = {
        "bounds": np.array([[-7.0] * 3, [8.5] * 3]),
        "lamps": np.zeros((0, 3)),
        "goal_normal": np.array([0, 1.0, 0]),
    }
    scene = dataclasses.replace(scene, geoms=geoms, keys=keys, starts=keys.astype(float), start_yaw=2.0, **rules)
    save_map(scene, tmp_path / "copy.xml")
    copy, model = load_map(tmp_path / "copy.xml"), mujoco.MjModel.from_xml_path(str(tmp_path / "copy.xml"))
    assert_same_world(scene, copy)
    assert model.nmocap == 3
    data, eye = mujoco.MjData(model), np.array([-6.0, 0, 0])
    rays = np.dstack([np.ones((48, 48)), *(1 - (np.mgrid[:48, :48][::-1] + 0.5) / 24)]).reshape(-1, 3)
    for time_s in (0.0, 0.5, 2.3, 7.1):
        move_bodies(model, data, time_s)
        mujoco.mj_forward(model, data)
        exact = np.array(
            [mujoco.mj_ray(model, data, eye, ray, np.uint8([1, 1, 1, 0, 0, 0]), True, -1, None) for ray in rays]
        )
        for world in (scene, copy):
            depth = render(world, [eye], [[1, 0, 0, 0]], 48, 48, time_s=time_s).depth.ravel()
            assert np.isclose(depth, np.where(exact < 0, np.inf, exact), atol=1e-3).mean() > 0.999


@pytest.mark.parametrize("world", WORLDS)
def test_generated_worlds_and_their_looks_survive_writing_and_reading(world, tmp_path):
    bare = generate(world, 0)
    for scene in (bare, dressed(bare, LooksConfig(), "test", np.uint64(1))):
        save_map(scene, tmp_path / "copy.xml")
        copy = load_map(tmp_path / "copy.xml")
        assert_same_world(scene, copy)
        for quality in ("fast", "photo"):
            views = [render(s, [scene.start], [[1, 0, 0, 0]], quality=quality, time_s=1.0).rgb for s in (scene, copy)]
            assert np.abs(views[0].astype(int) - views[1]).mean() < 1.5


def test_classic_looks_survive_writing_and_reading(tmp_path, write_map):
    head = """<asset><texture name="t" builtin="gradient" width="16" rgb1="1 0 0" rgb2="0 0 1"/>
        <material name="m" texture="t" emission=".3"/></asset>"""
    own = load_map(write_map('<light pos="0 0 3" dir="1 0 -.5"/><geom size="1" pos="2 0 1" material="m"/>', head))
    save_map(own, tmp_path / "copy.xml")
    for quality in ("fast", "photo"):
        views = [
            render(s, [own.start], [[1, 0, 0, 0]], quality=quality).rgb for s in (own, load_map(tmp_path / "copy.xml"))
        ]
        assert np.abs(views[0].astype(int) - views[1]).max() <= 2


def test_maps_in_one_folder_share_their_textures_and_keep_their_own(tmp_path):
    scenes = [dressed(generate("corridor-easy", 0), LooksConfig(), "test", np.uint64(key)) for key in (1, 1, 2)]
    counts = []
    for n, scene in enumerate(scenes):
        save_map(scene, tmp_path / "maps" / f"{n}.xml")
        counts.append(len(list((tmp_path / "maps" / "assets").iterdir())))
    assert counts[0] == counts[1] < counts[2]
    first = load_map(tmp_path / "maps" / "0.xml")
    for old, new in zip(scenes[0].geoms["material"], first.geoms["material"], strict=True):
        np.testing.assert_array_equal(scenes[0].materials[old].texture, first.materials[new].texture)
        np.testing.assert_array_equal(scenes[0].materials[old].detail, first.materials[new].detail)


@pytest.mark.parametrize("roles", [("rgb", "normal", "roughness", "metallic"), ("rgb", "normal", "orm")])
def test_layers_of_any_size_are_read(write_map, tmp_path, roles):
    colors = {"rgb": (200, 100, 50), "normal": (100, 140, 250), "roughness": 60, "metallic": 180, "orm": (255, 60, 180)}
    head = ""
    for size, role in enumerate(roles, 1):
        grey = np.isscalar(colors[role])
        Image.new("L" if grey else "RGB", (4 * size, 8), colors[role]).save(tmp_path / f"{role}.png")
        head += f'<texture type="2d" file="{role}.png" nchannel="{1 if grey else 3}"/>'
    layers = "".join(f'<layer role="{role}" texture="{role}"/>' for role in roles)
    head = f'<asset>{head}<material name="m" roughness=".5">{layers}</material></asset>'
    (material,) = load_map(write_map('<geom size="1" material="m"/>', head)).materials
    assert (material.texture == colors["rgb"]).all() and (material.detail == (100, 140, 60, 180)).all()
    assert (material.roughness, material.metallic) == (0.5, 1.0)


def test_photometric_and_image_lights_are_read_at_filaments_exposure(write_map):
    head = '<asset><texture name="t" builtin="flat" rgb1="1 1 1" rgb2="1 1 1" width="8"/></asset>'
    body = f"""<light type="point" diffuse="1 .5 1" intensity="{4 * WHITE_LUX}" range="7"/><light type="directional"/>
        <light type="image" texture="t" intensity="{WHITE_NITS / 2}"/>"""
    lighting = load_map(write_map(body, head)).lighting
    lamp, dark = lighting.lights
    np.testing.assert_allclose(lamp["color"] / (lamp["attenuation"] @ [1, 2, 4]), [1, 0.5, 1], rtol=1e-3)
    assert lamp["reach"] == 7 and not dark["color"].any() and not any(lighting.headlight)
    assert lighting.probe_lights and np.allclose(lighting.probe, 0.5)


def test_sites_bodies_and_materials_are_read(write_map):
    head = '<custom><numeric name="time_limit" data="7"/></custom><asset><material name="m" rgba="0 1 0 1"/></asset>'
    body = """<geom size="1" pos="0 9 0"/><geom size="1" pos="0 9 0" material="m"/>
        <geom size="1" pos="0 9 0" rgba="1 0 0 1"/>
        <body pos="1 2 3" euler="0 0 90"><geom type="capsule" fromto="1 0 0 3 0 0" size=".1"/></body>"""
    scene = load_map(write_map(body, head, start='pos="0 0 1" euler="0 0 90"', goal='pos="0 5 1" size=".3"'))
    assert (scene.time_limit, scene.goal_radius, scene.start_yaw) == pytest.approx((7, 0.3, np.pi / 2))
    assert scene.geoms["material"].tolist() == [BARE, 0, 1, BARE]
    assert [material.color for material in scene.materials] == [(0, 1, 0), (1, 0, 0)]
    np.testing.assert_allclose(scene.geoms[3]["pos"], [1, 4, 3], atol=1e-6)
    np.testing.assert_allclose(scene.geoms[3]["half"], [0.1, 0.1, 1.1], atol=1e-6)


def test_a_map_as_windows_saves_it_is_the_same(write_map, tmp_path):
    clean = write_map('\n<geom size="1" pos="3 2 0"/>\n')
    saved = tmp_path / "mön plan.XML"
    saved.write_text(clean.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert_same_world(load_map(clean), load_map(saved))


MESH = '<mesh name="m" vertex="0 0 0 1 0 0 0 1 0 0 0 1"/>'
SKIN = """<deformable><skin name="hide" vertex="0 0 0 1 0 0 0 1 0" face="0 1 2">
    <bone body="world" bindpos="0 0 0" bindquat="1 0 0 0" vertid="0 1 2" vertweight="1 1 1"/></skin></deformable>"""
ROPE = '<tendon><spatial name="rope"><site site="start"/><site site="goal"/></spatial></tendon>'
VAST = '<asset><hfield name="h" nrow="1000" ncol="1000" size="1 1 1 1"/></asset>'


def numeric(name, data):
    return f'<custom><numeric name="{name}" data="{data}"/></custom>'


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"body": '<geom name="rock" type="sdf" mesh="m"/>', "head": f"<asset>{MESH}</asset>"}, "SDF geom rock is not"),
        (
            {"body": '<flexcomp name="flag" type="grid" dim="2" count="2 2 1"><edge equality="true"/></flexcomp>'},
            "flex flag is not",
        ),
        ({"head": SKIN}, "skin hide is not"),
        ({"head": ROPE}, "spatial tendon rope is not"),
        ({"body": '<light name="glow" type="image"/>'}, "image light glow must"),
        ({"body": '<geom type="hfield" hfield="h"/>' * 3, "head": VAST}, "6,000,000 triangles; the limit is"),
        ({"head": '<asset><mesh file="gone.obj"/></asset>'}, "gone.obj"),
        ({"head": numeric("bounds", "0 0 0 1 1")}, "bounds must hold 6 numbers, not 5"),
        ({"head": numeric("bounds", "0 0 0 1 -1 1")}, "bounds must be the least"),
        ({"head": numeric("path:cart", "0 0 0")}, 'needs a body named "cart"'),
        ({"head": numeric("path:cart", "0 0 0"), "body": '<body name="cart" mocap="true"/>'}, "needs timing:cart"),
        ({"start": None}, 'no site named "start"'),
        ({"body": '\n\n<geom siz="1"/>'}, "line 3"),
        ({"body": '<geom size="1" pos="1e6 0 0"/>'}, "within 10000 m"),
        ({"body": "<light/>" * 65}, "65 lights; the limit is 64"),
        ({"head": numeric("time_limit", -1)}, "time_limit must be a positive"),
    ],
)
def test_bad_maps_get_one_line_with_the_file_and_the_cause(write_map, parts, message):
    with pytest.raises(InputError, match=f"map.xml: .*{message}") as error:
        load_map(write_map(**parts))
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("role", "mode", "message"),
    [
        ("opacity", "L", "opacity layer of material m"),
        ("emissive", "RGBA", "emissive layer"),
        ("rgba", "RGBA", "leaf has transparent"),
    ],
)
def test_layers_that_cannot_be_drawn_are_refused(write_map, tmp_path, role, mode, message):
    Image.new(mode, (4, 4)).save(tmp_path / "leaf.png")
    head = f"""<asset><texture type="2d" file="leaf.png" nchannel="{len(mode)}"/>
        <material name="m"><layer role="{role}" texture="leaf"/></material></asset>"""
    with pytest.raises(InputError, match=f"map.xml: .*{message}"):
        load_map(write_map('<geom size="1" material="m"/>', head))
