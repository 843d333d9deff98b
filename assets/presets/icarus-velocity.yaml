# `icarus` as it learns here within minutes: on velocity commands, with crashes costed by speed, and misses ending it.
extends: icarus
steps: 1e6
action: velocity
task:
  miss_m: 50
  start_jitter_m: 0.25
  rewards: {crash: 0, crash_speed: -5.0}
policy: {log_std: -1.2}
ppo: {gamma: 0.98, gae_lambda: 0.9, entropy_weight: 0.003}
