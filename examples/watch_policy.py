"""Watches a policy fly in MuJoCo's viewer, until its window is closed. On macOS, run it with mjpython.

python examples/watch_policy.py [--policy navigator] [--world corridor-medium] [--seed 0]

The viewer only mirrors the environment, which does the physics and draws the policy's own images.
"""

import argparse
import tempfile
import time
from pathlib import Path

import mujoco
import mujoco.viewer
import numpy as np

import icarus_mj
from icarus_mj.episodes import Trial, assigned
from icarus_mj.rendering.wardrobe import dressed
from icarus_mj.vehicle.mjcf import BODY, vehicle_spec

WIND_M_S, FLIGHTS = 3.0, 100


def mirror(scene: icarus_mj.Scene, env: icarus_mj.Env) -> mujoco.MjModel:
    """The scene with the vehicle in it."""
    with tempfile.TemporaryDirectory() as folder:
        icarus_mj.save_map(scene, path := Path(folder) / "world.xml")
        spec = mujoco.MjSpec.from_file(str(path))
        vehicle = vehicle_spec(env.fleet.airframe)
        spec.option.timestep = vehicle.option.timestep
        spec.worldbody.add_frame().attach_body(vehicle.body(BODY), prefix="own/")
        return spec.compile()


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--policy", default="navigator", help="a run folder or a shipped policy")
    parser.add_argument("--world", default="corridor-medium", help="a generated world, or a map file")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args(argv)

    policy = icarus_mj.load_policy(args.policy)
    scene = icarus_mj.load_map(args.world) if Path(args.world).exists() else icarus_mj.generate(args.world, args.seed)
    trials = [Trial(scene, np.uint64(key), WIND_M_S) for key in range(FLIGHTS)]  # each has its own looks and gusts
    env = icarus_mj.Env(policy.env_config(["num_envs=1"]), assigned(trials, 1, "test"))
    obs, model = env.reset(), mirror(dressed(scene, env.cfg.looks, "test", trials[0].key), env)
    data = mujoco.MjData(model)

    with mujoco.viewer.launch_passive(model, data, show_left_ui=False, show_right_ui=False) as viewer:
        viewer.cam.type, viewer.cam.trackbodyid = mujoco.mjtCamera.mjCAMERA_TRACKING, model.body(f"own/{BODY}").id
        viewer.cam.distance, viewer.cam.azimuth, viewer.cam.elevation = 1.2, np.degrees(scene.start_yaw), -10
        while viewer.is_running():
            began, step = time.perf_counter(), env.step(policy(obs))
            obs = step.obs
            for outcome, time_s in zip(step.ended.outcome, step.ended.time_s, strict=True):
                print(f"{icarus_mj.Outcome(outcome).name} after {time_s:.1f} s")
            with viewer.lock():
                data.joint("own/free").qpos = np.concatenate([env.fleet.pos[0], env.fleet.quat[0]])
                mujoco.mj_forward(model, data)
            viewer.sync()
            time.sleep(max(env.dt_s - (time.perf_counter() - began), 0))


if __name__ == "__main__":
    main()
