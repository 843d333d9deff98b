"""The environment and the learner along the CUDA path: on a GPU, and on host memory that is held to a GPU's rules."""

import contextlib

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from icarus_mj import Env, EnvConfig, env
from icarus_mj.config import load_config
from icarus_mj.launch import STAND_IN
from icarus_mj.tables import Table
from train.setup import fresh
from train.trainer import Trainer

pytest.importorskip("numba_cuda")
pytest.importorskip("jax")
WORLDS, DEVICE = 8, torch.device(STAND_IN)
RACE = ("task.name=race", "world.kind=track", "task.flying_starts=0.5", "task.miss_m=3", "images=false")
TOLD = ("world.kind=spheres", "task.observations=[obstacles]", "task.rewards.spheres=1", "task.margin_m=9")
TOLD += ("world.movers=9", "task.practice.time_limit_s=0.5", "images=false")


def there(tensor):
    return getattr(tensor.untyped_storage(), "there", False)


class PretendGpu(TorchFunctionMode):
    """Marks the memory of tensors on STAND_IN, refuses what CUDA would, and counts the bytes that go to the host."""

    def __init__(self):
        super().__init__()
        self.fetched = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        name = function.__self__.__name__ if function.__name__ == "__get__" else function.__name__
        leaves = tree_leaves((args, kwargs))
        tensors = [each for each in leaves if isinstance(each, torch.Tensor)]
        named = [torch.device(each) for each in leaves if isinstance(each, torch.device | str) and "cpu" in str(each)]
        if name == "device" and tensors:
            return DEVICE if there(args[0]) else function(*args)
        if name == "__deepcopy__":
            return self._marked(function(*args), there(args[0]))
        if name in ("is_cpu", "is_cuda"):
            return there(args[0]) == (name == "is_cuda")
        if name in ("numpy", "__array__") and there(args[0]):
            raise TypeError("a GPU's tensor is not a NumPy array")
        if name in ("to", "cpu", "as_tensor"):
            source, like = args[0], [each for each in args[1:] if isinstance(each, torch.Tensor)]
            before = isinstance(source, torch.Tensor) and there(source)
            goal = name != "cpu" and (DEVICE in named if named else there(like[0]) if like else before)
            with torch._C.DisableTorchFunction():
                host = [torch.device("cpu") if isinstance(each, torch.device) else each for each in args]
                result = function(*host, **kwargs | ({"device": "cpu"} if "device" in kwargs else {}))
            self.fetched += source.nbytes if before and not goal else 0
            return self._marked(result.clone() if before != goal else result, goal)
        goal = DEVICE in named or (not named and any(map(there, tensors)))
        if name in ("__getitem__", "__setitem__"):  # the host may give the indices, or the values for a slice
            indices = tree_leaves(args[1])
            fancy = any(isinstance(each, torch.Tensor | np.ndarray) for each in indices)
            goal = there(args[0])
            mixed = [each for each in indices if isinstance(each, torch.Tensor) and there(each) and not goal]
            mixed += [
                each for each in args[2:] if fancy and torch.is_tensor(each) and there(each) != goal and each.dim()
            ]
        else:
            exempt = named or name in ("copy_", "_has_compatible_shallow_copy_type", "__set__")
            mixed = [each for each in tensors if goal and not exempt and not there(each) and each.dim()]
        if mixed or (kwargs.get("generator") and (kwargs["generator"].device == DEVICE) != goal):
            raise RuntimeError(f"{name} was given tensors on two devices")
        result = function(*args, **kwargs)
        if name in ("item", "tolist", "__bool__", "__int__", "__float__") and goal:
            self.fetched += args[0].nbytes
        return result if name == "copy_" else self._marked(result, goal)

    def _marked(self, result, goal):
        for each in tree_leaves(result) if goal else ():
            if isinstance(each, torch.Tensor):
                each.untyped_storage().there = True
        return result


class Generator(torch.Generator):
    """Remembers its device's number, as torch's does not on the CPU."""

    def __init__(self, device="cpu"):
        self._device = torch.device(device)

    device = property(lambda self: self._device)


@contextlib.contextmanager
def pretending():
    from icarus_mj import launch_cuda
    from icarus_mj.rendering import cuda

    def launch(launcher, device, count, args):
        memories = [each.raw if isinstance(each, Table) else each for each in tree_leaves(args)]
        assert all(there(each) for each in memories if isinstance(each, torch.Tensor)), launcher.function
        with torch._C.DisableTorchFunction():
            real(launcher, device, count, args)

    real = launch_cuda.launch
    cuda._mirror.cache_clear()  # other tests leave texels on the stand-in, unmarked
    with pytest.MonkeyPatch.context() as patch, PretendGpu() as gpu:
        patch.setattr(env, "resolve", lambda name: DEVICE)
        patch.setattr(torch, "Generator", Generator)
        patch.setattr(launch_cuda, "launch", launch)
        yield gpu


@pytest.fixture(params=["pretend", pytest.param("cuda", marks=pytest.mark.gpu)])
def on_gpu(request):
    """A context in which `device=auto` is a GPU."""
    return pretending if request.param == "pretend" else contextlib.nullcontext


def make(*settings, **options):
    return Env(
        load_config(EnvConfig, {"num_envs": WORLDS, "camera": {"width": 16, "height": 16}}, overrides=settings),
        **options,
    )


def flown(env, steps=24):
    """Everything that the steps return, by name and on the host. It saves and loads the state halfway."""
    env.reset()
    action, found = env.limits.new_tensor([6, 1, -1, 0]).expand(WORLDS, -1), {}
    for number in range(steps):
        if number == steps // 2:
            env.load_state_dict(env.state_dict())
        step = env.step(action)
        tensors = step.obs | step.terms | {f"last {name}": each for name, each in step.ended.obs.items()}
        tensors |= {"reward": step.reward, "terminated": step.terminated, "truncated": step.truncated}
        assert all(each.device == env.device for each in tensors.values())
        arrays = {name: each.cpu().numpy() for name, each in tensors.items()} | step.ended.draws
        for name, array in (
            arrays | {f"ended {k}": v for k, v in step.ended._asdict().items() if k[0] in "ipmt"}
        ).items():
            found.setdefault(name, []).append(array)
    return {name: np.concatenate(arrays).astype(float) for name, arrays in found.items()}


@pytest.mark.parametrize("settings", [("quality=fast",), ("physics=batch",), RACE, TOLD])
def test_a_gpu_gives_the_cpus_episodes(settings, on_gpu):
    expected = flown(make(*settings, "device=cpu"))
    with on_gpu():
        ours = make(*settings)
        found = flown(ours)
    assert ours.device != torch.device("cpu") and len(expected["ended ids"]) >= 2
    for name, values in expected.items():
        if "image" in name or "nearness" in name:  # a pixel on an edge may fall either way
            assert np.isclose(found[name], values, atol=4 if "image" in name else 1e-3).mean() > 0.98, name
        else:
            np.testing.assert_allclose(found[name], values, atol=1e-3, err_msg=name)


def test_a_step_brings_only_flags_to_the_host():
    with pretending() as gpu:
        ours = make("quality=fast", blind=True)
        ours.reset()
        ours.step(ours.last_action)
        before = gpu.fetched
        assert not len(ours.step(ours.last_action).ended.ids)
        assert gpu.fetched - before == 8 * WORLDS + 1  # the outcomes, and whether the action holds a NaN
        with pytest.raises(RuntimeError, match="two devices"):
            ours.last_action + torch.ones(4)


@pytest.mark.parametrize(
    "settings",
    [
        ("race", "policy.memory=8", "physics_hz=100"),
        (None, "quality=fast", "imitation.share=0.5", "ppo.critic_warmup=0"),
    ],
)
def test_the_learner_stays_on_the_gpu_and_its_checkpoint_goes_on_on_the_cpu(settings, on_gpu, tmp_path):
    small = [f"num_envs={WORLDS}", "ppo.horizon=4", "steps=128", "camera.width=16", "camera.height=16", *settings[1:]]
    with on_gpu():
        trainer = Trainer(fresh(settings[0], small, None).cfg)
        figures = [trainer.update() for _ in range(3)]
        assert all(weights.device == trainer.device != torch.device("cpu") for weights in trainer.actor.parameters())
        saved = trainer.state_dict()
    resumed = Trainer(fresh(settings[0], [*small, "device=cpu"], None).cfg)
    torch.save(saved, tmp_path / "saved.pt")
    resumed.load_state_dict(torch.load(tmp_path / "saved.pt", map_location="cpu"))
    assert np.isfinite([value for each in (*figures, resumed.update()) for value in each.values()]).all()
