import runpy
from contextlib import ExitStack, nullcontext
from unittest.mock import patch

import mujoco
import mujoco.viewer
import numpy as np
import pytest
import yaml
from PIL import Image
from scipy.spatial.transform import Rotation

from eval.scoring import score
from icarus_mj import Env, EnvConfig, load_config
from icarus_mj.paths import ROOT
from icarus_mj.scene import generators
from icarus_mj.tasks.config import OBSERVATIONS, REWARDS
from randomization.events import RANDOMIZERS


def main_of(name):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))["main"]


@pytest.fixture
def forgetful():
    """Leaves no registered function behind."""
    with ExitStack() as stack:
        for table in (OBSERVATIONS, REWARDS, RANDOMIZERS, generators._USERS):
            stack.enter_context(patch.dict(table))
        yield
    generators.NAMES[:] = generators.BUILT_IN


def test_training_with_stable_baselines3(capsys):
    pytest.importorskip("stable_baselines3")
    main_of("train_sb3")(["--steps", "256", "--num-envs", "4", "--episodes", "1"])
    assert "of 1 episodes" in capsys.readouterr().out


def test_own_terms_reach_training_and_evaluation(tmp_path, forgetful):
    main, run, scores = main_of("own_terms"), tmp_path / "run", tmp_path / "scores"
    small = ["steps=32", "num_envs=4", "ppo.horizon=8", "images=false", "policy.network=dense", "imitation.share=0"]
    main(["train", "--out", str(run), *small, "validation.episodes=1", "control_hz=5", "validation.video=false"])
    main(["eval", "--policy", str(run), "--maps", "pillars", "--seeds", "1", "--wind", "0", "--out", str(scores)])
    assert "pillars" in (scores / "episodes.csv").read_text(encoding="utf-8")

    stored = yaml.safe_load((run / "config.yaml").read_text(encoding="utf-8"))
    own = {key: stored[key] for key in ("task", "world", "randomizers", "images")}
    env = Env(load_config(EnvConfig, own, {"num_envs": 32, "dynamics": {"strength": 0}}))
    state = env.reset()["state"]
    assert np.allclose(state[:, -1], env.fleet.pos[:, 2], atol=0.2)
    assert set((env.fleet.draws["dynamics.mass"] - env.fleet.airframe.mass_kg).round(6)) == {0, 0.2}
    assert {scene.name for scene in env.worlds.scenes.values()} == {"pillars"}
    assert env.step(env.last_action).terms["sinking"].min() < 0


def test_a_paced_navigator_flies_faster(write_map):
    path = str(write_map('<geom type="plane" size="0 0 1"/>', goal='pos="10 0 1.5" size="1"'))
    pilots = ["navigator", f"{ROOT / 'examples' / 'paced.py'}:at_6"]
    speeds = [score([pilot], [path], seeds=1, winds=[0], renderer="fast") for pilot in pilots]
    assert speeds[1]["speed_m_s"] > 1.25 * speeds[0]["speed_m_s"]


def test_the_composer_task_takes_off_and_reaches_its_target_in_wind():
    pytest.importorskip("dm_control")
    assert main_of("composer_arena")() < 0.05


def test_the_data_set_agrees_with_mujocos_rays_on_its_own_map(tmp_path):
    words = [str(tmp_path), "--world", "corridor-easy", "--worlds", "1", "--views", "4", "--size", "33", "25"]
    main_of("write_dataset")(words)
    (folder,) = tmp_path.iterdir()
    model, cameras = mujoco.MjModel.from_xml_path(str(folder / "world.xml")), np.load(folder / "cameras.npz")
    data, geom = mujoco.MjData(model), np.zeros(1, np.int32)
    mujoco.mj_forward(model, data)
    for view, (pos, quat) in enumerate(zip(cameras["pos"], cameras["quat"], strict=True)):
        ahead = Rotation.from_quat(quat, scalar_first=True).apply([1, 0, 0])
        distance = mujoco.mj_ray(model, data, pos, ahead, None, True, -1, geom)
        assert np.load(folder / f"{view:04}-depth.npy")[12, 16] == pytest.approx(distance, rel=1e-3)
        assert np.load(folder / f"{view:04}-segmentation.npy")[12, 16] == geom[0]
        assert np.asarray(Image.open(folder / f"{view:04}-rgb.png")).shape == (25, 33, 3)
    with pytest.raises(FileExistsError):
        main_of("write_dataset")(words)


class Window:
    """Stands in for the viewer, and closes after some frames."""

    def __init__(self):
        self.cam, self.lock, self.seen = mujoco.MjvCamera(), nullcontext, []

    def launch(self, model, data, **_):
        self.model, self.data = model, data
        return nullcontext(self)

    def is_running(self):
        return len(self.seen) < 20

    def sync(self):
        self.seen.append(self.data.xpos[self.cam.trackbodyid].copy())


def test_the_viewer_follows_the_flight(monkeypatch):
    window = Window()
    monkeypatch.setattr(mujoco.viewer, "launch_passive", window.launch)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    main_of("watch_policy")([])
    start, goal = (window.data.site(name).xpos for name in ("start", "goal"))
    assert np.linalg.norm(window.seen[0] - start) < 0.1
    assert np.linalg.norm(window.seen[-1] - goal) < np.linalg.norm(start - goal) - 0.5
