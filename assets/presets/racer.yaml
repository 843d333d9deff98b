# The shipped `racer`: fast, from state, in wind, with turns of up to 90°.
extends: race
steps: 8e6
num_envs: 512
world:
  mix: {track-medium: 1, track-hard: 1}
wind: {strength: 1, speed: {values: [1, 6]}}
task:
  cruise_m_s: 6.8
  rewards: {gate: 0.7, off_centre: -20.0, crash: -8.0, view: 0.5}
policy: {layers: [128, 128]}
ppo: {minibatch: 2048, epochs: 2, learning_rate: 4e-3, critic_learning_rate: 2e-3, critic_layers: [128, 128], entropy_weight: 0.007}
validation: {wind_m_s: 5}
curriculum:  # the penalties rise once it flies
  stages:
    - name: gentle
      steps: 1000000
      overrides: ["task={cruise_m_s: 6, rewards: {off_centre: -8, crash: -2}}"]
    - name: fast
