"""Every setting of a run."""

import re
from dataclasses import asdict, dataclass, field

from icarus_mj.config import load_config
from icarus_mj.env_config import EnvConfig
from icarus_mj.errors import InputError, blamed
from icarus_mj.physics.config import GROUPS
from icarus_mj.policy.config import CELL, IMAGENET, MOTION, ODOMETRY, RANDOM, TASK_INTERFACE, PolicyConfig
from icarus_mj.scene.config import TRACK
from icarus_mj.tasks.config import DEFAULT_OBSERVATIONS
from randomization.curriculum import Curriculum, CurriculumConfig
from train.method_config import OPTIMIZERS, PLANNER, STEERING_HZ, ImitationConfig, PpoConfig, ValidationConfig

MAX_POLICY_IMAGE_SIDE = 512
STAGED = (*GROUPS, "world", "task")


@dataclass
class TrainConfig(EnvConfig):
    extends: str = ""  # in a file: a preset or another file to start from
    steps: int = field(default=900_000, metadata={"min": 1})  # of both stages; rounded up to whole updates
    optimizer: str = field(default=OPTIMIZERS[0], metadata={"choices": OPTIMIZERS})
    policy: PolicyConfig = field(default_factory=PolicyConfig)
    imitation: ImitationConfig = field(default_factory=ImitationConfig)
    ppo: PpoConfig = field(default_factory=PpoConfig)
    curriculum: CurriculumConfig = field(default_factory=CurriculumConfig)
    validation: ValidationConfig = field(default_factory=ValidationConfig)

    @property
    def rollout_steps(self) -> int:
        return self.num_envs * self.ppo.horizon

    @property
    def longest_hold(self) -> int:
        """In control steps. Images from further apart would not show the parallax that the policy flies by."""
        return max(n for n in range(1, max(self.control_hz // STEERING_HZ, 1) + 1) if self.control_hz % n == 0)

    @property
    def action_repeat(self) -> int:
        steers = self.policy.network == "cells" and self.action.startswith("velocity")
        return self.ppo.action_repeat or (self.longest_hold if steers else 1)

    def check(self) -> None:
        super().check()
        for name in ("width", "height"):
            if (size := getattr(self.camera, name)) % CELL or size > MAX_POLICY_IMAGE_SIDE:
                raise ValueError(
                    f"camera.{name} must be a multiple of {CELL} up to {MAX_POLICY_IMAGE_SIDE} to train, not {size}"
                )
        if self.control_hz % self.action_repeat:
            raise ValueError(f"ppo.action_repeat must divide control_hz ({self.control_hz}), not {self.action_repeat}")
        if self.action_repeat > 1 and (self.policy.frames > 1 or self.policy.memory):
            raise ValueError("ppo.action_repeat must be 1 with policy.frames or policy.memory, which count steps")
        if self.policy.network == "cells" and self.policy.parallax and self.action_repeat > self.longest_hold:
            raise ValueError(f"ppo.action_repeat must be at most {self.longest_hold} with policy.parallax")
        network, own_terms = self.policy.network, DEFAULT_OBSERVATIONS["navigate"]
        if network == "cells" and not (self.images and self.task.observations[: len(own_terms)] == own_terms):
            raise ValueError(
                "policy.network=cells needs images and navigation's observations; use policy.network=dense"
            )
        if network == "cells":  # so that a saved config names them, and may be given another `parallax`
            terms = self.task.observations
            rest = terms[: -len(ODOMETRY)] if terms[-len(ODOMETRY) :] == ODOMETRY else terms
            self.task.observations = rest + ODOMETRY * self.policy.parallax
        if network != "dense" and self.camera_input != "rgb":
            raise ValueError(f"camera_input={self.camera_input} needs policy.network=dense")
        for name in ("critic_encoder", "critic_pooling"):
            if self.ppo.critic != "separate" and getattr(self.ppo, name) != getattr(PpoConfig, name):
                raise ValueError(f"ppo.{name} needs ppo.critic=separate")
        resnet = any(name.startswith("resnet") for name in (self.policy.encoder, self.ppo.critic_encoder))
        if self.policy.weights not in (IMAGENET, RANDOM) and not resnet:
            raise ValueError("policy.weights is for a ResNet; set policy.encoder to resnet18 or resnet50")
        if network != "dense" and self.ppo.critic == "shared":
            raise ValueError("ppo.critic=shared needs policy.network=dense")
        for name in [] if self.images else sorted({"depth", "goal"} & set(self.policy.auxiliary)):
            raise ValueError(f"policy.auxiliary cannot hold {name} with images=false: it is guessed from the image")
        if self.imitation.share and network == "dense":
            raise ValueError("imitation.share must be 0 with policy.network=dense, which learns by PPO alone")
        if network == "finder" and not (self.images and self.task.observations[: len(MOTION)] == MOTION):
            raise ValueError(f"policy.network=finder needs images, and task.observations that begin with {MOTION}")
        if self.imitation.share and (network == "finder") == (self.imitation.teacher == PLANNER):
            raise ValueError("imitation.teacher must be a policy for policy.network=finder, and the planner otherwise")
        if self.imitation.share and network == "cells" and not self.action.startswith("velocity"):
            raise ValueError(f"imitation.share must be 0 with action={self.action}: the planner commands velocities")
        if self.imitation.share and (self.curriculum.stages or self.curriculum.preset != "none"):
            raise ValueError("imitation.share must be 0 with a curriculum, which follows PPO's episodes")


def stage_configs(cfg: TrainConfig) -> list[TrainConfig]:
    """The config under each stage of its curriculum."""
    configs = []
    for number, stage in enumerate(Curriculum(cfg.curriculum, 1).stages, 1):
        with blamed(f"curriculum stage {number}"):
            for setting in stage.settings:
                if re.split("[.=]", setting)[0] not in STAGED:
                    raise InputError(f"{setting}: a stage can change only {', '.join(STAGED)}")
            configs.append(load_config(TrainConfig, asdict(cfg), overrides=stage.settings) if stage.settings else cfg)
            world = configs[-1].world
            if world.track != cfg.world.track and not any(name.startswith(f"{TRACK}-") for name in world.weights):
                raise InputError("it changes world.track, but no generated track is flown; start from the race preset")
            for key in TASK_INTERFACE:
                if getattr(configs[-1].task, key) != getattr(cfg.task, key):
                    raise InputError(f"task.{key} cannot change, since the policy is made for it")
    return configs
