"""The served simulator against pymavlink and MAVSDK, with the simulator's true state as the judge."""

import math
import socket
import time
from contextlib import closing

import numpy as np
import pytest
from mavsdk import ComponentType, Configuration, ConnectionResult, Mavsdk
from mavsdk.plugins.action.action import Action
from mavsdk.plugins.offboard.offboard import Offboard, VelocityBodyYawspeed, VelocityNedYaw
from mavsdk.plugins.telemetry.telemetry import Telemetry
from pymavlink.dialects.v20 import common as mav
from scipy.spatial.transform import Rotation

from icarus_mj import EnvConfig, load_config
from icarus_mj.deploy.channel import open_udp
from icarus_mj.deploy.server import Server

BLIND = ["images=false", "sensors.strength=0", "dynamics.strength=0"]
RATES = ["action=rates", "control_hz=50", "physics_hz=200"]


class Client:
    def __init__(self, pipes, trials, *settings, interface="px4"):
        self.pipe, theirs = pipes()
        self.server = Server(
            load_config(EnvConfig, overrides=[*BLIND, *settings]), trials, theirs, pipes()[0], interface
        )
        self.write, self.fleet, self.last = self.pipe.send, self.server.env.fleet, {}
        self.out = mav.MAVLink(self, 9, 9)

    def run(self, steps, send=lambda: None):
        for _ in range(steps):
            send()
            self.server.step()
            self.server.publish()
            self.last |= {m.get_type(): m for m in self.out.parse_buffer(b"".join(self.pipe.receive()))}
        return self.last

    def command(self, *values):
        self.out.command_long_send(1, 1, values[0], 0, *values[1:], *[0] * (8 - len(values)))
        return self.run(1)["COMMAND_ACK"].result

    def velocity(self, x=0, y=0, z=0, yaw_rate=0, frame=8, mask=1479):
        return lambda: self.out.set_position_target_local_ned_send(
            0, 1, 1, frame, mask, 0, 0, 0, x, y, z, 0, 0, 0, 0, yaw_rate
        )

    def engage(self):
        self.run(1, self.velocity())
        assert self.command(176, 1, 6) == self.command(400, 1) == 0
        return self


# The vehicle faces +y: forward is +y, right is +x, and down is −z. North is +x, and east is −y.
@pytest.mark.parametrize(
    ("setpoint", "frame", "vel_w", "turn"),
    [
        ((1, 0, 0, 0), 8, (0, 1, 0), 0),
        ((0, 1, 0, 0), 8, (1, 0, 0), 0),
        ((0, 0, 1, 0), 8, (0, 0, -1), 0),
        ((0, 0, 0, 1), 8, (0, 0, 0), -1),
        ((1, 0.5, 0, 0), 1, (1, -0.5, 0), 0),
    ],
)
def test_every_sign_of_velocity_flight(pipes, field, setpoint, frame, vel_w, turn):
    client = Client(pipes, field).engage()
    last = client.run(40, client.velocity(*setpoint, frame))
    assert client.fleet.vel_w[0] == pytest.approx(vel_w, abs=0.05)
    assert client.fleet.rate_b[0, 2] == pytest.approx(turn, abs=0.05)
    m, (x, y, z) = last["LOCAL_POSITION_NED"], client.fleet.pos[0]
    assert (m.x, m.y, m.z) == pytest.approx((x, -y, -z), abs=1e-4)
    assert (m.vx, m.vy, m.vz) == pytest.approx(np.multiply(vel_w, (1, -1, -1)), abs=0.05)


@pytest.mark.parametrize("axis", range(3))
def test_every_sign_of_rate_flight(pipes, field, axis):
    client, rates = Client(pipes, field, *RATES).engage(), np.eye(3)[axis]
    hover = 9.81 / client.fleet.airframe.max_accel_m_s2
    last = client.run(15, lambda: client.out.set_attitude_target_send(0, 1, 1, 128, [1, 0, 0, 0], *rates, 2 * hover))
    forward, left, _ = Rotation.from_quat(client.fleet.quat[0], scalar_first=True).as_matrix().T
    # Positive rates raise the left side, raise the nose, and swing the nose to the right.
    assert np.array([left[2], forward[2], forward[0]]) == pytest.approx(0.25 * rates, abs=0.06)
    euler, quat, imu = (last[name] for name in ("ATTITUDE", "ATTITUDE_QUATERNION", "HIGHRES_IMU"))
    angles = euler.roll, euler.pitch, euler.yaw
    assert angles == pytest.approx(0.25 * rates - (0, 0, math.pi / 2), abs=0.06)
    turned = Rotation.from_quat([quat.q2, quat.q3, quat.q4, quat.q1])
    assert turned.as_euler("ZYX")[::-1] == pytest.approx(angles, abs=1e-5)
    for measured in ((euler.rollspeed, euler.pitchspeed, euler.yawspeed), (imu.xgyro, imu.ygyro, imu.zgyro)):
        assert measured == pytest.approx(rates, abs=0.1)
    assert imu.zacc == pytest.approx(-2 * 9.81, rel=0.15)  # less drag


@pytest.mark.parametrize("settings", [[], RATES])
def test_it_moves_only_when_armed_and_in_offboard_and_holds_when_setpoints_stop(pipes, field, settings):
    client = Client(pipes, field, *settings)
    second, forward = client.server.env.cfg.control_hz, client.velocity(2)
    assert client.command(176, 1, 6) == mav.MAV_RESULT_TEMPORARILY_REJECTED  # no set-point has come
    assert client.command(400, 1) == 0 and client.command(mav.MAV_CMD_NAV_TAKEOFF) == mav.MAV_RESULT_UNSUPPORTED
    client.run(second, forward)
    assert client.fleet.pos[0].tolist() == [0, 0, 5]
    assert client.engage().run(2 * second, forward)["HEARTBEAT"].custom_mode == 6 << 16
    assert client.fleet.vel_w[0, 1] > 1.5 and client.command(400, 0) == mav.MAV_RESULT_DENIED
    last = client.run(4 * second, client.velocity(math.nan))
    assert last["HEARTBEAT"].custom_mode == 4 << 16 | 3 << 24 and np.linalg.norm(client.fleet.vel_w) < 0.1


def test_it_says_what_it_cannot_follow(pipes, field):
    client = Client(pipes, field).engage()
    assert "only velocity" in client.run(1, client.velocity(mask=0b110111111000))["STATUSTEXT"].text
    client.out.set_attitude_target_send(0, 1, 1, 128, [1, 0, 0, 0], 0, 0, 0, 0.5)
    assert "action=rates" in client.run(1)["STATUSTEXT"].text


def test_the_second_round_gives_only_the_imu(pipes, field):
    assert set(Client(pipes, field, interface="aigp-round2").run(2)) == {"HEARTBEAT", "HIGHRES_IMU", "TIMESYNC"}


def test_mavsdk_connects_and_flies_it_by_velocity(pipes, field):
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        address = "127.0.0.1:{1}".format(*probe.getsockname())
    with Mavsdk(Configuration.create_with_component_type(ComponentType.COMPANION_COMPUTER)) as sdk:
        assert sdk.add_any_connection(f"udpin://{address}") == ConnectionResult.SUCCESS
        with closing(open_udp(f"udpout:{address}")) as link:
            fly_with_mavsdk(sdk, Server(load_config(EnvConfig, overrides=BLIND), field, link, pipes()[0]))


def fly_with_mavsdk(sdk, server):
    """Simulated time stands still while MAVSDK's threads are awaited, so their speed does not matter."""
    autopilot, fleet = server.autopilot, server.env.fleet

    def until(done, repeat=lambda: None):
        for attempt in range(60_000):
            autopilot.poll(server.now_s)
            if done():
                return
            if attempt % 100 == 0:
                autopilot.beat(server.now_s), server.publish(), repeat()
            time.sleep(0.001)
        pytest.fail("MAVSDK went silent")

    def granted(request):
        results = []
        until(lambda: "SUCCESS" in results, lambda: request(lambda result, _: results.append(result.name)))

    until(lambda: any(system.has_autopilot() for system in sdk.get_systems()))
    system = sdk.first_autopilot(60)
    action, offboard, telemetry = Action(system), Offboard(system), Telemetry(system)
    offboard.set_velocity_body(VelocityBodyYawspeed(0, 0, 0, 0))
    granted(action.arm_async), granted(offboard.start_async)
    until(lambda: telemetry.armed() and telemetry.flight_mode().name == "OFFBOARD")

    for send, setpoint, vel_w, yaw_deg in [
        (offboard.set_velocity_body, VelocityBodyYawspeed(1, 0.5, -0.25, 0), (0.5, 1, 0.25), -90),
        (offboard.set_velocity_body, VelocityBodyYawspeed(0, 0, 0, 30), (0, 0, 0), -15),
        (offboard.set_velocity_ned, VelocityNedYaw(-1, 0.5, 0.25, 45), (-1, -0.5, -0.25), 45),
    ]:
        for _ in range(50):
            send(setpoint)
            before = autopilot.setpoint
            until(lambda before=before: autopilot.setpoint is not before)
            server.step(), server.publish()
        assert fleet.vel_w[0] == pytest.approx(vel_w, abs=0.1)
        ned = pytest.approx(fleet.pos[0] * (1, -1, -1), abs=1e-4)
        until(lambda ned=ned: [*vars(telemetry.position_velocity_ned().position).values()] == ned)
        until(lambda yaw_deg=yaw_deg: abs(telemetry.attitude_euler().yaw_deg - yaw_deg) < 10)
