"""Worlds as tables of geoms: generators, and MJCF in and out."""
