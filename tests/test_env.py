import gymnasium
import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from icarus_mj import Env, EnvConfig, InputError, generate, load_map
from icarus_mj.config import load_config
from icarus_mj.episodes import Trial, assigned
from icarus_mj.flights import fly
from icarus_mj.tasks import endings, observations
from icarus_mj.tasks.endings import Outcome
from icarus_mj.tasks.frames import body_axes_h, heading, rotation, to_heading


def make(*overrides, num_envs=8, **options):
    return Env(load_config(EnvConfig, {"num_envs": num_envs}, overrides=overrides), **options)


def constant(*action):
    return lambda obs: torch.tensor([action], dtype=torch.float32).expand(len(obs["state"]), -1)


def flight(path, pilot, *overrides):
    cfg = load_config(EnvConfig, overrides=overrides)
    (result,) = fly(pilot, cfg, [Trial(load_map(path), np.uint64(0), 0.0)], "test", record=("pose",))
    return result


def run(env, steps, obs=None):
    obs, results = obs or env.reset(), []
    for _ in range(steps):
        results.append(env.step(constant(6, 1, 0, 0)(obs)))
    return results


def test_frames_agree_with_scipy():
    attitudes = Rotation.random(50, np.random.default_rng(0))
    axes = rotation(torch.from_numpy(attitudes.as_quat(scalar_first=True)))
    yaw, up_b = heading(axes), axes[:, 2]
    assert np.allclose(axes, attitudes.as_matrix())
    np.testing.assert_allclose(yaw, attitudes.as_euler("ZYX")[:, 0], atol=1e-9)
    np.testing.assert_allclose(to_heading(body_axes_h(up_b), -yaw).mT, attitudes.as_matrix(), atol=1e-9)


def test_each_ending(write_map):
    wall = '<geom type="box" size=".05 9 9" pos="3 0 0"/>'
    assert flight(write_map(), constant(3, 0, 0, 0)).outcome == Outcome.success
    assert flight(write_map(), constant(0, 0, 3, 0)).outcome == Outcome.out_of_bounds
    crash = flight(write_map(wall), constant(2, 0, 0, 0))
    assert crash.outcome == Outcome.collision and crash.min_clearance_m <= 0
    assert crash.track["pose"][-2, 1] < 3 - 0.05 - 0.19 <= crash.track["pose"][-1, 1]
    hover = flight(write_map(head='<custom><numeric name="time_limit" data="1.3"/></custom>'), constant(0, 0, 0, 0))
    assert (hover.outcome, hover.time_s, len(hover.track["pose"])) == (Outcome.timeout, 1.3, 27)
    np.testing.assert_allclose(hover.track["pose"][0], [0, 0, 0, 1.5, 1, 0, 0, 0], atol=1e-12)


def test_commands_are_in_the_heading_frame(write_map):
    path = write_map(start='pos="0 0 1.5" euler="0 0 90"', goal='pos="-4 4 1.5" size="0.5"')
    assert flight(path, constant(2, 2, 0, 0)).outcome == Outcome.success


def test_a_thin_wall_stops_a_fast_vehicle_and_a_touch_spoils_an_arrival(write_map):
    sheet = '<geom type="box" size=".001 50 50" pos="80 0 0"/>'
    fast = flight(
        write_map(sheet, goal='pos="99 0 1.5"'),
        constant(40, 0, 0, 0),
        "max_speed_m_s=40",
        "max_tilt_deg=70",
        "control_hz=5",
    )
    assert fast.outcome == Outcome.collision and np.diff(fast.track["pose"][-2:, 1]) > 3
    assert endings.outcome.py_func(False, touched=True, reached=True, inside=True, late=True) == Outcome.collision


def test_every_episode_draws_its_own_world_start_looks_vehicle_and_wind():
    env, seen = make(), []
    for _ in range(3):
        obs, fleet = env.reset(), env.fleet
        parts = (
            [scene.geoms["pos"] for scene in env.worlds.scenes.values()],
            fleet.pos,
            fleet.quat,
            fleet.vel_w,
            fleet.mass_ratio,
            fleet.wind_w,
            obs["image"].numpy(),
        )
        seen += [row.tobytes() for part in parts for row in part]
        env.episode += 1
    assert len(set(seen)) == len(seen)


def test_jittered_starts_are_clear():
    env = make("task.start_jitter_m=5", "world.difficulty=hard", num_envs=300)
    assert env.reset()["privileged"][:, -1].min() > 0.1


def test_resets_give_the_new_episodes_first_view_and_keep_the_last_one():
    env = make()
    results = run(env, 60)
    for step in results:
        assert (step.terminated | step.truncated).nonzero()[:, 0].tolist() == step.ended.ids.tolist()
        assert torch.allclose(sum(step.terms.values()), step.reward)
        assert (step.ended.obs["state"][:, observations.LAST_ACTION] == torch.tensor([6, 1, 0, 0])).all()
    step = next(step for step in results if len(step.ended.ids))
    world, fresh = step.ended.ids[0], make()
    fresh.episode[world] = 1
    for name, first in fresh.reset().items():
        assert torch.equal(step.obs[name][world], first[world]) and not torch.equal(
            step.ended.obs[name][0], first[world]
        )


def test_episodes_do_not_depend_on_the_batch_and_results_are_not_overwritten():
    few, many = run(make(num_envs=3), 50), run(make(num_envs=70), 50)
    for a, b in zip(few, many, strict=True):
        assert all(torch.equal(a.obs[name], b.obs[name][:3]) for name in a.obs) and torch.equal(a.reward, b.reward[:3])
    assert torch.stack([step.obs["state"] for step in many]).flatten(0, 1)[:, :12].std(0).min() > 0
    assert not torch.equal(many[0].obs["image"], many[1].obs["image"])


def test_a_saved_state_goes_on_exactly():
    env, other = make(), make()
    obs = run(env, 33)[-1].obs
    other.load_state_dict(env.state_dict())
    assert all(torch.equal(value, obs[name]) for name, value in other.observe().items())
    for a, b in zip(run(env, 30, obs), run(other, 30, obs), strict=True):
        assert torch.equal(a.obs["image"], b.obs["image"]) and (a.ended.reward == b.ended.reward).all()


@pytest.mark.parametrize("setting", ["looks.wild=[1,1]", "imaging.exposure.values=[2]", "quality=fast"])
def test_looks_change_the_image_alone(setting):
    plain, changed = run(make(), 1)[0].obs, run(make(setting), 1)[0].obs
    assert not torch.equal(plain["image"], changed["image"]) and torch.equal(plain["nearness"], changed["nearness"])


def test_blindness_changes_only_the_view():
    source = assigned([Trial(generate("corridor-medium", key), np.uint64(key), 5.0) for key in range(8)], 8, "test")
    seeing, blind = (run(make(source=source, blind=blind), 5)[-1].obs for blind in (False, True))
    assert torch.equal(seeing["state"], blind["state"])
    assert (seeing["nearness"] != blind["nearness"]).flatten(1).float().mean(1).min() > 0.3


def test_the_wind_term_counts_the_air_that_blows_past():
    env = make("task.rewards.wind=-2")
    step = run(env, 1)[0]
    np.testing.assert_allclose(step.terms["wind"], -2 * 0.05 * np.linalg.norm(env.fleet.wind_w, axis=1), rtol=1e-5)


def test_relative_progress_sums_to_the_share_of_the_way_and_a_time_out_is_paid_once(write_map):
    scene = load_map(write_map(head='<custom><numeric name="time_limit" data="1"/></custom>'))
    terms = "task.rewards={relative_progress: 100, timeout: -10, thrust_spike: 1}", "task.spike_g=0"
    env = make("images=false", *terms, num_envs=1, source=assigned([Trial(scene, np.uint64(0), 0.0)], 1, "test"))
    env.reset()
    hovered = sum(env.step(env.limits[2:]).terms["thrust_spike"] for _ in range(20))
    assert 0.85**2 - 0.05 < hovered < 1.15**2 + 0.05  # one g for a second, at any drawn mass
    steps = [env.step(torch.tensor([[2.0, 0, 0, 0]])) for _ in range(20)]
    left, first = (np.linalg.norm(scene.goal - pos) for pos in (steps[-1].ended.pose[0, :3], scene.start))
    assert sum(step.terms["relative_progress"] for step in steps) == pytest.approx(100 * (1 - left / first), rel=1e-4)
    assert [step.terms["timeout"].item() for step in steps] == [0] * 19 + [-10]


def test_a_depth_image_codes_the_distance_along_the_axis(write_map):
    scene = load_map(write_map('<geom type="box" size=".05 9 1.5" pos="3.05 0 0"/>'))
    source = assigned([Trial(scene, np.uint64(0), 0.0)], 1, "test")
    exact = ("camera_input=depth", "imaging.mount_angle.values=[0]", "imaging.mount_offset.values=[0]")
    clean, noisy = (
        make(*exact, "camera.position=[0,0,0]", *more, num_envs=1, source=source).reset()["image"]
        for more in ((), ("quality=fast", "imaging.depth_noise.values=[0.02]"))
    )
    assert clean.shape == (1, 64, 64, 1) and clean.dtype == torch.uint8
    assert (clean[0, 34:44] == round(255 / 4)).all() and not clean[0, :30].any() and not noisy[0, :30].any()
    assert noisy[0, 34:44].float().std() == pytest.approx(255 / 4**2 * 0.02 * 3**2, rel=0.2)
    with pytest.raises(InputError, match="draws only colours"):
        make("camera_input=depth", "renderer=mujoco")


def test_bad_actions_are_refused():
    env = make()
    env.reset()
    with pytest.raises(InputError, match=r"shape \(8, 4\)"):
        env.step(torch.zeros(8, 3))
    with pytest.raises(InputError, match="world 0 holds a NaN"):
        env.step(torch.full((8, 4), torch.nan))


def test_gymnasium():
    envs = gymnasium.make_vec("icarus_mj:Icarus/Corridor-v0", num_envs=4, quality="fast", camera={"width": 48})
    obs, _ = envs.reset(seed=3)
    assert (
        set(obs) == {"image", "state", "imu"} and obs["image"].shape == (4, 64, 48, 3) and obs in envs.observation_space
    )
    assert not np.array_equal(envs.reset()[0]["image"], obs["image"])
    assert not np.array_equal(envs.reset(seed=4)[0]["image"], obs["image"])
    assert np.array_equal(envs.reset(seed=3)[0]["image"], obs["image"])
    info = {}
    while not info:
        obs, reward, terminated, truncated, info = envs.step(np.tile([0, 0, -1.0, 0], (4, 1)))
    world = terminated.argmax()
    assert (info["_final_obs"] == terminated).all() and not truncated.any() and reward[world] < -5
    assert info["final_obs"][world] in envs.single_observation_space
    assert (
        info["final_info"]["outcome"][world] == "collision" and 0.6 < info["final_info"]["dynamics.mass"][world] < 0.9
    )
    with pytest.raises(InputError, match="unknown key 'qualty'; did you mean 'quality'"):
        gymnasium.make_vec("icarus_mj:Icarus/Corridor-v0", qualty="fast")
