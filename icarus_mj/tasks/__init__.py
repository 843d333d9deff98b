"""Tasks: observations, reward terms and endings."""
