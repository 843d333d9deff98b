from collections import Counter

import gymnasium
import numpy as np
import pytest

from icarus_mj import Env, EnvConfig, InputError, generate, save_map
from icarus_mj.config import load_config
from icarus_mj.episodes import Layouts
from icarus_mj.physics.clearance import swept_distance
from icarus_mj.scene.generators import KINDS
from randomization.streams import episode_keys

KEYS = episode_keys(0, "test", np.arange(600), 0)


def layouts(*overrides):
    return Layouts(load_config(EnvConfig, overrides=overrides).world, 0.19)


def test_a_mix_draws_generators_files_and_folders_by_their_weights(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my maps").mkdir()
    for seed, name in enumerate(["hall.v2.xml", "my maps/a.xml", "my maps/b.xml"]):
        save_map(generate("corridor-easy", seed), name)
    mixed = layouts("world.mix={corridor-easy: 3, spheres-easy: 1, forest-hard: 0, hall.v2.xml: 2, my maps: 4}")
    scenes = mixed(KEYS)
    shares = {name: count / len(KEYS) for name, count in Counter(scene.name for scene in scenes).items()}
    wanted = {"corridor-easy": 0.3, "spheres-easy": 0.1, "hall.v2.xml": 0.2, "my maps/a.xml": 0.2, "my maps/b.xml": 0.2}
    assert shares == pytest.approx(wanted, abs=0.05)
    assert [s.geoms.tobytes() for s in mixed(KEYS[9:4:-1])] == [s.geoms.tobytes() for s in scenes[9:4:-1]]


def test_settings_come_from_a_file_and_the_command_line_and_reach_only_their_kind(tmp_path):
    (tmp_path / "run.yaml").write_text("world:\n  mix: {spheres-easy: 1, corridor-easy: 1}\n  spheres: {length_m: 25}")
    cfg = load_config(EnvConfig, tmp_path / "run.yaml", overrides=["world.movers=2", "world.spheres.movers=5"])
    seen = {(s.name, s.goal[0] == 25, (s.geoms["keys"] > 0).sum()) for s in Layouts(cfg.world)(KEYS[:20])}
    assert seen == {("spheres-easy", True, 5), ("corridor-easy", False, 2)}


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("world.kind=cave", "world.kind must be one of corridor, forest"),
        ("world.forest.tres=4", "world.forest: unknown key 'tres'; did you mean 'trees'"),
        ("world.forest=4", "world.forest is a group of settings"),
        ("world.corridor.obstacles=-1", "world.corridor: obstacles must be at least 0"),
        ("world.corridor.width_m=[5,3]", r"world.corridor: width_m must be \[least, most\]"),
        ("world.corridor.width_m=4", "world.corridor: width_m must be a list"),
        ("world.corridor.bends=[9,9]", "shorter than the corridor is wide"),
        ("world.corridor.obstacles=900", "world.corridor-medium with obstacles=900: none of .* had a route"),
        ("world.corridor.route_clearance_m=4", "none of .* had a route with 4.0 m"),
        ("world.corridor={obstacles: 0, doorways: 0}", r"on the straight line \(blocked\)"),
        ("world.corridor={movers: 1, mover_radius_m: [3, 3]}", "room for its movers"),
        ("world.mix={forest-hard: 0}", "world.mix needs a weight above 0"),
        ("world.mix={forest-hard: -1}", "world.mix.forest-hard must be at least 0"),
        ("world.mix={forest: 1}", "forest: no such map file, folder or generated world .*forest-hard"),
    ],
)
def test_impossible_settings_get_one_line(override, message):
    with pytest.raises(InputError, match=message) as error:
        layouts(override)
    assert "\n" not in str(error.value)


def test_a_map_whose_start_is_too_tight_is_refused_before_training(write_map):
    path = write_map('<geom size="0.1" pos="0.25 0 1.5"/>', goal='pos="9 0 1.5" size="0.5"')
    with pytest.raises(InputError, match=r"the vehicle needs 0\.19 m"):
        Env(load_config(EnvConfig, {"num_envs": 1, "world": {"mix": {str(path): 1}}}))


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_has_a_gymnasium_id_and_its_jittered_starts_are_clear(kind):
    settings = {"world": {"difficulty": "hard", "movers": 3}, "task": {"start_jitter_m": 5}}
    env = gymnasium.make_vec(f"icarus_mj:Icarus/{kind.title()}-v0", num_envs=32, quality="fast", **settings).env
    worlds, pos = env.worlds, env.fleet.pos
    assert {scene.name for scene in worlds.scenes.values()} == {f"{kind}-hard"}
    assert swept_distance(worlds, np.arange(32), pos[:, None]).min() > 0.3 and (pos != worlds.start).all()
    assert ((pos > worlds.bounds[:, 0]) & (pos < worlds.bounds[:, 1])).all()
