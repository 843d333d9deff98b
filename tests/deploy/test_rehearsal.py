"""The runner and the served simulator together."""

import csv
import math
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from icarus_mj import Outcome, load_map, load_policy
from icarus_mj.deploy import rehearse, serve
from icarus_mj.deploy.course import Goal
from icarus_mj.deploy.exported import Exported
from icarus_mj.deploy.lens import Calibration, Fit, simulated
from icarus_mj.deploy.link import Link
from icarus_mj.deploy.runner import Rules, Runner
from icarus_mj.deploy.server import SPLIT, Server
from icarus_mj.deploy.stream import StreamCamera
from icarus_mj.episodes import Trial
from icarus_mj.flights import fly
from icarus_mj.tasks.observations import LAST_ACTION

HEAVY = ("torch", "mujoco", "numba", "omegaconf", "gymnasium", "scipy", "yaml", "onnx", "cv2", "serial")


@pytest.fixture
def pillar(write_map):
    """A corridor that runs neither north nor east, with a goal 8 m along it, behind a pillar."""
    sides = ("9 .1 2", "4 2 2"), ("9 .1 2", "4 -2 2"), ("9 2 .1", "4 0 0"), ("9 2 .1", "4 0 3")
    geoms = "".join(f'<geom type="box" size="{size}" pos="{pos}"/>' for size, pos in sides)
    geoms = f'<frame euler="0 0 53">{geoms}<geom type="cylinder" size="0.3 2" pos="4 0 2"/></frame>'
    path = write_map(geoms, start='pos="0 0 1.5" euler="0 0 53"', goal='pos="4.8 6.4 1.8" size="0.5"')
    return [Trial(load_map(path), np.uint64(2), 2.0)]


class Pair:
    """Both ends in one thread, joined by pipes."""

    def __init__(self, model, cfg, trials, pipes, course, interface="px4", **rules):
        (self.link, self.back), (self.frames, sent) = pipes(), pipes()
        self.server, policy = (
            Server(cfg, trials, self.back, sent, interface, None if interface == "px4" else 90),
            Exported(model),
        )
        camera = StreamCamera(self.frames, (cfg.camera.width, cfg.camera.height), greet=False)
        eye = camera, Fit(simulated(cfg.camera), Calibration(**policy.about["camera"]))
        link = Link(self.link, interface == "px4", None, print)
        self.runner = Runner(policy, link, Rules(arm=True, offboard=True, **rules), course, eye)

    def run(self, steps):
        for _ in range(steps):
            self.server.publish()
            self.runner.tick(self.server.now_s)
            if result := self.server.step():
                return result
        return None


def bad_radio(seed):
    """Loses one datagram in twenty, holds one in ten back for a step or more, and shuffles the rest."""
    rng, held = np.random.default_rng(seed), []

    def mangle(datagrams):
        pending, held[:] = [*held, *(data for data in datagrams if rng.random() > 0.05)], []
        arrived = []
        for index in rng.permutation(len(pending)):
            (held if rng.random() < 0.1 else arrived).append(pending[index])
        return arrived

    return mangle


def test_it_reaches_the_goal_through_lost_and_reordered_packets(exported, pillar, pipes):
    goal = Goal(pillar[0].scene.goal, 0.4, relative=False)
    pair = Pair(exported("navigator"), load_policy().env_config(), pillar, pipes, goal, stale=0.5)
    pair.link.mangle, pair.back.mangle, pair.frames.mangle = map(bad_radio, range(3))
    assert pair.run(400).outcome == Outcome.success


def test_when_the_camera_stops_so_does_the_vehicle(exported, pillar, pipes):
    pair = Pair(exported("navigator"), load_policy().env_config(), pillar, pipes, Goal([30, 0, 0], 0.5, relative=True))
    fleet = pair.server.env.fleet
    pair.run(50)
    speed = np.linalg.norm(fleet.vel_w)
    assert speed > 1.2
    pair.frames.mangle, where = lambda datagrams: [], fleet.pos[0]
    assert pair.run(60) is None
    print(f"from {speed:.2f} m/s it stopped in {math.dist(where, fleet.pos[0]):.2f} m")
    assert pair.runner.reason.startswith("stale image")
    assert np.linalg.norm(fleet.vel_w) < 0.25 and math.dist(where, fleet.pos[0]) < 2


def test_the_ai_grand_prix_flies_an_imu_policy_and_refuses_one_that_needs_more(exported, untrained, field, pipes):
    cfg = load_policy(untrained).env_config()
    cfg.camera.width, cfg.camera.height, cfg.camera.intrinsics = 160, 92, [80, 80, 80, 46]
    rules = {"hover_thrust": 0.22, "max_speed": math.inf}
    pair = Pair(exported(untrained), cfg, field, pipes, None, "aigp-round2", **rules)
    pair.run(90)
    assert pair.runner.phase == "flying" and pair.server.autopilot.setpoint.get_type() == "SET_ATTITUDE_TARGET"
    assert pair.server.env.last_action[0, :3].abs().max() > 0.01
    goal = Goal([30, 0, 0], 0.5, relative=True)
    pair = Pair(exported("navigator"), load_policy().env_config(), field, pipes, goal, "aigp-round2", wait=0.5)
    with pytest.raises(ValueError, match="lacks position, velocity, attitude"):
        pair.run(20)


def test_another_process_without_torch_flies_as_the_policy_does_in_this_one(exported, pillar, tmp_path):
    policy, log, snapshot = load_policy(), tmp_path / "log.csv", tmp_path / "seen.png"
    code = f"import sys; sys.modules |= dict.fromkeys({HEAVY}); from icarus_mj.deploy.fly import main; main()"
    command = [sys.executable, "-c", code, exported("navigator"), "--log", log, "--snapshot", snapshot, "--hold", "1"]
    [(result, _)] = rehearse.over_mavlink([*command, "--max-speed", "inf"], policy.env_config(), pillar)
    [flight] = fly(policy.actor.act, policy.env_config(), pillar, SPLIT, record=["state"])
    assert result.outcome == flight.outcome == Outcome.success
    with log.open() as file:
        sent = np.array([[float(row[name]) for name in ("vx", "vy", "vz", "yaw_rate")] for row in csv.DictReader(file)])
    # Later, rounding has grown into different pixels.
    np.testing.assert_allclose(sent[:6], flight.track["state"][1:7, LAST_ACTION], atol=0.02)
    assert np.asarray(Image.open(snapshot)).shape == (64, 64, 3)


def test_the_commands_import_nothing_heavy_even_where_it_is_installed():
    """The package's root registers its environments with Gymnasium, if there is one."""
    code = "import sys, icarus_mj; root = set(sys.modules)\n"
    code += "from icarus_mj.deploy import export, fly, rehearse, serve, stream\n"
    code += f"print(set({HEAVY}) & (set(sys.modules) - (root & {{'gymnasium'}})))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_serve_prints_a_command_that_flies_it(exported, pillar, monkeypatch, capsys):
    model, steps, status = str(exported("navigator")), serve.steps, []

    def with_a_runner(server, lock_step):
        words = capsys.readouterr().out.split()
        with subprocess.Popen([sys.executable, *words[words.index("python") + 1 :], "--hold", "0"]) as runner:
            for result in steps(server, lock_step):
                if runner.poll() is not None:
                    status.append((runner.returncode, server.env.episode[0] or server.autopilot.airborne))
                    raise KeyboardInterrupt
                yield result

    monkeypatch.setattr(serve, "steps", with_a_runner)
    ports = ["--link", "udpin:127.0.0.1:0", "--camera", "udpin:127.0.0.1:0"]
    serve.main(["--policy", model, "--map", pillar[0].scene.name, "--episodes", "1", "--lock-step", *ports])
    assert status == [(0, True)]
