# The shipped `racer`: fast, from state, in wind, with turns of up to 90°.
extends: race
steps: 1e7
num_envs: 512
world:
  mix: {track-medium: 1, track-hard: 2}
wind: {strength: 1}
task:
  cruise_m_s: 7.5
  margin_m: 0.15
  start_speed_m_s: 0.5
  rewards: {progress: 0.5, tracking: 0.5, gate: 2.0, crash: -10.0, view: 0.3, spin: -0.03, proximity: -20.0}
policy: {layers: [128, 128]}
ppo: {minibatch: 2048, epochs: 2, learning_rate: 4e-3, critic_learning_rate: 3e-3, critic_layers: [128, 128], gamma: 0.985, gae_lambda: 0.93}
validation: {wind_m_s: 5, every_steps: 5e6}
