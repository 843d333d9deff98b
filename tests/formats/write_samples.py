"""Writes a small file of each stored format, in a folder named after this release. `make samples` runs it.

The folders of earlier releases stay as they are, and test_samples.py opens them all.
"""

import contextlib
import dataclasses
import json
import shutil
import sqlite3
import tempfile
from importlib import metadata
from pathlib import Path
from unittest import mock

import numpy as np
import torch

import icarus_mj
from eval import suite
from icarus_mj.deploy.export import export
from icarus_mj.deploy.exported import Exported
from icarus_mj.scene.scene import Material
from train import ppo, sweep

BRIEF = ["num_envs=4", "ppo.horizon=4", "steps=32", "ppo.critic_layers=[4]", "validation={episodes: 1, video: false}"]
FROM_STATE = ["race", "policy.layers=[4]", "world.track.time_limit_s=1"]
FROM_PIXELS = ["smoke", "policy={channels: 4, blocks: 1, summary: 4, hidden: 4}", "camera={width: 16, height: 16}"]
KEPT = ["policy.pt", "policy.onnx", "run/last.pt", "suite/summary.json", "suite/episodes.csv", "map.xml"]
KEPT += ["sweep.yaml", "sweep/study.db", "sweep/summary.json", "sweep/.sweep/default-seed0.lock"]


def write_sweep():
    settings = {"preset": FROM_STATE[0], "overrides": [*FROM_STATE[1:], *BRIEF], "seeds": 1, "score": {"episodes": 2}}
    Path("sweep.yaml").write_text(json.dumps(settings, indent=1))
    with mock.patch("platform.node", return_value="host"):
        sweep.main(["sweep.yaml", "--out", "sweep"])
    with contextlib.closing(sqlite3.connect("sweep/study.db", autocommit=True)) as study:  # it notes where it ran
        study.execute("UPDATE trial_user_attributes SET value_json = replace(value_json, ?, '')", [str(Path.cwd())])
        study.execute("VACUUM")


def write():
    write_sweep()
    ppo.main([*FROM_STATE, *BRIEF, "--out", "run"])
    ppo.main([*FROM_PIXELS, *BRIEF, "--out", "pixels"])
    shutil.copy("pixels/best.pt", "policy.pt")
    export("policy.pt", Path("policy.onnx"))

    scene, rng = icarus_mj.generate("spheres-easy", spheres=3, movers=1, length_m=10), np.random.default_rng(0)
    scene.geoms["material"][1] = 0
    tiles = Material((1.0, 0.5, 0.25), texture=rng.integers(0, 256, (1, 4, 4, 3), np.uint8))
    scene = dataclasses.replace(scene, materials=(tiles,))
    icarus_mj.save_map(scene, "map.xml")
    suite.main(["--policy", "straight", "--maps", "map.xml", "--seeds", "1", "--wind", "0", "--out", "suite"])

    policy, exported = icarus_mj.load_policy("policy.pt"), Exported("policy.onnx")
    obs = icarus_mj.Env(policy.env_config(["num_envs=2"])).reset()
    inputs = {name: rng.uniform(0, 1, entry["shape"][1:]) for name, entry in exported.inputs.items()}
    inputs["image"] = obs["image"][0].numpy()
    with torch.no_grad():
        answers = {"policy/action": policy(obs), "export/action": exported.step(inputs)[0]}
    answers |= {f"obs/{name}": value for name, value in obs.items()}
    answers |= {f"inputs/{name}": value for name, value in inputs.items()}
    answers |= {"map/pos": scene.geoms["pos"], "map/half": scene.geoms["half"], "map/keys": scene.keys}
    answers |= {"map/goal": scene.goal, "map/time_limit": scene.time_limit, "map/texture": tiles.texture}
    np.savez_compressed("answers.npz", **{name: np.asarray(value) for name, value in answers.items()})


if __name__ == "__main__":
    folder = Path(__file__).resolve().with_name(metadata.version("icarus-mj"))
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write()
        shutil.rmtree(folder, ignore_errors=True)
        for name in map(Path, [*KEPT, "answers.npz", *Path("assets").iterdir()]):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(name, folder / name)
    print(f"wrote {folder}")
