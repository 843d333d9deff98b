# The fastest laps of one track, by the ideal Split-S racer in calm air. Name the track: world.mix={FILE: 1}.
extends: race
steps: 1.5e7
num_envs: 1024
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
