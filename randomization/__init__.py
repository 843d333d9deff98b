"""What varies between episodes: samplers from (config, random keys) to arrays."""
