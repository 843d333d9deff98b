# The shipped `racer-vision`: it learns to find the next gate in RGB images, and flies there as `racer-pilot` does.
steps: 3e5
action: rates
control_hz: 50
physics_hz: 200
camera: {width: 96, height: 56, fovy: 84, tilt_deg: 12}
world: {kind: track, track: {venue: {bare: 2, hall: 1, outdoors: 1}}}
wind: {speed: {values: [0, 4]}}
task:
  name: race
  observations: [body_velocity, up, rates, accelerometer]
  cruise_m_s: 4.6
  miss_m: 3.0
  start_jitter_rad: 0.6
policy: {network: finder, layers: [64, 64]}
imitation: {share: 1, teacher: racer-pilot, epochs: 1}
validation: {wind_m_s: 3, episodes: 128, every_steps: 1e7}
