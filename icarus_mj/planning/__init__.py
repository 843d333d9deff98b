"""The privileged planner: teacher and baseline."""
