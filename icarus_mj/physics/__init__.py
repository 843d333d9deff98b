"""Stepping many vehicles, and their clearance to the scene."""
