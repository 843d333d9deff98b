"""Flights as videos and strips of frames."""

from icarus_mj.film.compose import film, write
from icarus_mj.film.options import Options
from icarus_mj.film.take import Take, shoot

__all__ = ["Options", "Take", "film", "shoot", "write"]
