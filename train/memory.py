"""The least of the host's memory that a run takes."""

from icarus_mj import devices, ranks
from icarus_mj.memory import PIXEL
from icarus_mj.planning.planner import MAX_NODES
from icarus_mj.scene.config import BUILT_IN, WorldConfig
from icarus_mj.scene.generators import generate
from train.config import TrainConfig, stage_configs
from train.method_config import PLANNER

# In bytes.
VEHICLE = 8_000  # its state, draws and looks
SAMPLE = 250  # a state, the critic's input, an action and its scores
SAMPLE_PIXEL = 0.75  # features or the image, and the critic's coarse depth
MINIBATCH_PIXEL = 2  # activations, kept for the backward pass
FIELD = 4 * MAX_NODES // 2  # of the planner, in a small world


def run_needs(cfg: TrainConfig) -> dict[str, float]:
    """For `require_memory`, of one rank. A GPU's own memory is not counted."""
    scenes = [_scene_bytes(stage.world) for stage in stage_configs(cfg)]
    worlds, pixels = cfg.num_envs / ranks.count(), cfg.camera.width * cfg.camera.height * cfg.images
    needs = {
        "worlds (num_envs)": worlds * (VEHICLE + 2 * max(scenes)),  # each scene, and its copy for kernels
        "validation's maps (validation.episodes)": cfg.validation.episodes * scenes[-1],
    }
    if devices.resolve(cfg.device) == devices.CPU:
        samples = worlds * cfg.ppo.horizon
        minibatch = min(cfg.ppo.minibatch / ranks.count(), samples)
        planned = bool(cfg.imitation.share) and cfg.imitation.teacher == PLANNER
        needs |= {
            "views (num_envs, camera)": worlds * pixels * PIXEL,
            "a rollout (num_envs, ppo.horizon, camera)": samples * (SAMPLE + pixels * SAMPLE_PIXEL),
            "a minibatch (ppo.minibatch, camera)": minibatch * pixels * MINIBATCH_PIXEL,
            "the planner (num_envs)": planned * worlds / 2 * FIELD,
        }
    return needs


def _scene_bytes(world: WorldConfig) -> float:
    """The mean over the mix. Worlds that fly a map file share one copy of it."""
    weights = world.weights
    samples = {name: generate(name, 0, **world.settings(name)) for name in weights if name in BUILT_IN}
    sizes = (weights[name] * sum(array.nbytes for array in scene.shapes) for name, scene in samples.items())
    return sum(sizes) / sum(weights.values())
