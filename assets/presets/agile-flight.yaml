# The reference task of uzh-rpg/agile_flight: hold 3 m/s through spheres that the policy is told of, with no camera.
steps: 12.5e6  # 500 iterations
num_envs: 100
images: false
airframe: kingfisher_ideal
action: rates
control_hz: 50
physics_hz: 200
world: {kind: spheres, finish_line: true}
wind: {strength: 0}
sensors: {strength: 0}
dynamics:  # the nominal vehicle, one step late
  action_latency: {values: [0.02]}
  mass: {values: [1]}
  inertia: {values: [1]}
  centre_of_mass: {values: [0]}
  motor_strength: {values: [1]}
  motor_lag: {values: [1]}
  battery_charge: {values: [1]}
  battery_drain: {values: [0]}
  push: {values: [0]}
task:
  observations: [goal_velocity, attitude_matrix, world_velocity, obstacles]
  margin_m: 0.5
  rewards:
    time: 0.03
    velocity_error: -0.5  # over a step of 0.02 s, −0.01 for each m/s
    spin: -0.005  # likewise −0.0001 for each rad/s
    spheres: -0.01
    crash: -1
    progress: 0
    success: 0
    proximity: 0
    smoothness: 0
  start_jitter_m: 0
  start_jitter_rad: 0
  start_speed_m_s: 0
  practice:
    touch_ends: false
    goal_ends: false
    time_limit_s: 20
    bounds_m: [[-20, -10, 0], [80, 10, 10]]
    starts_m: [[-1, -9, 1], [1, 9, 9]]
optimizer: adam
policy:
  network: dense
  layers: [256, 256]
  activation: relu
  tanh_output: true
  log_std: -0.5
  action_centre: middle  # of the thrust too, which is 3.3 g
  action_span: 0.5
imitation: {share: 0}
ppo:
  horizon: 250
  minibatch: 25000
  epochs: 10
  learning_rate: 3e-4
  critic_learning_rate: 3e-4
  anneal_rate: false
  critic: separate
  critic_layers: [512, 512]
  gamma: 0.99
  gae_lambda: 0.95
  entropy_weight: 0
  value_weight: 0.5
  max_grad_norm: 0.5
  clip_together: true
  adam_betas: [0.9, 0.999]
  adam_epsilon: 1e-5
  reward_scale: none
  bootstrap_timeout: false
validation: {wind_m_s: 0, episodes: 200, every_steps: 2.5e6}
