import dataclasses

import numpy as np
import pytest
import torch

from icarus_mj import load_policy
from icarus_mj.config import load_config
from icarus_mj.physics.clearance import swept_distance
from icarus_mj.policy import parallax
from icarus_mj.policy.cells import split_cells
from icarus_mj.policy.file import policy_content
from icarus_mj.policy.heads import Choice, Mixture
from icarus_mj.tasks.observations import LAST_ACTION, UP_B
from train.config import TrainConfig
from train.critic import critic_rows
from train.method_config import PpoConfig
from train.objective import advantages, ppo_loss
from train.optimizer import orthogonalized
from train.scatter import scatter
from train.trainer import Trainer


def trainer(*overrides, init=None):
    return Trainer(load_config(TrainConfig, overrides=["num_envs=32", *overrides]), init)


def test_advantages_against_numbers_worked_out_by_hand():
    # Three worlds with reward 1 and values 1, 2, 3, 4: one flies on, one crashes and one times out at step 1.
    value = torch.tensor([1.0, 2, 3, 4])[:, None].expand(4, 3)
    ended = torch.tensor([[False] * 3, [False, True, True], [False] * 3])
    final_value = torch.tensor([[0.0, 0, 0], [0, 0, 10], [0, 0, 0]])
    result = advantages(torch.ones(3, 3), value, final_value, ended, gamma=0.5, gae_lambda=0.5)
    assert result.T.tolist() == [[1.125, 0.5, 0], [0.75, -1, 0], [2, 4, 0]]


def test_the_objective_is_clipped_only_where_it_would_gain():
    log_ratio = torch.tensor([0.5, 0.5, -0.5, -0.5], requires_grad=True)
    policy = Mixture(log_ratio[:, None], torch.zeros(4, 1, 0), torch.zeros(0))
    batch = {
        "component": torch.zeros(4, dtype=torch.int64),
        "choice": torch.zeros(4, 0),
        "log_prob": torch.zeros(4),
        "advantage": torch.tensor([1.0, -1, 1, -1]),
    }
    ppo_loss(PpoConfig(), policy, batch, entropy_weight=0.0)[0].backward()
    np.testing.assert_allclose(log_ratio.grad, [0, np.exp(0.5) / 4, -np.exp(-0.5) / 4, 0], rtol=1e-6)


def test_the_anchor_costs_its_weight_times_the_kl_from_it():
    def mixture(first, mean):
        return Mixture(torch.tensor([[first, 1 - first]]).log(), torch.tensor([[[mean], [0.0]]]), torch.zeros(1))

    anchor, cfg = mixture(0.5, 0.0), PpoConfig(anchor_weight=3.0)
    batch = {"component": torch.tensor([0]), "choice": torch.zeros(1, 1), "log_prob": torch.zeros(1)}
    batch |= {"advantage": torch.zeros(1), "anchor_weights": anchor.log_weights, "anchor_means": anchor.means}
    assert ppo_loss(cfg, anchor, batch, 0.0)[0] == 0
    kl = 0.5 * np.log(0.5 / 0.8) + 0.5 * np.log(0.5 / 0.2) + 0.5 * 2.0**2 / 2
    assert ppo_loss(cfg, mixture(0.8, 2.0), batch, 0.0)[0].item() == pytest.approx(3 * kl)


def test_orthogonalizing_evens_out_singular_values():
    matrix = torch.randn(40, 9, generator=torch.Generator().manual_seed(0)) * torch.logspace(-1.5, 0, 9)
    values = torch.linalg.svdvals(orthogonalized(matrix.T[None]))
    assert values.min() > 0.6 and values.max() < 1.3


def test_mirrored_lessons_are_those_of_the_mirrored_world():
    teacher = trainer("imaging.strength=0", "num_envs=128")._teacher
    worlds, keys = teacher.env.worlds, np.arange(teacher.vehicles, dtype=np.uint64)
    actions = torch.randn(teacher.vehicles, 4, generator=torch.Generator().manual_seed(0)) / 2 + torch.eye(4)[0] * 2
    for _ in range(3):
        before = teacher._motions()
        teacher.env.step(actions)
    motion = scatter(worlds, keys, 0.19, np.concatenate([teacher._motions(), before]))
    assert swept_distance(worlds, np.arange(teacher.vehicles), motion[0, :, None, :3]).min() > 0.19
    mirrored = teacher._lessons(keys, motion)[1]
    best_fit = split_cells(mirrored["seen"][..., -parallax.CHANNELS :].argmin(3))
    assert np.corrcoef(best_fit.flatten(), mirrored["nearness"].flatten())[0, 1] > 0.25

    flip, scenes = np.array([1, -1, 1]), []
    for scene in worlds.scenes.values():
        geoms = scene.geoms.copy()
        geoms["pos"] *= flip
        geoms["rot"] *= np.outer(flip, flip)
        scenes.append(dataclasses.replace(scene, geoms=geoms, start=scene.start * flip, goal=scene.goal * flip))
    worlds.put(range(teacher.vehicles), scenes)
    teacher.env.task.goal.mul_(torch.from_numpy(flip))
    teacher.env.last_action *= torch.tensor([1, -1, 1, -1])
    motion *= [1, -1, 1, 1, -1, 1, -1, 1, -1, 1, -1, 1, -1]
    direct = teacher._lessons(keys, motion)[0]
    for lesson in (mirrored, direct):
        lesson["state"] = lesson["state"][:, : parallax.POSITION.start]
    # The planner's grid is not quite symmetric, and textures are not mirrored.
    for name, tolerance in {"state": 1e-6, "nearness": 1e-4, "regret": 0.05, "values": 0.03}.items():
        assert (mirrored[name] - direct[name]).abs().mean() < tolerance


@torch.no_grad()
def test_a_time_out_bootstraps_from_its_last_view_and_a_crash_does_not(monkeypatch):
    run = trainer("imitation.share=0", "ppo={horizon: 16, reward_scale: none}", "task.start_speed_m_s=3")
    env, steps, step = run.rollouts.env, [], run.rollouts.env.step
    env.task["time_limit"][:8] = 0.6  # three samples, each of four control steps
    monkeypatch.setattr(env, "step", lambda action: steps.append(step(action)) or steps[-1])
    samples, _ = run.rollouts.collect(run.actor, run.critic, torch.Generator().manual_seed(0))
    beyond = samples["target"].view(16, 32) - torch.stack([step.reward for step in steps])
    final_value = beyond / run.cfg.ppo.gamma**4
    late, ended = steps[2].truncated, steps[2].ended
    last = run.critic(critic_rows("privileged", ended.obs, None))[late[ended.ids]]
    assert late.sum() >= 4 and torch.allclose(final_value[2, late], last, atol=1e-5) and last.abs().min() > 1e-3
    crashed = torch.stack([step.terminated for step in steps])
    assert crashed.any() and final_value[crashed].abs().max() < 1e-5
    policy = run.actor(samples["seen"], samples["state"])[0]
    batch = {name: samples[name] for name in ("component", "choice", "log_prob", "advantage")}
    assert ppo_loss(run.cfg.ppo, policy, batch, 1.0)[1]["kl"] < 1e-8  # stored views are the ones acted on


def test_a_held_command_is_smoothed_as_far_as_that_many_single_ones():
    head, state = load_policy().actor.head, torch.zeros(1, 25)
    state[:, UP_B], choice = torch.eye(3)[2], Choice(torch.tensor([10]), torch.tensor([[0.5, -1.0, 1.0, 2.0]]))
    held = head.action(choice, state, held=4)
    for _ in range(4):
        state[:, LAST_ACTION] = head.action(choice, state)
    assert torch.allclose(held, state[:, LAST_ACTION], atol=1e-5)


@pytest.mark.parametrize(
    ("settings", "dt_s", "flown_hz"),
    [
        ([], 0.2, 20),
        (["control_hz=24", "physics_hz=120"], 1 / 6, 24),
        (["ppo.action_repeat=2"], 0.1, 20),
        (["policy.network=dense"], 0.05, 20),
    ],
)
def test_only_training_holds_its_actions(settings, dt_s, flown_hz):
    run = trainer("imitation.share=0", "num_envs=2", *settings)
    interface = policy_content(run.actor, run.cfg)["interface"]
    assert run.rollouts.env.dt_s == dt_s and interface["control_hz"] == flown_hz


def seconds_lasted(*settings):
    """By the episodes of a short run's last quarter. Early ones say little: the first to end are the shortest."""
    run = trainer(*settings, "num_envs=64", "camera={width: 32, height: 32}", "world.difficulty=easy", "quality=fast")
    lasted = [run.update().get("episode/time_s", np.nan) for _ in range(run.total_updates)]
    return np.nanmean(lasted[-len(lasted) // 4 :])


def test_each_stage_learns_to_outlast_an_untrained_policy():
    untrained = seconds_lasted("imitation.share=0", "ppo.learning_rate=1e-9", "steps=8192")
    assert seconds_lasted("imitation.share=1", "steps=16384") > 1.3 * untrained
    assert (
        seconds_lasted("imitation.share=0", "ppo.minibatch=256", "ppo.learning_rate=3e-3", "steps=24576")
        > 1.3 * untrained
    )


@pytest.mark.parametrize("action", ["velocity_no_yaw", "attitude", "rates", "rotors"])
def test_every_action_mode_trains(action):
    run = trainer(
        f"action={action}", f"imitation.share={int(action.startswith('velocity'))}", "ppo.horizon=8", "camera.width=48"
    )
    before = run.actor.stem.weight.clone()
    assert np.isfinite(list(run.update().values())).all() and not torch.equal(before, run.actor.stem.weight)


def test_fine_tuning_warms_the_critic_up_before_it_moves_the_actor():
    init = load_policy()
    run = trainer("imitation.share=0", "steps=4096", init=init)
    run.update()
    assert torch.equal(run.actor.stem.weight, init.actor.stem.weight)
    run.update()
    assert not torch.equal(run.actor.stem.weight, init.actor.stem.weight)


def test_the_wind_curriculum_starts_calm_and_promotes():
    run = trainer("imitation.share=0", "curriculum={preset: wind, promote_at: 0, window: 4}", "task.start_speed_m_s=4")
    assert not run.rollouts.env.fleet.wind_w.any()
    stages = [run.update()["curriculum/stage"] for _ in range(6)]
    assert stages[-1] == 3 and run.rollouts.env.fleet.wind_w.any()
