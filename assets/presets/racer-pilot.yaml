# The half of `racer-vision` that flies: from state, told of one gate, and keeping it in view.
extends: race
wind: {strength: 1, speed: {values: [0, 4]}}
task:
  observations: [body_velocity, up, rates, accelerometer, gates]
  look_ahead: 1
  cruise_m_s: 4.6
  rewards: {gate: 0.7, off_centre: -12.0, view: 4.0}
validation: {wind_m_s: 3}
