# Project ICARUS's ablations of its racing recipe, scored on five-gate tracks in calm air.
preset: icarus-velocity
overrides: [validation.episodes=1]
seeds: 5
arms:
  whole: []
  no-alignment: [task.rewards.alignment=0]
  no-passage: [task.rewards.passage=0]
  time-0.1: [task.rewards.time=-0.1]
  gate-100: [task.rewards.gate=100]
  axis-bonus: [task.rewards.axis=0.2]
  no-scaling: [ppo.reward_scale=none]
score:
  episodes: 200
  overrides: ["world.track={gates: 5, spacing_m: [5, 5], turn_deg: 30}"]
