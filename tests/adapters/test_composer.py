import numpy as np
import pytest

pytest.importorskip("dm_control")
from dm_control import composer

from icarus_mj import InputError, load_config
from icarus_mj.adapters.composer import Quadrotor
from icarus_mj.physics.config import FleetConfig
from icarus_mj.vehicle.trials import launch, record


class Fly(composer.NullTask):
    def __init__(self, *vehicles, timestep=0.01, height=1.0):
        super().__init__(composer.Arena())
        self.root_entity.mjcf_model.worldbody.add("geom", type="plane", size=[8, 8, 1])
        self.vehicles, self.height = vehicles, height
        for vehicle in vehicles:
            self.root_entity.add_free_entity(vehicle)
            vehicle.observables.position.enabled = True
        self.set_timesteps(0.1 if timestep > 0.01 else 0.05, timestep)

    def initialize_episode(self, physics, random_state):
        for place, vehicle in enumerate(self.vehicles):
            vehicle.set_pose(physics, [0, 3 * place, self.height])

    def before_step(self, physics, actions, random_state):
        for vehicle, action in zip(self.vehicles, actions, strict=True):
            vehicle.apply_action(physics, action)


def fly(task, actions, steps):
    env = composer.Environment(task, strip_singleton_obs_buffer_dim=True)
    env.reset()
    return env, [env.step(actions).observation for _ in range(steps)]


@pytest.mark.parametrize(
    ("airframe", "mode", "action"),
    [
        ("kingfisher", "velocity", [3, -1, 0.5, 1]),
        ("crazyflie", "velocity_no_yaw", [1, 0.5, 0.2]),
        ("x500", "rates", [0.3, -0.2, 0.5, 12]),
    ],
)
def test_it_flies_as_the_fleets_nominal_vehicle_does(airframe, mode, action):
    exact = {"airframe": airframe, "action": mode, "dynamics": {"strength": 0}, "sensors": {"strength": 0}}
    expected = record(launch(load_config(FleetConfig, exact), 1, 0.0, height_m=1.0), action, 30, ["pos"])["pos"][1:, 0]
    env, seen = fly(Fly(Quadrotor(airframe, action=mode)), [action], 30)
    assert np.linalg.norm(expected[-1] - expected[0]) > 1
    np.testing.assert_allclose([obs["quadrotor/position"] for obs in seen], expected, atol=2e-3)
    env.reset()  # leaves nothing in the controller, motors or battery
    assert all(
        (env.step([action]).observation["quadrotor/position"] == obs["quadrotor/position"]).all() for obs in seen
    )


def test_two_vehicles_have_their_own_commands_and_wind_and_the_floor_is_solid():
    landing, holding = Quadrotor(name="a"), Quadrotor(name="b")
    holding.wind_w = [5, 0, 0]
    for name in ("orientation", "linear_velocity", "accelerometer", "gyro"):
        getattr(holding.observables, name).enabled = True
    env, (*_, obs) = fly(Fly(landing, holding, timestep=0.002), [[0, 0, -1, 0], [0, 0, 0, 0]], 50)
    assert obs["a/position"][2] == pytest.approx(0.19, abs=0.01) and env.physics.data.ncon == 1
    assert np.abs([obs["b/linear_velocity"], obs["b/gyro"]]).max() < 0.02
    assert obs["b/orientation"][2] < -0.07  # it leans into the wind
    assert np.linalg.norm(obs["b/accelerometer"]) == pytest.approx(9.81, abs=0.05)


def test_mistakes_are_named():
    with pytest.raises(InputError, match=r"at most 0\.01 s, not 0\.02"):
        fly(Fly(Quadrotor(), timestep=0.02), [], 0)
    with pytest.raises(InputError, match="numbers for vx, vy, vz, yaw_rate"):
        fly(Fly(Quadrotor()), [[0, 0, np.nan, 0]], 1)
    fixed = Fly()
    fixed.root_entity.attach(Quadrotor())
    with pytest.raises(InputError, match="add_free_entity"):
        fly(fixed, [], 0)
