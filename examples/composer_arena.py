"""The quadrotor in a dm_control arena, with a task of your own.

python examples/composer_arena.py
"""

import numpy as np
from dm_control import composer

from icarus_mj.adapters.composer import Quadrotor

TARGET = np.array([3.0, -2.0, 2.0])


class Reach(composer.Task):
    def __init__(self) -> None:
        self.arena, self.vehicle = composer.Arena(), Quadrotor("kingfisher", action="velocity")
        self.arena.mjcf_model.worldbody.add("geom", type="plane", size=[8, 8, 1])
        self.arena.add_free_entity(self.vehicle)
        self.vehicle.observables.position.enabled = True
        self.set_timesteps(control_timestep=0.05, physics_timestep=0.005)

    @property
    def root_entity(self):
        return self.arena

    def initialize_episode(self, physics, random_state):
        self.vehicle.set_pose(physics, position=[0, 0, self.vehicle.airframe.radius])  # on the floor
        self.vehicle.wind_w = [*random_state.uniform(-3, 3, 2), 0]

    def action_spec(self, physics):
        return self.vehicle.action_spec

    def before_step(self, physics, action, random_state):
        self.vehicle.apply_action(physics, action)

    def get_reward(self, physics):
        return -np.linalg.norm(TARGET - self.vehicle.get_pose(physics)[0])


def main() -> float:
    env = composer.Environment(Reach(), time_limit=6, strip_singleton_obs_buffer_dim=True, random_state=0)
    step = env.reset()
    while not step.last():
        step = env.step([*(TARGET - step.observation["quadrotor/position"]), 0])  # vx, vy, vz and yaw rate
    print(f"it ended {-step.reward:.2f} m from the target")
    return -step.reward


if __name__ == "__main__":
    main()
