import json
from dataclasses import replace

import numpy as np
import onnx
import pytest

from icarus_mj import Env, EnvConfig, InputError, generate, load_config, load_policy
from icarus_mj.deploy import export
from icarus_mj.deploy.exported import KEY, Exported
from icarus_mj.deploy.graph import Whole, raw_inputs
from icarus_mj.episodes import Trial, assigned
from icarus_mj.paths import ROOT
from icarus_mj.policy.config import PolicyConfig
from icarus_mj.policy.file import SHIPPED, build_actor
from icarus_mj.policy.parallax import PERIOD_M
from icarus_mj.tasks.config import OBSERVATIONS


@pytest.mark.parametrize("name", [*sorted(path.stem for path in SHIPPED.glob("*.pt")), "untrained"])
def test_onnx_matches_torch_over_whole_episodes(name, exported, untrained):
    name = untrained if name == "untrained" else name
    policy, model = load_policy(name), Exported(exported(name))
    cfg = policy.env_config(["num_envs=2"])
    scene = generate("track-medium" if cfg.task.name == "race" else "corridor-medium", 3)
    env = Env(cfg, assigned([Trial(scene, np.uint64(key), 5.0) for key in (1, 2)], 2, "test"))
    obs, memory, ours, theirs = env.reset(), np.zeros((2, model.memory_size), "f4"), [], []
    carried = obs["state"].new_zeros(memory.shape)
    while env.episode.min() == 0:  # each runtime keeps its own memory, so errors may add up
        going = ~obs["first"][:, None]
        action, memory = model.step_batch(raw_inputs(env, obs) | {"memory": memory * going.numpy()})
        expected, carried = policy.actor.decide(obs.get("image"), obs["state"], carried * going)
        expected, carried = expected.detach(), carried.detach()
        ours.append(action), theirs.append(expected.numpy())
        obs = env.step(expected).obs
    assert len(ours) > 10 and np.std(theirs, axis=0).max() > 0.01
    print(f"{name}: {len(ours)} steps, at most {np.abs(np.subtract(ours, theirs)).max():.1e} apart")
    # In single precision, torch's own thrust for racer-vision is 1.1e-4 m/s² from its answer in double.
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=4e-4 if name == "racer-vision" else 1e-4)


def test_the_file_takes_only_what_the_policy_uses_and_describes_it(exported, untrained):
    assert list(Exported(exported(untrained)).inputs) == ["image", "accelerometer", "gyro", "last_action", "memory"]
    path = exported("navigator")
    about = Exported(path).about
    assert list(about["inputs"]) == [
        "image",
        "position",
        "attitude",
        "velocity",
        "rates",
        "goal",
        "last_action",
        "memory",
    ]
    assert list(about["inputs"]) == [entry.name for entry in onnx.load(path).graph.input]
    assert about["inputs"]["velocity"].items() >= {"shape": [1, 3], "unit": "m/s", "frame": "world"}.items()
    assert about["camera"]["intrinsics"] == pytest.approx([32, 32, 31.5, 31.5])
    assert (about["rate_hz"], about["action"]["high"]) == (20, [10, 10, 4, 4])
    assert about["interface"] == load_policy("navigator").interface
    assert str(ROOT).encode() not in path.read_bytes()
    onnx.checker.check_model(path)


def test_a_racer_that_finds_gates_in_its_image_asks_for_neither_gates_nor_position():
    pilot = load_policy("racer-pilot")
    terms = "task.observations=[body_velocity,up,rates,accelerometer]"
    cfg = load_config(EnvConfig, pilot.interface, overrides=["images=true", terms])
    finder = replace(pilot, actor=build_actor(PolicyConfig("finder"), cfg, pilot.actor.head.limits, 12))
    motion = ["attitude", "velocity", "rates", "accelerometer"]
    assert Whole(finder, cfg).names == ["image", *motion]
    assert Whole(pilot, pilot.env_config()).names == ["position", *motion, "gates"]


def test_the_origin_may_be_far_away(exported):
    model = Exported(exported("navigator"))
    inputs = {name: np.full(entry["shape"][1:], 0.5) for name, entry in model.inputs.items()}
    images, actions = np.random.default_rng(0).integers(256, size=(2, 64, 64, 3)), []
    for origin in (0, 5e6, 5000 * PERIOD_M + PERIOD_M / 2):  # the last is where the graph's own origin moves
        carried = model.first()
        for x, image in zip((origin - 0.2, origin + 0.2), images, strict=True):
            places = {"position": [x, 0, 0], "goal": [origin + 1.23, 0.1, 0], "image": image}
            action, carried["memory"] = model.step(inputs | places | carried)
        actions.append(action)
    np.testing.assert_allclose(actions[1:], [actions[0]] * 2, atol=2e-3)


def test_a_users_term_may_depend_on_where_the_vehicle_is(monkeypatch):
    policy = load_policy()
    cfg = policy.env_config()
    monkeypatch.setitem(OBSERVATIONS, "rates", lambda sensed, cfg: (sensed.pos > 3).to(sensed.pos))
    whole = Whole(policy, cfg)
    low, high = (whole.example | {name: whole.example[name] + z for name in ("position", "goal")} for z in (0, 5))
    actions = [whole(*map(inputs.get, whole.names))[0] for inputs in (low, high)]
    assert "rates" not in whole.names and (actions[0] - actions[1]).abs().max() > 1e-3


def test_actions_stay_within_limits_on_wild_inputs(exported):
    model = Exported(exported("navigator"))
    inputs = {name: np.full(entry["shape"][1:], 200) for name, entry in model.inputs.items()}
    action = np.abs(model.step(inputs | {"attitude": [1, 0, 0, 0]})[0])
    assert (action <= model.about["action"]["high"]).all() and (action == model.about["action"]["high"]).any()


def test_a_file_reads_no_other_and_must_agree_with_its_description(exported, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model, about = onnx.load(exported("navigator")), Exported(exported("navigator")).about
    onnx.save(onnx.load(exported("navigator")), "split.onnx", save_as_external_data=True, location="weights")
    del about["inputs"]["goal"]
    for name, description in (("short.onnx", about), ("bare.onnx", {"format": 1})):
        onnx.helper.set_model_props(model, {KEY: json.dumps(description)})
        onnx.save(model, name)
    for name in ("split.onnx", "short.onnx", "bare.onnx"):
        with pytest.raises(InputError, match="damaged"):
            Exported(name)


def test_bad_files_and_names_are_refused(exported, tmp_path, capsys):
    model, path = onnx.load(exported("navigator")), tmp_path / "p.onnx"
    whole = model.SerializeToString()
    onnx.helper.set_model_props(model, {KEY: json.dumps({"format": 99})})
    newer = model.SerializeToString()
    onnx.helper.set_model_props(model, {})
    for content, message in ((whole[:999], "damaged"), (model.SerializeToString(), "not an ONNX"), (newer, "upgrade")):
        path.write_bytes(content)
        with pytest.raises(InputError, match=message):
            Exported(path)
    for words in (["--policy", "nobody", "--out", str(path)], ["--out", str(tmp_path / "best.pt")]):
        with pytest.raises(SystemExit):
            export.main(words)
        assert capsys.readouterr().err.count("\n") == 1
    assert path.read_bytes() == newer and len(list(tmp_path.iterdir())) == 1
