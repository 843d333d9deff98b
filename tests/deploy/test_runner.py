"""The runner against a scripted vehicle that is written with pymavlink alone."""

import json
import math
import re
import signal
from collections import deque

import numpy as np
import pytest
from pymavlink.dialects.v20 import common as mav

from icarus_mj import InputError
from icarus_mj.deploy import clocks, fly
from icarus_mj.deploy.course import Goal
from icarus_mj.deploy.exported import Exported
from icarus_mj.deploy.link import Link
from icarus_mj.deploy.runner import Rules, Runner

SETPOINTS = ("SET_POSITION_TARGET_LOCAL_NED", "SET_ATTITUDE_TARGET")


class Bench:
    """A vehicle that stays where it is told to be, a camera of noise, and a runner between them."""

    def __init__(self, model, pipes, px4=True, **rules):
        ours, self.pipe = pipes()
        self.write, self.out = self.pipe.send, mav.MAVLink(self, 1, 1)
        self.policy, self.said, self.got, self.now = Exported(model), [], [], 0.0
        self.link = Link(ours, px4, None, self.said.append)
        self.rng, self.picture, self.blank = np.random.default_rng(0), None, set()
        course = Goal([9, 0, 0], 0.5, relative=True) if "goal" in self.policy.inputs else None
        self.runner = Runner(self.policy, self.link, Rules(**rules), course, (self, np.array), self.said.append)
        self.armed, self.mode, self.autopilot = False, 3, mav.MAV_AUTOPILOT_PX4
        self.motion, self.angles, self.turn = [0, 0, -2, 0, 0, 0], [0, 0, 0], 0
        self.stuck_ms, self.delay_s = None, 0.0

    def newest(self):
        noise = self.rng.integers(0, 255, self.policy.inputs["image"]["shape"][1:], np.uint8)
        return None if "camera" in self.blank else noise if self.picture is None else self.picture

    def run(self, seconds):
        """What the runner sent in that time."""
        since = len(self.got)
        for _ in range(round(seconds * self.policy.about["rate_hz"])):
            self.advance()
            self.runner.tick(self.now)
            self.got += [m for data in self.pipe.receive() for m in self.out.parse_buffer(data)]
        return self.got[since:]

    def advance(self):
        self.now += 1 / self.policy.about["rate_hz"]
        ms = self.stuck_ms or round(1000 * (self.now - self.delay_s))
        for name, values in {
            "heartbeat": (2, self.autopilot, 1 + 128 * self.armed, self.mode << 16, 4),
            "local_position_ned": (ms, *self.motion),
            "attitude": (ms, *self.angles, 0, 0, self.turn),
            "highres_imu": (1000 * ms, 0, 0, -9.81, *[0] * 11),
        }.items():
            if name not in self.blank:
                getattr(self.out, f"{name}_send")(*values)
        return self.now

    def fly(self):
        self.run(0.5)
        self.armed, self.mode = True, 6
        sent = of(self.run(0.2), *SETPOINTS)
        assert self.runner.phase == "flying"
        return sent[-1]


def of(messages, *kinds):
    return [m for m in messages if m.get_type() in kinds]


def orders(messages):
    return [(m.command, m.param1, m.param2) for m in of(messages, "COMMAND_LONG") if m.command != 511]


def still(messages):
    setpoints = of(messages, *SETPOINTS)
    return setpoints and all((m.vx, m.vy, m.vz, m.yaw_rate) == (0, 0, 0, 0) for m in setpoints)


@pytest.fixture
def bench(exported, pipes):
    return lambda policy="navigator", **rules: Bench(exported(policy), pipes, **rules)


def test_every_sign_of_a_velocity_setpoint(bench):
    b = bench(max_speed=9)
    b.policy.step = lambda inputs: (np.array([1, 2, 3, 0.5]), np.zeros(0))  # forward, left, up, turning left
    m = b.fly()
    assert (m.coordinate_frame, m.type_mask, m.target_system, m.target_component) == (8, 1479, 1, 1)
    assert (m.vx, m.vy, m.vz, m.yaw_rate) == (1, -2, -3, -0.5)


@pytest.mark.parametrize(("curve", "thrust"), [(0, 0.6), (1, 0.3 * 2**0.5)])
def test_every_sign_of_a_rate_setpoint_and_its_thrust(bench, untrained, curve, thrust):
    b = bench(untrained, hover_thrust=0.3, thrust_curve=curve, rate_scale=(1, 1, 0.5))
    b.policy.step = lambda inputs: (np.array([1, 2, 3, 2 * 9.81]), np.zeros(8))
    m = b.fly()
    assert (m.type_mask, m.body_roll_rate, m.body_pitch_rate, m.body_yaw_rate) == (128, 1, -2, -1.5)
    assert m.thrust == pytest.approx(thrust)


def test_every_sign_of_the_state(bench):
    b, s, c = bench(), math.sin(0.1), math.cos(0.1)
    b.run(0.1)
    b.out.local_position_ned_send(900, 1, 2, 3, 4, 5, 6)
    b.out.highres_imu_send(900_000, 1, 2, -9, 4, 5, 6, *[0] * 8)
    b.out.attitude_quaternion_send(900, 0.1, 0.5, 0.5, 0.7, 7, 8, 9)
    b.link.poll(1)
    expected = {"position": [1, -2, -3], "velocity": [4, -5, -6], "accelerometer": [1, -2, 9], "gyro": [4, -5, -6]}
    for name, value in (expected | {"attitude": [0.1, 0.5, -0.5, -0.7], "rates": [7, -8, -9]}).items():
        assert b.link.readings[name].value == pytest.approx(value)
    # Right side down, nose up and nose right are turns about our +x, −y and −z.
    for axis, quat in enumerate([(c, s, 0, 0), (c, 0, -s, 0), (c, 0, 0, -s)]):
        b.out.attitude_send(1000 + axis, *0.2 * np.eye(3)[axis], 0, 0, 0)
        b.link.poll(2)
        assert b.link.readings["attitude"].value == pytest.approx(quat)


def test_late_damaged_and_foreign_messages_change_nothing(bench):
    b = bench()
    b.fly()
    b.out.local_position_ned_send(1, 9, 9, 9, 0, 0, 0)
    b.out.local_position_ned_send(5000, math.nan, 9, 9, 0, 0, 0)
    b.out.attitude_quaternion_send(5000, 0, 0, 0, 0, 0, 0, 0)
    mav.MAVLink(b, 2, 1).local_position_ned_send(5000, 9, 9, 9, 0, 0, 0)
    mav.MAVLink(b, 255, 190).heartbeat_send(mav.MAV_TYPE_GCS, mav.MAV_AUTOPILOT_INVALID, 0, 0, 0)
    whole = b.out.local_position_ned_encode(5000, 9, 9, 9, 0, 0, 0).pack(b.out)
    b.pipe.send(whole[:15] + b"\x55" + whole[16:] + b"noise")
    b.link.poll(b.now)
    assert b.link.readings["position"].value.tolist() == [0, 0, 2] and b.link.readings["attitude"].value[0] == 1
    assert not still(b.run(1)) and b.runner.phase == "flying"


def test_by_default_it_neither_arms_nor_changes_mode_nor_moves_before_the_pilot_does(bench):
    b = bench()
    for b.armed, b.mode in ((False, 3), (True, 3), (False, 6)):
        sent = b.run(3)
        assert still(sent) and len(of(sent, *SETPOINTS)) > 50 and not orders(sent) and not of(sent, "SET_MODE")
    assert b.fly().vx > 0


def test_when_told_to_it_streams_for_a_second_then_asks_until_granted_and_never_again(bench):
    b = bench(arm=True, offboard=True)
    assert not orders(b.run(1.1))
    assert orders(b.run(1)) == [(176, 1, 6)] * 2  # the first was lost
    b.mode = 6
    assert orders(b.run(0.6)) == [(400, 1, 0)]
    b.fly()
    b.mode = 3
    sent = b.run(1)
    b.mode = 6
    assert still(sent + b.run(5)) and not orders(sent) and "left offboard" in b.runner.reason


def test_it_arms_only_in_offboard_mode(bench):
    b = bench(arm=True)
    b.mode = 4  # a mission would begin
    assert not orders(b.run(10))
    b.mode = 6
    assert orders(b.run(0.3)) == [(400, 1, 0)]


@pytest.mark.parametrize("undone", ["armed", "mode"])
def test_it_never_asks_for_what_the_pilot_has_just_undone(bench, undone):
    b = bench(arm=undone == "armed", offboard=undone == "mode")
    b.armed, b.mode = (True, 3) if undone == "armed" else (False, 6)
    b.run(0.5)
    b.armed, b.mode = (False, 6) if undone == "armed" else (False, 3)
    assert not orders(b.run(3))


@pytest.mark.parametrize(("answer", "reason"), [(mav.MAV_RESULT_DENIED, "refused to be armed"), (None, "not answer")])
def test_a_request_that_fails_ends_it(bench, answer, reason):
    b = bench(arm=True)
    b.mode = 6
    b.run(1.5)
    if answer:
        b.out.command_ack_send(400, answer)
    assert still(b.run(10)) and b.runner.phase == "done" and reason in b.runner.reason


def nan_output(b):
    b.policy.step = lambda inputs: (np.array([1, 0, np.nan, 0]), np.zeros(0))


FAULTS = {
    "stale image": lambda b: b.blank.add("camera"),
    "stale position": lambda b: b.blank.add("local_position_ned"),
    "stale attitude": lambda b: b.blank.add("attitude"),
    "velocity .*, attitude": lambda b: setattr(b, "stuck_ms", round(1000 * b.now)),  # messages come; time stands
    "frozen image": lambda b: vars(b).update(picture=b.newest(), motion=[0, 0, -2, 1, 0, 0]),
    "frozen image: the": lambda b: vars(b).update(picture=b.newest(), turn=1),
    "not finite": nan_output,
    "TypeError": lambda b: setattr(b.policy, "step", None),
    "too fast: 5.0": lambda b: setattr(b, "motion", [0, 0, -2, 3, 4, 0]),
    "stalled": lambda b: setattr(b, "now", b.now + 0.3),
    "disarmed": lambda b: setattr(b, "armed", False),
}


@pytest.mark.parametrize("reason", FAULTS)
def test_a_fault_stops_the_motion_for_good_and_says_why(bench, reason):
    b = bench()
    assert b.fly().vx > 0
    FAULTS[reason](b)
    b.run(0.6 if "frozen" in reason else 0.3)
    assert still(b.got[-2:]) and b.said[-1].startswith("stopped: ") and not b.runner.arrived
    assert re.search(reason, b.said[-1])
    b.blank, b.stuck_ms, b.picture, b.armed = set(), None, None, True
    assert still(b.run(3.2)) and b.runner.phase == "done" and not of(b.run(1), *SETPOINTS)
    assert all(math.isfinite(m.vz) for m in of(b.got, *SETPOINTS))


@pytest.mark.parametrize(("pace", "reason"), [(0.9, ""), (0.5, "stale position")])
def test_a_link_that_falls_behind_is_stale_though_it_never_pauses(bench, pace, reason):
    b = bench()
    b.fly()
    for _ in range(40):
        b.delay_s += 0.05 * (1 - pace)
        b.run(0.05)
    assert b.runner.reason[:14] == reason


def test_the_vehicle_is_stopped_before_a_terminal_can_block(bench):
    b, last = bench(), []
    b.fly()
    b.runner._say = lambda news: last.extend(b.out.parse_buffer(b"".join(b.pipe.receive())) or ())
    nan_output(b)
    b.run(0.05)
    assert still(last)


def test_a_silent_autopilot_and_a_long_flight_end_it(bench):
    silent, long = bench(), bench(max_time=2)
    silent.fly(), long.fly(), silent.blank.add("heartbeat")
    for b, reason in ((silent, "stale heartbeat"), (long, "--max-time")):
        assert still(b.run(3.5)[-3:]) and reason in b.runner.reason


def test_speed_is_limited_along_the_same_direction_and_the_policy_is_told(bench):
    b, told = bench(max_speed=1), []
    b.policy.step = lambda inputs: (told.append(inputs["last_action"]) or np.array([6, 0, 8, 0.5]), np.zeros(0))
    m = b.fly()
    assert (m.vx, m.vz, m.yaw_rate) == pytest.approx((0.6, -0.8, -0.5))
    assert not told[0].any() and told[1] == pytest.approx([0.6, 0, 0.8, 0.5])


def test_a_goal_is_measured_from_where_the_flight_begins(bench):
    b = bench()
    b.run(1)
    b.motion[:2], b.angles[2] = (5, 1), math.pi / 2  # facing east
    b.fly()
    b.motion[:2] = 5, 9.7
    assert still(b.run(1)) and b.runner.arrived and b.said[-1] == "reached the goal"


def test_a_rate_policy_is_stopped_by_whatever_the_link_allows(bench, untrained):
    px4, aigp = (bench(untrained, px4=px4, hover_thrust=0.3) for px4 in (True, False))
    for b in (px4, aigp):
        b.fly()
        b.motion[3] = 3.1
    assert still(px4.run(0.2))
    m = of(aigp.run(0.2), *SETPOINTS)[-1]
    assert m.body_pitch_rate > 1 and m.body_roll_rate == pytest.approx(0, abs=1e-6)  # nose up, to brake
    aigp.blank = {"attitude", "local_position_ned"}
    m = of(aigp.run(0.5), *SETPOINTS)[-1]
    assert (m.body_roll_rate, m.body_pitch_rate, m.thrust) == pytest.approx((0, 0, 0.3))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"blank": {"local_position_ned"}}, "the link lacks position, velocity"),
        ({"blank": {"camera"}}, "no frame"),
        ({"blank": {"heartbeat"}}, "no vehicle's heartbeat"),
        ({"autopilot": mav.MAV_AUTOPILOT_ARDUPILOTMEGA}, "does not run PX4"),
        ({"armed": True, "mode": 6}, "offboard mode already"),
    ],
)
def test_it_refuses_a_link_that_will_not_do_without_sending_a_setpoint(bench, change, message):
    b = bench(wait=1)
    vars(b).update(change)
    with pytest.raises(InputError, match=message):
        b.run(2)
    assert not of(b.got, *SETPOINTS) and not orders(b.got)


def test_rates_are_refused_where_speed_cannot_be_known_and_two_vehicles_are_one_too_many(bench, untrained):
    b = bench(untrained, hover_thrust=0.3, wait=0.1)
    b.blank = {"local_position_ned"}
    with pytest.raises(InputError, match="--max-speed inf"):
        b.run(1)
    b = bench()
    mav.MAVLink(b, 2, 1).heartbeat_send(2, mav.MAV_AUTOPILOT_PX4, 0, 0, 0)
    with pytest.raises(InputError, match="--system"):
        b.run(1)


def test_a_dry_run_commands_nothing(bench):
    b = bench(dry_run=True)
    b.armed, b.mode = True, 6
    sent = b.run(1)
    assert b.runner.phase == "flying"
    b.blank.add("camera")
    assert not of(sent + b.run(1), *SETPOINTS) and not orders(b.got)


@pytest.mark.parametrize("kind", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP])
def test_a_signal_stops_the_vehicle_before_the_process(bench, kind):
    b, before = bench(), signal.getsignal(kind)
    b.fly()

    def ticks():
        assert signal.getsignal(kind) is not before  # or it would end the tests
        signal.raise_signal(kind)
        yield from iter(b.advance, None)

    fly.run(b.runner, ticks())
    sent = b.out.parse_buffer(b"".join(b.pipe.receive()))
    assert still(sent) and len(of(sent, *SETPOINTS)) >= 59 and b.runner.reason == f"interrupted by {kind.name}"
    assert signal.getsignal(kind) is before


def test_real_time_keeps_the_rate_and_skips_what_it_missed():
    now, times = deque([100.0], 1), []
    ticks = clocks.real_time(0.05, lambda: now[0], lambda seconds: now.append(now[0] + seconds))
    for work in (0.01, 0.03, 0.2, 0.01, 0.01):
        times.append(next(ticks))
        now.append(now[0] + work)
    assert times == pytest.approx([0, 0.05, 0.1, 0.3, 0.35])


def test_the_command_refuses_bad_input_in_one_line(exported, untrained, tmp_path, capsys):
    model, link, goal = str(exported("navigator")), ["--link", "udpin:127.0.0.1:0"], ["--goal", "5", "-1", "0"]
    (lens := tmp_path / "c.json").write_text(json.dumps(Exported(model).about["camera"]))
    camera = ["--camera", "udpin:127.0.0.1:0", "--calibration", str(lens)]
    for words, message in [
        ([model, *goal], "required: --link"),
        ([model, *link, *camera], "--goal"),
        ([model, *link, *goal], "--camera"),
        ([model, *link, *goal, *camera[:2], "--interface", "aigp"], "sees only 5"),
        ([model, *goal, *camera, "--link", "14540"], "expected udpin:HOST:PORT"),
        ([model, *link, *goal, "--max-speed", "nan"], "must be a number"),
        ([model, *link, *goal, "--stale", "0.05"], "longer than"),
        ([model, *link, *goal, "--dry-run", "--arm"], "commands nothing"),
        ([model, *link, *goal, "--off"], "unrecognized"),
        ([model, *link, *goal, *camera, "--log", str(lens)], "must be a new file"),
        *[([model, *link, *goal, *camera, "--wait", "0.1", "--log", str(tmp_path / "a.csv")], "no vehicle's")] * 2,
        ([str(exported(untrained)), *link], "--hover-thrust"),
    ]:
        with pytest.raises(SystemExit, match="2"):
            fly.main(words)
        assert message in (error := capsys.readouterr().err) and error.count("\n") == 1
