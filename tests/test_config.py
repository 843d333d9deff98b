import pytest

from icarus_mj import InputError
from icarus_mj.config import load_config, to_yaml
from randomization.curriculum import CurriculumConfig
from train.config import TrainConfig
from train.method_config import PpoConfig


def test_files_as_people_save_them_give_the_clean_result(tmp_path):
    text = "# réglages\nsteps: 2e6\nnum_envs: 1_024\nworld:\nppo:\n  learning_rate: 1e-4\n"
    wanted = load_config(TrainConfig, overrides=["steps=2000000", "num_envs=1024", "ppo.learning_rate=0.0001"])
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        (tmp_path / "a b.YAML").write_text(text, encoding=encoding, newline="\r\n")
        assert load_config(TrainConfig, tmp_path / "a b.YAML") == wanted


def test_whole_numbers_may_have_exponents_at_any_depth():
    cfg = load_config(CurriculumConfig, {"stages": [{"steps": 2e6}]}, overrides=["window=1e3"])
    assert repr((cfg.stages[0].steps, cfg.window)) == "(2000000, 1000)"


def test_a_printed_config_loads_as_itself_and_overrides_win(tmp_path):
    cfg = load_config(TrainConfig, overrides=["task.rewards.crash=-3", "curriculum.preset=wind", "imitation.share=0"])
    (tmp_path / "c.yaml").write_text(to_yaml(cfg))
    assert load_config(TrainConfig, tmp_path / "c.yaml") == cfg
    assert load_config(TrainConfig, tmp_path / "c.yaml", overrides=["seed=4"]).seed == 4


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("ppo.gama=0.9", "unknown key 'ppo.gama'; did you mean 'gamma'"),
        ("ppo.gamma=1.5", "ppo.gamma must be at most 1"),
        ("ppo.clip=nan", "ppo.clip must be finite"),
        ("steps=many", "steps: .*'many'"),
        ("steps=1.5", "steps: .*1.5"),
        ("seed=010", "seed: YAML reads 010 as octal"),
        ("policy.layers=[[1]]", r"policy.layers must hold single values, not \[1\]"),
        ("world.mix={forest-easy:1}", "put a space after the colon"),
        ("steps=", "expected key=value"),
        ("device=gpu", "device must be auto, cpu, cuda"),
        ("wind.speed=5", r"wind.speed is a group of settings, as in speed.values="),
        ("looks.sun=1", "looks.sun must be a list"),
        ("looks.sun=[1,0]", r"looks.sun must be \[least, most\]"),
        ("task.rewards.speed=1", "task.rewards.speed is not a reward term"),
        ("camera.width=60", "camera.width must be a multiple of 8"),
        ("action=rates", "imitation.share must be 0"),
        ("ppo.action_repeat=3", r"must divide control_hz \(20\)"),
        ("ppo.action_repeat=20", "must be at most 4 with policy.parallax"),
        ("policy={network: dense, weights: mine.safetensors}", "policy.weights is for a ResNet"),
    ],
)
def test_bad_settings_are_named(override, message):
    with pytest.raises(InputError, match=message):
        load_config(TrainConfig, overrides=[override])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nppo:\n\tclip: 1", "line 3"),
        ("seed: 1\nseed: 2", "duplicate key"),
        ("- seed", "not a list"),
        ("seed:", "seed has no value"),
        ("sed: 1", "unknown key 'sed'"),
    ],
)
def test_bad_files_are_named(tmp_path, text, message):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(InputError, match=f"(?s)c.yaml: .*{message}"):
        load_config(TrainConfig, tmp_path / "c.yaml")


def test_nesting_is_limited_before_it_can_crash_the_reader(tmp_path):
    (tmp_path / "c.yaml").write_text("world:\n  track: {a: " + "[" * 100_000 + "]" * 100_000 + "}")
    with pytest.raises(InputError, match=r"c.yaml: settings may be nested at most 16 deep"):
        load_config(TrainConfig, tmp_path / "c.yaml")
    for override in ("world.track.a=" + "[" * 20 + "]" * 20, "world.track" + ".a" * 2000 + "=1"):
        with pytest.raises(InputError, match="nested at most 16 deep"):
            load_config(TrainConfig, overrides=[override])


def test_a_load_shares_nothing_with_earlier_ones(tmp_path):
    for seed in (1, 2):
        (tmp_path / "c.yaml").write_text(f"seed: {seed}")
        cfg = load_config(TrainConfig, str(tmp_path / "c.yaml"), overrides=["ppo.clip=0.5"] * (seed == 1))
        assert (cfg.seed, cfg.ppo.clip, cfg.looks.folders) == (seed, 0.5 if seed == 1 else PpoConfig.clip, [])
        cfg.looks.folders.append("changed")
