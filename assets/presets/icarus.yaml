# Project ICARUS's published racing recipe: its reward, reward scaling and curriculum, over `race`'s PPO settings.
extends: race
task:
  cruise_m_s: 100  # progress has no cap
  miss_m: 0
  rewards:
    {progress: 1.0, gate: 10.0, time: -0.01, crash: -50.0, alignment: 0.1, passage: 2.0, tracking: 0, off_centre: 0, view: 0, spin: 0}
ppo: {reward_scale: reward, bootstrap_success: false, gamma: 0.99, gae_lambda: 0.95}
curriculum: {preset: gates, promote_at: 0.8, window: 50, learning_rate_factor: 0.7}
