import pytest


@pytest.fixture
def brief_map(write_map):
    """Settings under which hovering times out after 20 steps, and diving crashes before that."""
    path = write_map('<geom type="plane" size="0 0 1"/>', '<custom><numeric name="time_limit" data="1"/></custom>')
    return {"world": {"mix": {str(path): 1}}, "task": {"start_jitter_m": 0.1}}
