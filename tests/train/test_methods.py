import copy
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn

from icarus_mj import InputError, storage
from train import setup, sight
from train.auxiliary import forecasts
from train.critic import Critic
from train.method_config import PpoConfig
from train.objective import ppo_loss
from train.optimizer import MOMENTUM, WEIGHT_DECAY, Optimizer, orthogonalized
from train.progress import Watch, returns
from train.reward_scale import RewardScale
from train.schedule import Schedule
from train.trainer import Trainer

TINY = ["num_envs=4", "ppo={horizon: 6, minibatch: 12, epochs: 1}", "world.track={gates: 1, time_limit_s: 1}"]
TINY += ["control_hz=4", "action=velocity", "policy.action_span=0.01"]  # each episode times out at its fourth step
SEEING = ["images=true", "quality=fast", "camera={width: 16, height: 16}", "policy={channels: 4, blocks: 0}"]
VARIANTS = {
    "state": ["policy={frames: 3, state_log_std: true}", "ppo={popart: true, normalize_terms: true, target_kl: 1}"],
    "shared": [
        *SEEING,
        "policy={frames: 2, memory: 4, pooling: keypoints, auxiliary: [depth, collision, goal]}",
        "ppo={critic: shared, clip_together: true}",
    ],
    "frozen": [*SEEING, "camera_input=depth", "policy={frames: 2, frozen: true}", "ppo.critic=separate"],
}


def trainer(*settings):
    return Trainer(setup.fresh("race", [*TINY, *settings], None).cfg)


@pytest.mark.parametrize("name", VARIANTS)
def test_each_variant_learns_what_it_flew_and_resumes_exactly(name, tmp_path, monkeypatch):
    monkeypatch.setattr(sight, "CHUNK", 3)
    run, twin = trainer(*VARIANTS[name]), trainer(*VARIANTS[name])
    before = copy.deepcopy(run.actor)
    frames = []
    if run.actor.encoder:
        run.actor.encoder.trunk.register_forward_hook(lambda _, given, maps: frames.append(len(maps)))
    assert np.isfinite(list(run.update().values())).all()
    assert (sum(frames) == run.cfg.rollout_steps) == (name == "frozen")
    for (key, old), new in zip(before.named_parameters(), run.actor.parameters(), strict=True):
        assert torch.equal(old, new) == (name == "frozen" and "trunk" in key), key
    storage.save(run.state_dict(), tmp_path / "state.pt")
    twin.load_state_dict(storage.load(tmp_path / "state.pt"))
    assert [run.update() for _ in range(2)] == [twin.update() for _ in range(2)]

    samples, _ = run.rollouts.collect(run.actor, run.critic, torch.Generator())
    batch, recalled = next(run._batches(samples, torch.Generator()))
    assert ppo_loss(run.cfg.ppo, run.actor(batch["seen"], batch["state"], *recalled).policy, batch, 0)[1]["kl"] < 1e-7


@torch.no_grad()
def test_a_stack_is_cleared_for_a_new_episode_but_not_for_the_last_ones_value(monkeypatch):
    monkeypatch.setattr(sight, "CHUNK", 3)
    run = trainer("policy.frames=2", "ppo={critic: shared, reward_scale: none}")
    steps, step = [], run.rollouts.env.step
    monkeypatch.setattr(run.rollouts.env, "step", lambda action: steps.append(step(action)) or steps[-1])
    samples, _ = run.rollouts.collect(run.actor, run.critic, torch.Generator())
    seen, state, target = (samples[name].unflatten(0, (6, 4)) for name in ("seen", "state", "target"))
    assert steps[3].truncated.all()
    assert torch.equal(seen[1:], torch.cat([state[[0, 1, 2, 4, 4]], state[1:]], 2))
    last = steps[3].ended.obs["state"]
    value = run.critic({"critic": run.actor(torch.cat([state[3], last], 1), last).features})
    torch.testing.assert_close(target[3], steps[3].reward + run.cfg.ppo.gamma * value)


def test_a_run_that_diverges_stops_with_one_line():
    with pytest.raises(InputError, match=r"not finite .* lower ppo\.learning_rate"):
        trainer("ppo.learning_rate=1e30").update()


@pytest.mark.parametrize(("kind", "together"), [("adam", True), ("muon", False)])
def test_the_optimizer_agrees_with_torchs_adam_and_with_muon_matrix_by_matrix(kind, together):
    torch.manual_seed(0)
    ours = [nn.Sequential(nn.Linear(inputs, 8), nn.Linear(8, outputs)) for inputs, outputs in ((3, 8), (5, 2))]
    theirs, rates, momenta = copy.deepcopy(ours), (0.01, 0.03), {}
    optimizer = Optimizer(ours, kind, (0.8, 0.95), 1e-5)
    rests = [[p for p in net.parameters() if kind == "adam" or p.dim() == 1] for net in theirs]
    groups = [{"params": rest, "lr": rate} for rest, rate in zip(rests, rates, strict=True)]
    adam = torch.optim.Adam(groups, betas=(0.8, 0.95), eps=1e-5)
    for x in torch.randn(3, 20, 5):
        optimizer.step(ours[0](x[:, :3]).square().sum() + ours[1](x).sin().sum(), rates, 0.5, together)
        (theirs[0](x[:, :3]).square().sum() + theirs[1](x).sin().sum()).backward()
        for net in [nn.ModuleList(theirs)] if together else theirs:
            nn.utils.clip_grad_norm_(net.parameters(), 0.5)
        adam.step()
        for net, rate in zip(theirs, rates, strict=True):
            for p in (layer.weight for layer in net if kind == "muon"):
                momenta[p] = MOMENTUM * momenta.get(p, 0) + (1 - MOMENTUM) * p.grad
                update = orthogonalized(p.grad.lerp(momenta[p], MOMENTUM)[None])[0]
                p.data = p.data * (1 - rate * WEIGHT_DECAY) - rate * 0.2 * max(p.shape) ** 0.5 * update
            net.zero_grad()
    for a, b in zip(nn.ModuleList(ours).parameters(), nn.ModuleList(theirs).parameters(), strict=True):
        torch.testing.assert_close(a, b, atol=1e-4, rtol=0)


def test_popart_follows_its_targets_and_keeps_its_values():
    rows, targets = {"critic": torch.randn(9, 3)}, 50 * torch.randn(2, 100) + torch.tensor([[100.0], [300]])
    critic = Critic(setup.fresh("race", [], None).cfg, rows)
    before = critic.values(rows)
    for batch in targets:
        critic.rescale(batch, 0.05)
    torch.testing.assert_close(critic.values(rows), before, atol=1e-3, rtol=0)
    torch.testing.assert_close((critic.shift, critic.scale), (targets.mean(), targets.std(correction=0)))


def test_normalised_terms_keep_their_weights_and_lose_their_units():
    scale = RewardScale(PpoConfig(gamma=0.5, normalize_terms=True, reward_scale="none"), ["big", "small", "never"])
    step = SimpleNamespace(terms={"big": torch.tensor([3e3]), "small": torch.tensor([-1e-3]), "never": torch.zeros(1)})
    step.reward = sum(step.terms.values())
    reward, _ = scale([step] * 3, {"big": 3.0, "small": -1.0, "never": 9.0}, torch.tensor([[False], [True], [False]]))
    torch.testing.assert_close(reward, torch.full((3, 1), (3 - 1) / np.sqrt(np.mean([1, 1.5**2, 1]))))


def test_forecasts_decay_back_from_a_collision_and_stop_at_other_endings():
    ended = torch.tensor([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 0]], dtype=torch.bool)
    result = forecasts(ended & torch.tensor([False, True, False]), ended, torch.tensor([1.0, 0, 0.5]), 0.5)
    assert result.T.tolist() == [[0, 0, 0.5, 1], [0.25, 0.5, 1, 0], [0.0625, 0.125, 0.25, 0.5]]


def test_the_rate_follows_the_kl_within_bounds_or_else_its_schedule():
    schedule, rates = Schedule(PpoConfig(learning_rate=1.0, target_kl=0.01)), []
    for kl in [0.03, 0.015, 0.001, *[0.0] * 20]:
        schedule.adapt(kl)
        rates.append(schedule.rate(0.5, anchored=False))
    assert rates[:3] == pytest.approx([2 / 3, 2 / 3, 1]) and rates[-1] == 10
    for anneals, share in ((True, 0.25), (False, 1.0)):
        schedule = Schedule(PpoConfig(learning_rate=1, entropy_weight=1, anneal_rate=anneals, anneal_entropy=anneals))
        assert schedule.rate(0.25, anchored=False) == schedule.entropy_weight(0.25) == share


def row(reward, success=0.0, kl=0.01, stage=0, worlds=1):
    episodes = {"return": reward, "return_std": 2.0, "success": success, "count": 50, "worlds": worlds}
    return {"stage/ppo": 1, "curriculum/stage": stage, "ppo/kl": kl} | {f"episode/{k}": v for k, v in episodes.items()}


def test_returns_leave_out_the_first_short_episodes():
    history = [row(-1, worlds=0.5), row(-40), row(-23), row(-25)]
    assert returns(history, 8) == {"first": -40, "final": -25, "best": -23, "net_gain": 15} and returns([], 8) == {}


def test_waves_of_arrivals_are_neither_a_loss_nor_a_collapse():
    history = [row(*figures) for figures in [(20, 0.9), (-10, 0.1)] * 3]
    assert returns(history, 100)["net_gain"] == 0 and returns(history, 8)["net_gain"] == -30
    assert not Watch(history[:-1], 100).note(history[-1]) and Watch(history[:-1], 8).note(history[-1])


@pytest.mark.parametrize(
    ("last", "reason"),
    [
        (row(8, 0.7), ""),
        (row(0, 0.1, stage=1), ""),
        (row(9, 0.3), "success fell from 80% to 30%"),
        (row(3, 0.7), "the return fell from 10 to 3"),
        (row(10, 0.8, kl=2), "an update moved the policy by a KL divergence of 2"),
    ],
)
def test_a_collapse_is_flagged_once_when_it_begins(last, reason):
    watch = Watch([row(0), row(10, 0.8)], 8)
    assert [watch.note(last), watch.note(last)] == [reason, ""] and last["collapse"] == bool(reason)


def test_the_study_presets_differ_by_the_remedies_alone():
    study, fixed = (setup.fresh(name, [], None).cfg for name in ("study", "study-fixed"))
    weights = {"relative_progress": 100, "success": 10, "time": -0.001, "timeout": -10}
    assert {name: weight for name, weight in study.task.rewards.items() if weight} == weights
    assert (study.policy, study.task, study.rollout_steps) == (fixed.policy, fixed.task, fixed.rollout_steps)
    assert fixed.ppo.learning_rate == pytest.approx(study.ppo.learning_rate / 10)
