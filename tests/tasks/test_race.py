import dataclasses

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from icarus_mj import Env, EnvConfig, InputError, generate
from icarus_mj.config import load_config
from icarus_mj.episodes import Trial, assigned
from icarus_mj.scene.scene import GATE
from icarus_mj.tasks.config import TaskConfig
from icarus_mj.tasks.endings import Outcome
from icarus_mj.tasks.observations import Sensed, gates
from icarus_mj.tasks.rewards import Transition, weighted_terms

TURN = Rotation.from_euler("ZYX", [0.7, 0.3, 0.2]).as_matrix()


class Race:
    """One world with two askew gates, 2 m wide and 1 m high: at the origin, and 4 m along its normal."""

    def __init__(self, round_=False, *settings):
        track = np.zeros(2, GATE)
        track["pos"][1], track["axes"], track["half"], track["round"] = 4 * TURN[:, 0], TURN.T, [1, 0.5], round_
        scene = dataclasses.replace(generate("track-easy"), gates=track, bounds=np.array([[-50.0] * 3, [50.0] * 3]))
        rates = {"num_envs": 1, "images": False, "control_hz": 50, "physics_hz": 200, "task": {"name": "race"}}
        self.env = Env(load_config(EnvConfig, rates, overrides=settings), assigned([Trial(scene, 0, 0.0)], 1, "test"))
        self.env.reset()

    def fly(self, start, end):
        """Between points in the first gate's frame, in the step that ends at 1 s."""
        self.env.fleet.path[0], self.env.fleet.records["steps"] = np.linspace(start, end, 5) @ TURN.T, 50
        return self.env.task.judge(np.ones(1, np.float32), torch.zeros(1, 4)).transition


@pytest.mark.parametrize(
    ("start", "end", "square", "round_"),
    [
        ([-0.1, 0, 0], [0.1, 0, 0], True, True),
        ([0.1, 0, 0], [-0.1, 0, 0], False, False),  # backwards
        ([-0.2, 0, 0], [-0.01, 0, 0], False, False),  # not yet
        ([-0.1, 0.9, 0.4], [0.1, 0.9, 0.4], True, False),  # the corner
        ([-0.1, 0, 0.6], [0.1, 0, 0.6], False, False),  # above
        ([-0.13, 2, 0], [0.1, -2, 0], True, True),  # inside only where it crosses
        ([-0.01, 1.2, 0], [0.3, 0, 0], False, False),  # inside only afterwards
        ([3.9, 0, 0], [4.1, 0, 0], False, False),  # out of order
    ],
)
def test_a_pass_is_a_crossing_inside_the_opening_in_the_right_direction(start, end, square, round_):
    assert [Race(shape).fly(start, end).passed.item() for shape in (False, True)] == [square, round_]


def test_passes_are_timed_between_steps_and_the_last_one_finishes():
    race = Race()
    assert race.fly([-0.03, 0, 0], [0.07, 0.1, 0]).outcome == Outcome.flying
    np.testing.assert_allclose(race.env.task.passes[0, 0], [0.986, 50**0.5, 45])
    assert race.env.task.passes[0, 1].isnan().all()
    np.testing.assert_allclose(
        race.env.sensed().gates[0, :, :3].numpy() @ TURN, [[4, 0, 0], [9, 0, 0], [14, 0, 0]], atol=1e-9
    )
    assert race.fly([3.9, 0, 0], [4.1, 0, 0]).outcome == Outcome.success


def test_a_miss_ends_an_episode_only_when_asked_and_near():
    assert Race().fly([-0.1, 2, 0], [0.1, 2, 0]).outcome == Outcome.flying
    assert Race(False, "task.miss_m=3").fly([-0.1, 2, 0], [0.1, 2, 0]).outcome == Outcome.out_of_bounds
    assert Race(False, "task.miss_m=3").fly([-0.1, 4, 0], [0.1, 4, 0]).outcome == Outcome.flying


def test_gates_are_told_in_the_body_frame():
    facing_y = torch.tensor([[1.0, 0, 2, 0.5**0.5, 0, 0, 0.5**0.5, *[0] * 6]])
    ahead = torch.tensor([[[1.5, 3, 2, 0, 1, 0], [-2.5, 3, 3, -1, 0, 0], [0, 0, 0, 1, 0, 0]]])
    sensed = Sensed(facing_y, *[torch.zeros(1, 0)] * 3, ahead)
    expected = [[0, -0.5, 0], [3, -0.5, 0], [0, 4, 1], [1, 0, 0], [0, 1, 0]]
    np.testing.assert_allclose(gates(sensed, TaskConfig(look_ahead=2)).view(-1, 3), expected, atol=1e-6)
    assert [gates(sensed, TaskConfig(look_ahead=count)).shape[1] for count in (1, 3)] == [9, 21]


def test_reward_terms_against_numbers_worked_out_by_hand():
    step = Transition(
        dt_s=0.02,
        first_range_m=torch.tensor([10.0, 0]),
        range_before_m=torch.tensor([5.1, 0.1]),
        offset_m=torch.tensor([[4.0, 3, 0], [0, 0, 0]]),
        normal=torch.tensor([[1.0, 0, 0]] * 2),
        passed=torch.tensor([False, True]),
        quat=torch.tensor([[1.0, 0, 0, 0]] * 2),
        nose_w=torch.tensor([[1.0, 0, 0]] * 2),
        find_obstacles=lambda: torch.tensor([[[0.0, 3, 4, 4.7], [1, 0, 0, 0.6]], [[1, 0, 0, 1], [0, 2, 0, 2]]]),
        vel_w=torch.tensor([[-3.0, 4, 0], [8, 6, 0]]),
        rate_b=torch.tensor([[0.0, 3, 4]] * 2),
        thrust_g=torch.tensor([1.0, 3.5]),
        clearance_m=torch.ones(2),
        action_change=torch.zeros(2, 4),
        wind_m_s=torch.zeros(2),
        outcome=torch.tensor([Outcome.collision, Outcome.flying]),
    )
    expected = {
        **{"progress": [0.1, 0.1], "gate": [0, 1], "time": [1, 1], "crash": [1, 0], "crash_speed": [5, 0]},
        **{"alignment": [0, 0.8], "passage": [0, 8], "gate_speed": [0, 2.56], "axis": [np.exp(-4.5), 1]},
        **{"off_centre": [0, 0], "spin": [0.1, 0.1], "view": [0.02 * (5 / 34**0.5 - 1), 0]},
        **{"thrust_spike": [0, 0.08], "timeout": [0, 0], "spheres": [np.exp(-5), np.exp(-1) + np.exp(-2)]},
        "velocity_error": [0.02 * np.hypot(6, 4), 0.02 * np.hypot(5, 6)],
        "tracking": [0.02 * (10 - np.hypot(3 + 20 / 13**0.5, 4 - 30 / 13**0.5)), 0.02 * (10 - 40**0.5)],
    }
    terms = weighted_terms(step, TaskConfig(rewards=dict.fromkeys(expected, 2.0), cruise_m_s=10))
    for name, values in expected.items():
        np.testing.assert_allclose(terms[name] / 2, values, atol=1e-5, err_msg=name)
    assert weighted_terms(step, TaskConfig(rewards={"axis": 1}, axis_reach_m=2))["axis"].tolist() == [0, 1]


def test_a_straight_track_is_flown_gate_by_gate(write_map):
    from icarus_mj import load_map

    sites = "".join(f'<site name="gate_{k}" type="box" size="0.01 0.5 0.5" pos="{2 + 2 * k} 0 1.5"/>' for k in range(3))
    trial = Trial(load_map(write_map(sites, goal="")), np.uint64(0), 0.0)
    env = Env(
        load_config(EnvConfig, {"num_envs": 1, "images": False, "task": {"name": "race"}}), assigned([trial], 1, "test")
    )
    assert "image" not in env.reset()
    steps = [env.step(torch.tensor([[3.0, 0, 0, 0]])) for _ in range(60)]
    ended = next(step.ended for step in steps if len(step.ended.ids))
    assert ended.outcome == Outcome.success
    np.testing.assert_allclose(np.diff(ended.passes[0, :, 0]), 2 / 3, atol=0.05)


def test_a_task_names_the_world_that_does_not_suit_it():
    with pytest.raises(InputError, match=r"task\.name=race"):
        Env(load_config(EnvConfig, {"num_envs": 1, "images": False, "world": {"kind": "track"}})).reset()
    with pytest.raises(InputError, match="gate_0"):
        Env(load_config(EnvConfig, {"num_envs": 1, "images": False, "task": {"name": "race"}})).reset()
