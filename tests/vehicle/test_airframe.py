"""Airframes from YAML and MJCF, and the commands that show them."""

import dataclasses
import shutil

import imageio.v3 as imageio
import numpy as np
import pytest
import yaml

from icarus_mj.errors import InputError
from icarus_mj.paths import ROOT
from icarus_mj.physics.config import FleetConfig
from icarus_mj.vehicle import check, hold
from icarus_mj.vehicle.load import load_airframe, save_airframe
from icarus_mj.vehicle.mjcf import vehicle_spec
from icarus_mj.vehicle.trials import hold_position

SKYDIO = ROOT.parent / "shared/data/skydio_x2"

# Turned and raised in the world, with a payload on a child body and one tilted rotor.
MJCF = """
<mujoco>
  <default><general ctrlrange="0 1" gainprm="6" dyntype="filter" dynprm="0.04"/></default>
  <worldbody>
    <body pos="1 2 3" euler="10 20 30">
      <freejoint/>
      <inertial pos="0 0 0" mass="0.8" diaginertia="0.004 0.005 0.008"/>
      <geom type="cylinder" size="0.09 0.002" pos="0.12 0.12 0"/>
      <site name="a" pos="0.12 0.12 0" euler="5 0 0"/> <site name="b" pos="-0.12 0.12 0"/>
      <site name="c" pos="-0.12 -0.12 0"/> <site name="d" pos="0.12 -0.12 0"/>
      <body pos="0.05 0 -0.1"><inertial pos="0 0 0" mass="0.2" diaginertia="1e-4 1e-4 1e-4"/></body>
    </body>
  </worldbody>
  <actuator>
    <general site="a" gear="0 0 1 0 0 0.02"/> <general site="b" gear="0 0 1 0 0 -0.02"/>
    <general site="c" gear="0 0 1 0 0 0.02"/> <general site="d" gear="0 0 1 0 0 -0.02"/>
  </actuator>
</mujoco>
"""


def rotors(signs, x=(1, -1, -1, 1), y=(1, 1, -1, -1)):
    return [{"pos_m": [a / 10, b / 10, 0], "torque_per_thrust_m": c / 50} for a, b, c in zip(x, y, signs, strict=True)]


def write_yaml(folder, **changes):
    fields = {"mass_kg": 1, "inertia_kg_m2": [0.004, 0.004, 0.007], "rotors": rotors([1, -1, 1, -1])}
    fields |= {"propeller_radius_m": 0.06, "max_thrust_n": 6} | changes
    (folder / "mine.yaml").write_text(yaml.safe_dump({k: v for k, v in fields.items() if v is not None}))
    return folder / "mine.yaml"


def test_the_least_yaml_flies_and_feels_the_wind(tmp_path):
    cfg = FleetConfig(airframe=str(write_yaml(tmp_path)))
    assert 1.2 * hold_position(cfg, 0.0, 16, 3.0).mean() < hold_position(cfg, 5.0, 16, 3.0).mean() < 0.3


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"max_thrust_n": 2.5}, "too little to hover"),
        ({"rotors": rotors([1, 1, 1, 1])}, "cannot control yaw"),
        ({"rotors": rotors([1, 1, -1, -1])}, r"cannot control yaw.*\(\+, \+, -, -\)"),
        ({"rotors": rotors([1, -1, 1, -1], y=(0, 0, 0, 0))}, "cannot control roll"),
        ({"rotors": rotors([1, -1, 1, -1], x=(3, 1, 1, 3))}, "cannot hover"),
        ({"rotors": rotors([1, -1, 1, -1])[:3]}, "rotors must hold 4"),
        ({"inertia_kg_m2": [4, 4, 7]}, "is it in g"),
        ({"inertia_kg_m2": [0.001, 0.001, 0.007]}, "no real body"),
        ({"mass_kg": None}, "mass_kg"),
        ({"mass_kg": -1}, "mass_kg must be at least"),
        ({"max_thrust": 6}, "did you mean 'max_thrust_n'"),
    ],
)
def test_a_yaml_that_cannot_fly_is_refused_with_the_reason(tmp_path, changes, message):
    with pytest.raises(InputError, match=f"mine.yaml: .*{message}"):
        load_airframe(write_yaml(tmp_path, **changes))


def test_an_unknown_name_lists_the_known():
    with pytest.raises(InputError, match="crazyflie, kingfisher, kingfisher_ideal, split_s, split_s_ideal, x500"):
        load_airframe("kingfischer")


def test_an_mjcf_is_read_about_its_centre_of_mass_and_flies(tmp_path):
    (path := tmp_path / "mine.xml").write_text(MJCF)
    airframe = load_airframe(path)
    arm = np.array([0.05, 0, -0.1])
    inertia = np.diag([0.0041, 0.0051, 0.0081]) + 0.16 * (arm @ arm * np.eye(3) - np.outer(arm, arm))
    np.testing.assert_allclose(airframe.inertia_b, inertia, atol=1e-8)
    np.testing.assert_allclose(airframe.rotors[0].pos_m, [0.11, 0.12, 0.02])
    np.testing.assert_allclose(airframe.rotors[0].axis, [0, -np.sin(np.radians(5)), np.cos(np.radians(5))])
    found = airframe.mass_kg, airframe.max_thrust_n, airframe.motor_lag_s, airframe.propeller_radius_m
    assert found == pytest.approx((1, 6, 0.04, 0.09))
    assert hold_position(FleetConfig(airframe=str(path)), 5.0, 16, 5.0).max() < 0.3


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("</mujoco>", "", "MuJoCo cannot load it"),
        ("<freejoint/>", "", "free joint"),
        ('<general site="a" gear="0 0 1 0 0 0.02"/>', "", "this has 3"),
        ('ctrlrange="0 1"', "", "needs a ctrlrange"),
        ('"a" gear="0 0 1', '"a" gear="0 0 0', "actuator 0 is not a rotor: its gear gives no force"),
        ('"a" gear="0 0 1 0', '"a" gear="0 0 1 1', "not about the thrust's axis"),
        ('"a" gear="0 0 1', '"a" gear="0 0 -1', "must point upwards"),
        ('gainprm="6"', 'gainprm="6" biastype="affine"', "proportional"),
        ('gainprm="6"', 'gainprm="2"', "too little to hover"),
    ],
)
def test_an_mjcf_that_cannot_fly_is_refused_with_the_reason(tmp_path, old, new, message):
    (path := tmp_path / "mine.xml").write_text(MJCF.replace(old, new))
    with pytest.raises(InputError, match=f"(?s)mine.xml: .*{message}"):
        load_airframe(path)


@pytest.mark.skipif(not SKYDIO.exists(), reason="MuJoCo Menagerie's Skydio X2 is not in ../shared/data")
def test_the_skydio_x2_flies_once_its_yaw_signs_are_corrected(tmp_path):
    with pytest.raises(InputError, match=r"cannot control yaw.*\(-, \+, \+, -\)"):
        load_airframe(SKYDIO / "x2.xml")
    shutil.copytree(SKYDIO / "assets", tmp_path / "assets", copy_function=shutil.copyfile)
    text = (SKYDIO / "x2.xml").read_text().replace('3" gear="0 0 1 0 0  ', '3" gear="0 0 1 0 0 -')
    (tmp_path / "x2.xml").write_text(text.replace('4" gear="0 0 1 0 0 -', '4" gear="0 0 1 0 0 '))
    assert hold_position(FleetConfig(airframe=str(tmp_path / "x2.xml")), 5.0, 32, 10.0).max() < 0.3


def test_an_airframe_survives_both_formats(tmp_path):
    airframe = load_airframe("kingfisher")
    save_airframe(airframe, tmp_path / "copy.yaml")
    assert load_airframe(tmp_path / "copy.yaml") == dataclasses.replace(airframe, name="copy")
    with pytest.raises(FileExistsError):
        save_airframe(airframe, tmp_path / "copy.yaml")
    (tmp_path / "copy.xml").write_text(vehicle_spec(airframe).to_xml())
    copy = load_airframe(tmp_path / "copy.xml")
    np.testing.assert_allclose(copy.allocation, airframe.allocation, atol=1e-12)
    np.testing.assert_allclose(copy.inertia_b, airframe.inertia_b, atol=1e-12)
    assert (copy.radius, copy.motor_lag_s) == (0.19, 0.033)


def test_the_commands(tmp_path, capsys):
    check.main(["airframe=x500", "--out", str(tmp_path / "plot.png"), "--save", str(tmp_path / "x.yaml")])
    hold.main([f"airframe={tmp_path / 'x.yaml'}", "--episodes", "4", "--seconds", "1"])
    printed = capsys.readouterr().out
    assert printed.count("63% in 0.") == 6 and "x in wind 5 m/s, 4 episodes of 1 s: 0." in printed
    assert 1.2 < float(printed.split("draws has ")[1].split()[0]) < 1.69 / 1.15
    assert imageio.imread(tmp_path / "plot.png").std() > 10
    with pytest.raises(SystemExit, match="2"):
        hold.main(["--wind", "-1"])
    assert capsys.readouterr().err.startswith("error: wind speed must be")
