"""Teaching a `FinderActor` where the next gate is, while its pilot, a policy learned from state, flies."""

import dataclasses
import math
from operator import attrgetter

import torch
from torch import Tensor
from torch.nn import functional as F

from icarus_mj.env import Step
from icarus_mj.env_config import EnvConfig
from icarus_mj.errors import InputError
from icarus_mj.policy.actor import Actor, Output
from icarus_mj.policy.file import load_policy
from icarus_mj.policy.finder import AIM, LOGIT, RANGE, SKEW, FinderActor
from icarus_mj.tasks.frames import rotation
from icarus_mj.tasks.observations import UP_B, Sensed, state
from train.imitation import Teacher
from train.method_config import ImitationConfig

STRIDE = 6  # steps between views. Closer ones would be too much alike.
BLIND_M = 0.6  # so near a gate, its frame is out of view, and the label is the one after it
SPREAD = 0.012  # the fall in cosine that divides a cell's label by e
TRUSTED_AFTER = 8  # updates, from which half of the vehicles fly by what the network sees


class GateTeacher(Teacher):
    def __init__(self, cfg: ImitationConfig, run: EnvConfig, actor: Actor) -> None:
        assert isinstance(actor, FinderActor)
        teacher = load_policy(cfg.teacher)
        taught = teacher.env_config()
        self._task = dataclasses.replace(run.task, observations=[*run.task.observations, "gates"], look_ahead=1)
        wanted = dataclasses.replace(run, images=False, task=self._task)
        for key in ("images", "action", "control_hz", "airframe", "task.observations", "task.look_ahead"):
            if (own := attrgetter(key)(taught)) != (needed := attrgetter(key)(wanted)):
                raise InputError(f"imitation.teacher: {teacher.path} must have {key}={needed}, not {own}")
        if teacher.actor.cfg.layers != actor.cfg.layers or teacher.actor.memory_size:
            raise InputError(f"imitation.teacher: {teacher.path} must have no memory, and the same policy.layers")
        actor.pilot.load_state_dict(teacher.actor.state_dict())
        super().__init__(run)
        self._actor = actor

    @torch.no_grad()
    def collect(self, update: int, views: int) -> tuple[dict[str, Tensor], list[Step]]:
        env, actor, lessons, flown = self.env, self._actor, [], []
        rounds = math.ceil(views / self.vehicles)
        trusts = (torch.arange(self.vehicles, device=env.device) % 2 == 1) & (update >= TRUSTED_AFTER)
        for number in range(update * rounds, (update + 1) * rounds):
            sensed, camera = env.sensed(), env.fleet.camera_motion
            self._dress(self._keys(number))
            image, known = self._view(camera)[0], state(sensed, env.cfg.task).float()
            gate, seen = _visible_gate(sensed.gates, torch.as_tensor(camera)), actor.glance(image, known)
            lessons.append({"seen": seen, "state": known, "gate": gate})
            if actor.mirrors:
                flip, mirrored = gate.new_tensor([1, -1, 1]), known.clone()
                mirrored[:, UP_B] *= flip  # nothing else of the state bears on the answers
                lessons.append({"seen": actor.glance(image.flip(2), mirrored), "state": mirrored, "gate": gate * flip})

            guess = actor(seen, known).guesses["gate"].double() @ sensed.axes.mT
            believed, following = torch.cat([sensed.pos + guess[:, 0], guess[:, 1]], 1), trusts
            for _ in range(STRIDE):
                flown.append(env.step(self._fly(env.sensed(), believed, following)))
                following = following & ~flown[-1].obs["first"]
        return {name: torch.cat([lesson[name] for lesson in lessons]) for name in lessons[0]}, flown

    def loss(self, output: Output, batch: dict[str, Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
        answers, right = output.guesses["answers"], self._actor.answers_for(batch["gate"])
        cosine = right[..., LOGIT]
        label = ((cosine - cosine.amax(1, keepdim=True)) / SPREAD).clamp(min=-40.0).softmax(1)  # denormals are slow
        errors = (label[..., None] * F.smooth_l1_loss(answers, right, reduction="none", beta=0.1)).sum(1).mean(0)
        parts = {"cross_entropy": -(label * answers[..., LOGIT].log_softmax(1)).sum(1).mean()}
        parts |= {name: errors[columns].sum() for name, columns in (("aim", AIM), ("range", RANGE), ("skew", SKEW))}
        return parts["cross_entropy"] + 2 * parts["aim"] + 2 * parts["range"] + parts["skew"], parts

    def _fly(self, sensed: Sensed, believed: Tensor, following: Tensor) -> Tensor:
        sensed.gates[:, 0] = torch.where(following[:, None], believed, sensed.gates[:, 0])
        told = state(sensed, self._task).float()
        return self._actor.head.likeliest_action(self._actor.pilot(told, told).policy, told)


def _visible_gate(gates: Tensor, camera: Tensor) -> Tensor:
    """Its offset and normal (N, 2, 3), from the body as it stood when the image was taken."""
    offsets, normals = gates[..., :3] - camera[:, None, :3], gates[..., 3:]
    both = torch.stack([offsets, normals], 2)
    inside = ((offsets[:, 0] * normals[:, 0]).sum(1) < BLIND_M) & (offsets[:, 0].norm(dim=1) < 1.5 * BLIND_M)
    return (torch.where(inside[:, None, None], both[:, 1], both[:, 0]) @ rotation(camera[:, 3:7])).float()
