# The fastest laps of one track, by the ideal Split-S racer in calm air. Add: --init racer 'world.mix={FILE: 1}'.
extends: race
steps: 9e6
num_envs: 256
airframe: split_s_ideal
dynamics: {strength: 0}
task:
  cruise_m_s: 17
  miss_m: 2.5
  flying_starts: 0.7
  start_jitter_m: 0.3
  rewards: {progress: 0.3, tracking: 0.7, gate: 4.0, off_centre: -5.0, crash: -8.0, view: 0, spin: -0.01}
policy: {layers: [128, 128]}
ppo: {minibatch: 2048, epochs: 2, learning_rate: 4e-3, critic_learning_rate: 2e-3, critic_layers: [128, 128], horizon: 32, gamma: 0.988, gae_lambda: 0.93, entropy_weight: 0.002, anchor_weight: 0}
validation: {episodes: 128}
curriculum:  # first the way round, then the pace
  promote_at: 1
  stages:
    - name: round
      steps: 1000000
      overrides: ["task={cruise_m_s: 10, rewards: {progress: 0, tracking: 1, crash: -3}}"]
    - name: flat out
