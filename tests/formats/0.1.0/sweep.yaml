{
 "preset": "race",
 "overrides": [
  "policy.layers=[4]",
  "world.track.time_limit_s=1",
  "num_envs=4",
  "ppo.horizon=4",
  "steps=32",
  "ppo.critic_layers=[4]",
  "validation={episodes: 1, video: false}"
 ],
 "seeds": 1,
 "score": {
  "episodes": 2
 }
}