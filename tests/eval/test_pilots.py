import numpy as np
import pytest
import torch

from eval import scoring
from eval.pilots import load_pilot
from eval.request import Request
from eval.schedule import Schedule
from icarus_mj import Env, EnvConfig, load_map, storage
from icarus_mj.config import load_config
from icarus_mj.deploy.export import export
from icarus_mj.episodes import Trial
from icarus_mj.errors import InputError
from icarus_mj.flights import fly
from icarus_mj.policy.config import PolicyConfig
from icarus_mj.policy.file import build_actor, policy_content


def test_an_exported_policy_with_memory_flies_as_its_checkpoint(tmp_path, write_map):
    cfg = load_config(EnvConfig, {"images": False, "num_envs": 2})
    torch.manual_seed(0)
    env = Env(cfg)
    actor = build_actor(PolicyConfig("dense", layers=[8], memory=4), cfg, env.limits, env.reset()["state"].shape[1])
    actor.output.weight.data *= 10
    storage.save(policy_content(actor, cfg), tmp_path / "a.pt")
    export(tmp_path / "a.pt", tmp_path / "a.ONNX")
    scene = load_map(write_map(head='<custom><numeric name="time_limit" data="1"/></custom>'))
    trials, paths = [Trial(scene, np.uint64(key), 3.0) for key in range(3)], []
    for entrant in (load_pilot(str(tmp_path / name)) for name in ("a.pt", "a.ONNX")):
        flights = fly(entrant.pilot, entrant.env_config(["num_envs=2"]), trials, "test", record=["path"])
        paths.append(np.stack([flight.track["path"] for flight in flights]))
    assert np.ptp(paths[0], axis=1).max() > 0.2
    np.testing.assert_allclose(*paths, atol=1e-4)


def test_a_controller_brings_its_vehicle_but_not_its_conditions(tmp_path):
    file = tmp_path / "my pilot.py"
    file.write_text("INTERFACE = {'airframe': 'x500', 'task': {'name': 'race'}}\nact = print")
    cfg = (entrant := load_pilot(f"{file}:act")).env_config([])
    assert (entrant.task, cfg.airframe, cfg.control_hz, cfg.physics_hz) == ("race", "x500", 50, 200)
    file.write_text("INTERFACE = {'dynamics': {'strength': 0}}\nact = print")
    with pytest.raises(InputError, match="INTERFACE cannot set dynamics"):
        load_pilot(f"{file}:act")


def test_the_planner_flies_what_straight_flight_cannot():
    summary = scoring.score(["planner", "straight"], ["corridor-hard/0-2"], seeds=1, winds=[5])
    assert [part["success_rate"] for part in summary["policies"]] == [1, 0] and summary["episodes"] == 3


def test_a_policy_with_memory_asks_where_episodes_begin():
    obs = {"image": torch.zeros(1, 64, 64, 3, dtype=torch.uint8), "state": torch.zeros(1, 25)}
    with pytest.raises(InputError, match="first"):
        load_pilot("navigator").pilot(obs)


@pytest.mark.parametrize("typo", [{"renderer": "filamnet"}, {"baselines": ["plannr"]}, {"stress": ["mas"]}])
def test_a_request_from_python_is_checked_as_the_command_is(typo):
    with pytest.raises(InputError, match="must be among"):
        Schedule(Request(["straight"], ["corridor-easy/0"], **typo))
