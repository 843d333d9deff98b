# The fastest laps of one track, by the ideal Split-S racer in calm air. Name the track: world.mix={FILE: 1}.
extends: race
steps: 1.2e7
num_envs: 512
airframe: split_s_ideal
dynamics: {strength: 0}
task:
  cruise_m_s: 40
  miss_m: 2.5
  margin_m: 0.15
  flying_starts: 0.7
  start_jitter_m: 0.3
  rewards: {progress: 1.0, tracking: 0, gate: 5.0, crash: -15.0, view: 0, spin: -0.02, proximity: -30.0}
policy: {layers: [128, 128]}
ppo: {minibatch: 2048, epochs: 2, learning_rate: 4e-3, critic_learning_rate: 3e-3, critic_layers: [128, 128], gamma: 0.985, gae_lambda: 0.93}
validation: {episodes: 128, every_steps: 5e6}
curriculum:  # first the way round, then the pace
  promote_at: 1
  stages:
    - name: slow
      steps: 1200000
      overrides: ["task={cruise_m_s: 6, rewards: {progress: 0, tracking: 1, crash: -2, proximity: 0}}"]
    - name: brisk
      steps: 1000000
      overrides: ["task={cruise_m_s: 11, rewards: {progress: 0.5, tracking: 0.5, crash: -6, proximity: -5}}"]
    - name: flat out
