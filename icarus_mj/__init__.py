"""Teach a quadrotor to fly from camera images."""
