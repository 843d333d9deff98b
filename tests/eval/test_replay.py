import pytest

from eval import replay
from icarus_mj import env


def table(capsys):
    return {line.split()[0]: line.split()[1:] for line in capsys.readouterr().out.splitlines()}


def test_mujoco_and_trimesh_agree_with_successes_and_collisions(capsys):
    replay.main(["--flights", "10", "--groups", "concave-mesh", "height-field"])
    flights, _, successes, collisions, _, worst_mm, wrong = map(float, table(capsys)["all"])
    assert flights == 20 and successes >= 3 and collisions >= 3 and worst_mm < 2 and not wrong


@pytest.mark.parametrize("error_m", [-0.05, 0.05])
def test_a_clearance_that_is_off_either_way_is_caught(monkeypatch, capsys, error_m):
    true = env.swept_distance
    monkeypatch.setattr(env, "swept_distance", lambda *arguments, **options: true(*arguments, **options) + error_m)
    with pytest.raises(SystemExit, match="1"):
        replay.main(["--flights", "10", "--groups", "height-field"])
    assert int(table(capsys)["all"][-1]) > 0


def test_an_unknown_group_is_named(capsys):
    with pytest.raises(SystemExit, match="2"):
        replay.main(["--groups", "caves"])
    assert "no group 'caves'" in capsys.readouterr().err
