import numpy as np
import pytest
import torch

from icarus_mj import InputError, load_policy, storage
from icarus_mj.policy.finder import LOGIT
from train import setup
from train.config import stage_configs
from train.gate_teacher import _visible_gate
from train.objective import ppo_loss
from train.ppo import main
from train.trainer import Trainer


def trainer(preset, *overrides):
    return Trainer(setup.fresh(preset, ["num_envs=16", *overrides], None).cfg)


def test_ppo_learns_to_reach_gates():
    run = trainer("race", "num_envs=128", "steps=81920", "ppo.minibatch=256", "world.track={gates: 1, spacing_m: 3}")
    paid = [run.update()["reward/tracking"] for _ in range(run.total_updates)]
    assert np.mean(paid[3:8]) < 0.01 and np.mean(paid[-5:]) > 0.025  # of at most 0.08


def test_stages_lay_out_only_the_episodes_begun_in_them_and_resume_exactly(tmp_path):
    settings = ["icarus", "num_envs=16", "curriculum={promote_at: 0, window: 6}", "task.start_speed_m_s=6"]
    run = trainer(*settings)
    assert {len(scene.gates) for scene in run.rollouts.env.worlds.scenes.values()} == {3}
    while run.rollouts.curriculum.index == 0:
        run.update()
    first = run.update()
    assert {len(scene.gates) for scene in run.rollouts.env.worlds.scenes.values()} == {3, 5}
    assert first["ppo/learning_rate"] == pytest.approx(0.7 * run.cfg.ppo.learning_rate, rel=0.05)
    storage.save(run.state_dict(), tmp_path / "state.pt")
    twin = trainer(*settings)
    twin.load_state_dict(storage.load(tmp_path / "state.pt"))
    assert [run.update() for _ in range(3)] == [twin.update() for _ in range(3)]


def test_a_stage_can_change_rewards_and_end_by_steps_but_cannot_change_observations():
    run = trainer("race", "curriculum.stages=[{steps: 256}, {overrides: [task.rewards.time=-2]}]")
    assert "reward/time" not in run.update() and run.update()["reward/time"] == -2
    with pytest.raises(InputError, match=r"stage 1: task\.look_ahead cannot change"):
        trainer("race", "curriculum.stages=[{overrides: [task.look_ahead=3]}]")


@pytest.mark.parametrize("setting", ["world.kind=forest", "'world.mix={typo.xml: 1}'"])
def test_a_mistake_in_a_later_stage_is_found_at_once(setting):
    with pytest.raises(InputError, match="stage 2"):
        trainer("race", f"curriculum.stages=[{{}}, {{overrides: [{setting}]}}]")


def test_a_choice_of_worlds_replaces_the_presets():
    def weights(*overrides):
        return setup.fresh("racer", overrides, None).cfg.world.weights

    assert weights("world.mix.track-easy=1", "world.mix.track-hard=2") == {"track-easy": 1, "track-hard": 2}
    assert weights("world.difficulty=easy") == {"track-easy": 1} and len(weights("world.track.gates=3")) == 2
    with pytest.raises(InputError, match="no generated track"):
        setup.fresh(None, ["imitation.share=0", "curriculum.preset=gates"], None)


def test_fine_tuning_a_racer_takes_tracks_and_the_new_airframes_limits():
    plan = setup.fresh(None, ["num_envs=2", "airframe=x500", "quality=fast"], "racer-vision")
    run = Trainer(plan.cfg, plan.init)
    assert torch.equal(run.actor.head.limits, run.rollouts.env.limits)
    assert not torch.equal(run.actor.head.limits, plan.init.actor.head.limits)


def test_the_icarus_preset_is_the_published_recipe():
    cfg = setup.fresh("icarus", [], None).cfg
    weights = {"progress": 1, "gate": 10, "time": -0.01, "crash": -50, "alignment": 0.1, "passage": 2}
    assert {name: weight for name, weight in cfg.task.rewards.items() if weight} == weights
    tracks = [stage.world.track for stage in stage_configs(cfg)]
    assert [(each["gates"], each["spacing_m"], each["turn_deg"]) for each in tracks] == [
        (3, [5, 5], 0),
        (5, [5, 5], 30),
        (10, [4, 8], 45),
    ]


def test_memory_is_replayed_as_it_was_flown_and_cleared_between_episodes():
    run = trainer("race", "policy.memory=8", "ppo.horizon=40", "task.start_speed_m_s=8")
    for _ in range(2):
        samples, _ = run.rollouts.collect(run.actor, run.critic, torch.Generator().manual_seed(0))
    first = samples["first"]
    assert first.any() and not samples["memory"][first].any() and samples["memory"][~first].any(1).all()
    with torch.no_grad():
        policy = run.actor(samples["seen"], samples["state"], samples["memory"][:16], first).policy
        assert ppo_loss(run.cfg.ppo, policy, samples, 1.0)[1]["kl"] < 1e-9
        assert (
            ppo_loss(
                run.cfg.ppo, run.actor(samples["seen"], samples["state"], samples["memory"][:16]).policy, samples, 1.0
            )[1]["kl"]
            > 1e-9
        )
    obs = {"state": samples["state"][:3], "first": torch.ones(3, dtype=torch.bool)}
    fresh, later = run.actor.act(obs), run.actor.act({**obs, "first": torch.tensor([True, False, False])})
    assert torch.equal(fresh[0], later[0]) and not torch.equal(fresh[1], later[1])


def test_the_grand_prix_policy_learns_from_camera_imu_and_actions_alone():
    run = trainer("grand-prix", "num_envs=4", "ppo.horizon=4", "quality=fast")
    before = run.actor.encoder.trunk.stem.weight.clone()
    assert run.rollouts.obs["state"].shape == (4, 10) and 36 / np.tan(
        np.radians(run.cfg.camera.fovy / 2)
    ) == pytest.approx(64, abs=0.01)
    assert np.isfinite(list(run.update().values())).all() and not torch.equal(
        before, run.actor.encoder.trunk.stem.weight
    )


def test_a_finders_right_answers_give_back_the_gate():
    actor = load_policy("racer-vision").actor
    gate = torch.tensor([[[4.0, -1, 0.5], [0.8, 0.6, 0]], [[1.0, 0.7, 0], [1, 0, 0]]])
    answers = actor.answers_for(gate)
    answers[..., LOGIT] *= 100
    np.testing.assert_allclose(actor._gate(answers)[0], gate, atol=1e-5)


def test_the_label_moves_on_when_the_frame_has_left_the_view():
    gates = torch.tensor([[[2.0, 0, 1, 1, 0, 0], [6, 2, 1, 0, 1, 0]]] * 2)
    camera = torch.tensor([[1.0, 0, 1, 1, 0, 0, 0], [1.7, 0, 1, 0.5**0.5, 0, 0, 0.5**0.5]])
    np.testing.assert_allclose(
        _visible_gate(gates, camera), [[[1, 0, 0], [1, 0, 0]], [[2, -4.3, 0], [1, 0, 0]]], atol=1e-6
    )


def test_teaching_a_finder_leaves_its_pilot_alone():
    run = trainer("racer-vision", "ppo.horizon=4", "quality=fast", "world.track.venue=bare")
    before = run.actor.stem.weight.clone()
    assert np.isfinite(list(run.update().values())).all() and not torch.equal(before, run.actor.stem.weight)
    taught = load_policy("racer-pilot").actor.state_dict()
    assert all(torch.equal(value, taught[name]) for name, value in run.actor.pilot.state_dict().items())
    with pytest.raises(InputError, match=r"must have task\.observations"):
        trainer("racer-vision", "imitation.teacher=racer")


def test_a_file_extends_a_preset_or_a_file_beside_it(tmp_path, capsys):
    (tmp_path / "a.yaml").write_text("extends: race\nseed: 4\nsteps: 7")
    (tmp_path / "b.yaml").write_text("extends: a.yaml\nseed: 5")
    cfg = setup.fresh(str(tmp_path / "b.yaml"), [], None).cfg
    assert (cfg.seed, cfg.steps, cfg.action, cfg.extends) == (5, 7, "rates", "")
    (tmp_path / "a.yaml").write_text("extends: b.yaml")
    with pytest.raises(SystemExit):
        main([str(tmp_path / "b.yaml")])
    assert "leads back" in capsys.readouterr().err
