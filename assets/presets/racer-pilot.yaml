# The half of `racer-vision` that flies: from state, told of one gate, and keeping it in view.
extends: race
steps: 3e6
wind: {strength: 1, speed: {values: [0, 4]}}
task:
  observations: [body_velocity, up, rates, accelerometer, gates]
  look_ahead: 1
  cruise_m_s: 4.7
  margin_m: 0.28
  start_speed_m_s: 0.5
  rewards: {view: 6.0, spin: -0.1, crash: -5.0, proximity: -15.0, smoothness: -0.01}
validation: {wind_m_s: 3, every_steps: 3e6}
