# The defaults: an RGB policy for cluttered corridors in wind, by imitation and then PPO.
{}
