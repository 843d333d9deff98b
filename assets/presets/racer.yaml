# The shipped `racer`: fast, from state, in wind, with turns of up to 90°.
extends: race
steps: 8e6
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
curriculum:  # with the last stage's penalties from the start, it would learn to hover
  promote_at: 0.9
  stages:
    - name: slow
      steps: 1000000
      overrides:
        - wind.strength=0.4
        - "task={cruise_m_s: 4.5, rewards: {progress: 0, tracking: 1, crash: -2, proximity: 0}}"
    - name: brisk
      steps: 700000
      overrides: ["task={cruise_m_s: 6, rewards: {crash: -5, proximity: -5}}"]
    - name: fast
