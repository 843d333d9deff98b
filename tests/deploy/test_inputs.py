"""Lenses, frames, channels and courses."""

import io
import json
import math
import os
import select
import struct
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from icarus_mj import Env, EnvConfig, InputError, generate, load_config
from icarus_mj.deploy.cameras import open_camera
from icarus_mj.deploy.channel import open_channel, open_udp
from icarus_mj.deploy.course import Gates, read_gates, write_gates
from icarus_mj.deploy.lens import AIGP_CAMERA, Calibration, Fit, load_calibration, simulated
from icarus_mj.deploy.stream import StreamCamera, chunks
from icarus_mj.episodes import Trial, assigned
from icarus_mj.rendering.camera import rays_of
from icarus_mj.rendering.config import CameraConfig
from icarus_mj.tasks.endings import Outcome
from icarus_mj.tasks.race import RUN_OUT_M


@pytest.fixture
def cv2():
    return pytest.importorskip("cv2", reason="it needs opencv-python-headless")


@pytest.mark.parametrize(
    ("lens", "distortion"), [("pinhole", [-0.2, 0.05, 0.01, -0.02, 0.003]), ("fisheye", [0.03, -0.01, 0.004, -0.001])]
)
def test_projection_is_opencvs(cv2, lens, distortion):
    rays_b = np.random.default_rng(0).uniform([1, -1, -0.3], [1, 1, 1], (200, 3))
    ours = Calibration(640, 480, [300, 310, 322, 236], 20, lens, distortion).project(rays_b)
    cos, sin = math.cos(math.radians(20)), math.sin(math.radians(20))
    points = rays_b @ np.array([[0, -1, 0], [sin, 0, -cos], [cos, 0, sin]]).T  # right, down, ahead
    matrix, project = np.array([[300.0, 0, 322], [0, 310, 236], [0, 0, 1]]), {"pinhole": cv2, "fisheye": cv2.fisheye}
    theirs = project[lens].projectPoints(points[None], np.zeros(3), np.zeros(3), matrix, np.array(distortion))[0]
    np.testing.assert_allclose(np.transpose(ours), theirs.reshape(-1, 2), atol=0.01)


@pytest.mark.parametrize("lens", ["pinhole", "fisheye"])
def test_rays_are_the_renderers(lens):
    camera = CameraConfig(48, 32, intrinsics=[40, 38, 25, 15], lens=lens, distortion=[-0.1, 0.02])
    np.testing.assert_allclose(
        simulated(camera).rays(np.arange(48), np.arange(32)[:, None]), rays_of(camera, 1), atol=2e-3
    )


def test_a_fitted_frame_looks_as_the_policys_camera_would_see_it():
    def view(*settings):
        cfg = load_config(EnvConfig, overrides=["num_envs=1", "imaging.strength=0", *settings])
        return simulated(cfg.camera), Env(cfg).reset()["image"][0].numpy()

    def likeness(picture):
        return np.corrcoef(picture.ravel(), direct.ravel())[0, 1]

    wanted, direct = view()
    real, wide = view("camera={width: 256, height: 256, lens: fisheye, fovy: 140, tilt_deg: 15, distortion: [0.02, 0]}")
    fit = Fit(real, wanted)
    assert fit.coverage == 1 and likeness(fit(wide)) > 0.95 > likeness(wide[2::4, 2::4]) + 0.1
    assert np.array_equal(Fit(wanted, wanted)(direct), direct)


def test_coverage_is_the_share_of_the_view():
    wanted = simulated(CameraConfig(tilt_deg=20))
    assert Fit(AIGP_CAMERA, wanted).coverage == pytest.approx(360 / 640, abs=0.005)
    folding = Calibration(640, 640, [200, 200, 320, 320], 20, distortion=[-1 / 3])  # past 45°, its model turns back
    assert Fit(folding, wanted).coverage == pytest.approx(math.pi / 4, abs=0.01)


def test_calibration_files(tmp_path):
    path, good = (
        tmp_path / "é cam.JSON",
        {"width": 640, "height": 360, "intrinsics": [320, 320, 320, 180], "tilt_deg": 20},
    )
    for encoding in ("utf-8-sig", "utf-16"):
        path.write_text(json.dumps(good, indent=1), encoding, newline="\r\n")
        assert load_calibration(path) == AIGP_CAMERA
    bad = {"intrinsics": [0, 1, 1, 1], "width": "640", "lens": "wide", "distortion": [0] * 8, "tilt_deg": math.nan}
    cases = [(json.dumps(good | {key: value}), key) for key, value in bad.items()]
    for text, message in [*cases, ("{\n,", "line 2"), ("[]", "JSON object"), ('{"width": 640}', "JSON object")]:
        path.write_text(text)
        with pytest.raises(InputError, match=rf"cam\.JSON: .*{message}"):
            load_calibration(path)


def picture(seed):
    return np.random.default_rng(seed).integers(0, 255, (36, 64, 3), np.uint8)


def test_frames_come_whole_and_in_order_or_not_at_all(pipes):
    sender, receiver = pipes()
    camera = StreamCamera(receiver, (64, 36), greet=False)
    first, second, third, fourth = (chunks(picture(n), n, 0, None) for n in range(4))

    def after(datagrams):
        list(map(sender.send, datagrams))
        return camera.newest()

    assert len(first) > 2 and after([*first[1:], *second[:0:-1], second[1], b"", b"\0" * 40]) is None
    assert np.array_equal(after(second[:1]), picture(1)) and camera.newest() is None
    assert after(first[:1]) is None and after(second) is None  # too late, and seen already
    damaged = [fourth[0][:60] + bytes(len(fourth[0]) - 60), *fourth[1:]]
    assert np.array_equal(after([*third, *damaged]), picture(2))
    with pytest.raises(InputError, match="gives 32×36, but its calibration is for 64×36"):
        after(chunks(picture(5)[:, :32], 5, 0, None))


def test_the_ai_grand_prix_packet_layout(cv2, pipes):
    (sender, receiver), red = pipes(), np.full((360, 640, 3), (200, 30, 30), np.uint8)
    data = cv2.imencode(".jpg", red[..., ::-1])[1].tobytes()
    for index, part in enumerate((data[:999], data[999:])):
        sender.send(struct.pack("<IHHIIQ", 7, index, 2, len(data), len(part), 123) + part)
    np.testing.assert_allclose(StreamCamera(receiver, (640, 360), greet=False).newest(), red.astype(int), atol=3)
    sent = chunks(red, 7, 123, 90)
    whole = b"".join(datagram[24:] for datagram in sent)
    assert struct.unpack("<IHHIIQ", sent[1][:24]) == (7, 1, len(sent), len(whole), len(sent[1]) - 24, 123)
    assert Image.open(io.BytesIO(whole)).format == "JPEG"


def test_opencv_gives_the_newest_frame_once_and_in_rgb(cv2, tmp_path):
    for n in range(3):
        Image.fromarray(picture(n)).save(tmp_path / f"{n}.png")
    with closing(open_camera(str(tmp_path / "%d.png"), (64, 36))) as camera:
        camera.reader.join()
        assert np.array_equal(camera.newest(), picture(2)) and camera.newest() is None
    with pytest.raises(InputError, match="cannot open"):
        open_camera(str(tmp_path / "none.avi"), (64, 36))


def arrived(channel):
    assert select.select([channel], [], [], 60)[0]
    return channel.receive()


def test_a_listener_keeps_to_the_first_who_speaks():
    with (
        closing(open_udp("udpin://127.0.0.1:0")) as listener,
        closing(open_channel(listener.other_end)) as first,
        closing(open_channel(listener.other_end)) as second,
    ):
        first.send(b"a")
        assert arrived(listener) == [b"a"]
        second.send(b"b")
        assert arrived(listener) == []
        listener.send(b"c")
        assert arrived(first) == [b"c"] and second.receive() == []
        with pytest.raises(InputError, match="in use"):
            open_udp(listener.other_end.replace("udpout", "udpin"))


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="it needs a pseudo-terminal")
def test_a_serial_port_and_its_loss():
    pytest.importorskip("serial", reason="it needs pyserial")
    autopilot, port = os.openpty()
    with closing(open_channel(f"serial:{os.ttyname(port)}:921600")) as channel:
        os.write(autopilot, b"\xfd")
        channel.send(b"\n")
        assert arrived(channel) == [b"\xfd"] and os.read(autopilot, 9) == b"\n" and not channel.local
        os.close(autopilot), os.close(port), channel.send(b"x")
        assert not any(channel.receive())


def test_gates_are_followed_as_in_training(tmp_path):
    scene = generate("track-medium", 0)
    cfg = load_config(EnvConfig, overrides=["num_envs=1", "images=false", "task.name=race"])
    (env := Env(cfg, assigned([Trial(scene, np.uint64(0), 0.0)], 1, "test"))).reset()
    write_gates(tmp_path / "g.csv", np.hstack([scene.gates["pos"], scene.gates["axes"][:, 0]]))
    course, path = Gates(read_gates(tmp_path / "g.csv"), 1.0, 3, RUN_OUT_M), [scene.start]
    for centre, (normal, _, up) in zip(scene.gates["pos"], scene.gates["axes"], strict=True):
        # Over the gate, back through it the wrong way, and then through.
        path += [centre + along * normal + above * up for along, above in ((-1, 3), (1, 3), (1, 0), (-1, 0), (1, 0))]
    course.begin({"position": path[0]})
    for step in range(1, len(path)):
        np.testing.assert_allclose(course.ahead(), env.sensed().gates[0], atol=1e-4)
        env.fleet.path[0] = np.linspace(path[step - 1], path[step], env.fleet.path.shape[1])
        outcome = env.task.judge(np.ones(1, np.float32), env.last_action).transition.outcome.item()
        assert course.finished(path[step]) == (outcome == Outcome.success) == (step == len(path) - 1)


def test_gate_files(tmp_path):
    path, header = tmp_path / "g.csv", "Name, North,east,down,normal_north,normal_east,normal_down\r\n"
    path.write_text(header + '\r\né,1,"2",-3,0,2,0\r\n,,,,,,\r\n', "utf-8-sig", newline="")
    assert read_gates(path).tolist() == [[1, -2, 3, 0, -1, 0]]
    for rows, message in (
        ("", "header"),
        ("a,1,2,3,1,0", "line 2"),
        ("a,1,2,x,1,0,0", "line 2"),
        ("a,1,2,3,0,0,0", "zero"),
        ("# a,1,2,3,1,0,0", "line 2: a row cannot begin with #"),
    ):
        path.write_text(header + rows, newline="")
        with pytest.raises(InputError, match=message):
            read_gates(path)
