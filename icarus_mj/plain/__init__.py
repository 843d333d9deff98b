"""The independent check: worlds exported to MJCF, and judged and drawn by MuJoCo itself."""
