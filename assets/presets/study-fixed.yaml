# `study` with its authors' remedies: a tenth of the rate, scaled rewards and advantages, entropy, and 16 worlds.
extends: study
num_envs: 16
ppo:
  horizon: 128  # so that an update has as many samples
  learning_rate: 3e-5
  critic_learning_rate: 3e-5
  reward_scale: return
  normalize_advantages: true
  entropy_weight: 0.01
  anneal_entropy: true
