# Ten-gate tracks from state, on body rates and thrust, in calm air: PPO from scratch, in about a minute.
steps: 1.5e6
num_envs: 256
images: false
action: rates
max_tilt_rate_rad_s: 100  # with action=velocity, as agile as the airframe allows
control_hz: 50
physics_hz: 200
world: {kind: track, track: {venue: bare, stands: 0}}
wind: {strength: 0}
task:
  name: race
  cruise_m_s: 4.0
  miss_m: 3.0
  start_speed_m_s: 0.5
  # A larger penalty for a crash would at first teach hovering.
  rewards: {progress: 0, tracking: 1.0, gate: 1.0, off_centre: -8.0, crash: -2.0, view: 1.0, spin: -0.03}
policy: {network: dense, layers: [64, 64], log_std: -0.5}
imitation: {share: 0}
ppo:
  horizon: 16
  epochs: 3
  minibatch: 1024
  learning_rate: 6e-3
  critic_learning_rate: 6e-3
  critic_layers: [64, 64]
  gamma: 0.97
  gae_lambda: 0.87
  entropy_weight: 0.01
  bootstrap_success: true
validation: {wind_m_s: 0, episodes: 256, every_steps: 1e7}
