"""Fitting flight logs: a simulated one, whose truth is known, and real ones."""

from dataclasses import replace

import numpy as np
import pytest

from icarus_mj.errors import InputError
from icarus_mj.paths import ROOT
from icarus_mj.physics.config import FleetConfig
from icarus_mj.vehicle import fit, identify
from icarus_mj.vehicle.flight_log import read_log
from icarus_mj.vehicle.load import load_airframe, save_airframe
from icarus_mj.vehicle.trials import launch
from randomization.dynamics import DynamicsConfig

NANOBENCH = ROOT.parent / "shared/data/nanobench"
HEADER = "t,x,y,z,qw,qx,qy,qz,vx,vy,vz,m1,m2,m3,m4"
ROWS = [f"{t},{t},0,1,1,0,0,0,1,0,0,0.5,0.5,0.5,0.25" for t in (0.0, 0.02, 0.04)]
SMALL = "\n".join([HEADER, *ROWS]) + "\n"


def test_the_fit_recovers_a_vehicle_that_mujoco_flew(tmp_path, capsys):
    truth = replace(load_airframe("kingfisher"), max_thrust_n=7.0, motor_lag_s=0.06, rotor_drag_n_s_m=[0.2, 0.45, 0.35])
    save_airframe(truth, tmp_path / "truth.yaml")
    cfg = FleetConfig(
        airframe=str(tmp_path / "truth.yaml"),
        action="rotors",
        control_hz=500,
        physics_hz=500,
        dynamics=DynamicsConfig(strength=0),
    )
    fleet, rows = launch(cfg, 1, 0.0), []
    for t in np.arange(4000) / 500:
        # Rocks about both axes and bobs up and down, with a little damping to stay upright.
        lean = 0.25 * np.sin([1.7 * t, 2.3 * t, 0]) - fleet.quat[0, 1:]
        wanted = [7.8 + 2.5 * np.sin(3 * t) + 1.5 * np.sin(9 * t), *(0.15 * lean - 0.02 * fleet.rate_b[0])]
        throttle = np.sqrt(np.linalg.solve(truth.allocation, wanted) / truth.max_thrust_n)
        rows.append([t, *fleet.pos[0], *fleet.quat[0], *fleet.vel_w[0], *(1000 + 1000 * throttle)])
        fleet.step([throttle])
    np.savetxt(tmp_path / "log.csv", rows, delimiter=",", header=HEADER.replace("t", "clock"), comments="")

    options = ["--airframe", "kingfisher", "--throttle-range", "1000", "2000", "--column", "t=clock"]
    fit.main([str(tmp_path / "log.csv"), *options, "--out", str(tmp_path / "fitted.yaml")])
    fitted = load_airframe(tmp_path / "fitted.yaml")
    assert fitted.max_thrust_n == pytest.approx(7.0, rel=0.03)
    assert fitted.motor_lag_s == pytest.approx(0.06, abs=0.008)
    np.testing.assert_allclose(fitted.rotor_drag_n_s_m, truth.rotor_drag_n_s_m, rtol=0.08)
    assert "fitted on: log.csv" in capsys.readouterr().out


@pytest.mark.skipif(not NANOBENCH.exists(), reason="the NanoBench flights are not in ../shared/data")
def test_a_fit_to_a_real_circle_predicts_a_real_figure_eight():
    circle, eight = (read_log(NANOBENCH / f"{name}_fast_rep1.csv", (0, 65535)) for name in ("B2_circle", "B3_figure8"))
    seen, unseen = identify.windows(circle, 0.15), identify.windows(eight, 0.15)
    model = identify.fit(identify.unfitted(load_airframe("crazyflie"), circle, seen), circle, seen)
    assert len(unseen) > 300
    assert (
        identify.rms(identify.replay_errors(model, eight, unseen))
        < identify.rms(identify.coasting_errors(eight, unseen)) / 5
    )


@pytest.mark.parametrize(
    "text",
    [
        SMALL,
        "\ufeff" + SMALL.replace("\n", "\r\n"),
        "# " + SMALL,  # as numpy.savetxt writes its header
        SMALL.replace(",", ";"),
        SMALL.replace(",", "\t"),
        "sep=;\n" + SMALL.replace(",", ";"),
        SMALL.replace("\n", ",25 \udcb0C\n"),  # a degree sign in Windows' code page
        "# a comment\n" + SMALL.upper().replace(",", ", ").replace("\n", "\n\n"),
        SMALL.replace("0.02,0,1,1", "0.02,0,1,-1"),  # the same attitude
    ],
)
def test_a_log_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "log.csv").write_bytes(text.encode(errors="surrogateescape"))
    log = read_log(tmp_path / "log.csv")
    np.testing.assert_allclose(log.pos[:, 0], [0, 0.01, 0.02, 0.03, 0.04])
    assert (log.quat == [1, 0, 0, 0]).all() and (log.throttle == [0.5, 0.5, 0.5, 0.25]).all()


def test_windows_avoid_gaps_the_ground_and_stopped_motors(tmp_path):
    times = [k for k in range(400) if not 100 < k < 120]
    rows = [f"{k / 100},0,0,{int(k >= 20)},1,0,0,0,0,0,0,{int(k < 300)},0,0,0" for k in times]
    (tmp_path / "log.csv").write_text("\n".join([HEADER, *rows]))
    starts = identify.windows(read_log(tmp_path / "log.csv"), 0.15)
    assert starts[0] == 20 and 240 < starts[-1] < 250 and not ((starts > 50) & (starts < 120)).any()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: expected the header"),
        ("My flight\n" + SMALL, "line 1: expected the header"),
        (SMALL.replace("\n0.02", "\n#DIV/0!"), "line 3: t must be a plain number"),
        (HEADER, "at least two rows"),
        (SMALL.replace("vz", "w"), "no column vz; name one with --column vz=HEADER"),
        (SMALL.replace("vx", "px"), "more than one column x"),
        (SMALL.replace("0.02,0.02", "0.02,nan"), "line 3: x must be a plain number"),
        (SMALL.replace(",", ";").replace(".", ","), "line 2: t must be a plain number with a decimal point"),
        (SMALL.replace("0.02,0.02", "0.02,0,02"), "line 3: 16 values under 15 headers"),
        (SMALL[:-10], "line 4: 13 values under 15 headers"),
        (SMALL.replace("0.04,0.04", "0.02,0.04"), "line 4: t must rise"),
        (SMALL.replace("\n0.02,", "\n20,").replace("\n0.04,", "\n40,"), "t must be in seconds"),
        (SMALL.replace("0,1,1,0", "0,1,0,0"), "line 2: .* not a unit quaternion"),
        (SMALL.replace("0.25", "30000"), "line 2: a motor is above 1; give --throttle-range"),
    ],
)
def test_a_bad_log_is_refused_by_line(tmp_path, text, message):
    (tmp_path / "log.csv").write_text(text)
    with pytest.raises(InputError, match=f"log.csv.*{message}"):
        read_log(tmp_path / "log.csv")
