"""Pilots that learn nothing, to stand beside those that do. All command velocity and yaw rate."""

import torch
from torch import Tensor

from icarus_mj.env import Env, Observation
from icarus_mj.flights import Controller
from icarus_mj.planning.planner import YAW_GAIN, Planner
from icarus_mj.policy.heads import cell_rays
from icarus_mj.rendering.config import CameraConfig
from icarus_mj.tasks.frames import body_axes_h, heading, rotation, to_heading
from train.method_config import ImitationConfig

CRUISE_M_S, OPEN_M_S, RACE_M_S = ImitationConfig.speed_m_s, ImitationConfig.open_speed_m_s, 3.5
# The planner's directions. Just past a sharp bend, the way on can lie outside a policy's 90° view.
FAN = CameraConfig(width=96, height=48, fovy=70, lens="fisheye")
AIM_PAST_M, LEAD_IN_M, BESIDE_M = 0.2, 1.2, 2.0  # from a gate's centre


def straight(env: Env) -> Controller:
    """Heads for the goal, or the next gate's centre, by the noisy estimate. It knows of no obstacle."""
    racing = env.cfg.task.name == "race"

    def act(obs: Observation) -> Tensor:
        known = env.sensed()
        way_w = torch.nn.functional.normalize((known.gates[:, 0, :3] if racing else known.goal) - known.pos, dim=1)
        return _command((RACE_M_S if racing else CRUISE_M_S) * way_w, known.quat)

    return act


def planner(env: Env) -> Controller:
    """Knows the scene and the true state. On a track it lines up with each gate's axis, and avoids nothing else."""
    return _along_axes(env) if env.cfg.task.name == "race" else _round_obstacles(env)


def _round_obstacles(env: Env) -> Controller:
    adviser = Planner(env.worlds, env.fleet.airframe.radius, CRUISE_M_S, OPEN_M_S)
    directions = torch.nn.functional.normalize(cell_rays(FAN, 4).flatten(0, 1), dim=1).to(env.worlds.device)

    def act(obs: Observation) -> Tensor:
        advice = adviser.advise(directions, env.fleet.pos, env.fleet.quat, env.fleet.vel_w)
        best, up_b = advice.regret.argmin(1, keepdim=True), rotation(_true(env, "quat"))[:, 2]
        velocity_h = (directions[best].double() @ body_axes_h(up_b.to(best.device)))[:, 0]
        velocity_h *= advice.speed.gather(1, best)
        return torch.cat([velocity_h, advice.yaw_rate.gather(1, best)], 1)

    return act


def _along_axes(env: Env) -> Controller:
    def act(obs: Observation) -> Tensor:
        centre, normal = env.sensed().gates[:, 0].split(3, 1)
        offset = centre - _true(env, "pos")
        ahead = (offset * normal).sum(1, keepdim=True)
        aside = offset - ahead * normal
        off = aside.norm(dim=1, keepdim=True)
        # It aims short of the gate by as much as it is off the axis. From behind, it first goes back beside the frame.
        lined_up = offset + (AIM_PAST_M - off.clamp(max=LEAD_IN_M)) * normal
        going_back = aside * (1 - BESIDE_M / off.clamp(min=1e-6)) - LEAD_IN_M * normal
        way_w = torch.where(ahead > 0, lined_up, going_back)
        return _command(RACE_M_S * torch.nn.functional.normalize(way_w, dim=1), _true(env, "quat"))

    return act


def _true(env: Env, name: str) -> Tensor:
    return torch.as_tensor(getattr(env.fleet, name), device=env.device).double()


def _command(velocity_w: Tensor, quat: Tensor) -> Tensor:
    """Flies that way, and turns to face it."""
    velocity_h = to_heading(velocity_w[:, None], heading(rotation(quat)))[:, 0]
    return torch.cat([velocity_h, YAW_GAIN * torch.atan2(velocity_h[:, 1:2], velocity_h[:, :1])], 1)
