# Bonfim, Tucci and Kethini's recipe: an ImageNet ResNet-50 by PPO in one calm world, with nothing normalised.
steps: 40960  # 20 updates
num_envs: 1
action: velocity_no_yaw
dynamics: {strength: 0}
wind: {strength: 0}
sensors: {strength: 0}
imaging: {strength: 0}
looks: {count: 1}
task:
  observations: [position, velocity, yaw]
  rewards:
    {relative_progress: 100, success: 10, time: -0.001, timeout: -10, crash: 0, progress: 0, proximity: 0, smoothness: 0}
  start_jitter_m: 0
  start_jitter_rad: 0
  start_speed_m_s: 0
policy:
  network: dense
  encoder: resnet50
  pooling: average
  layers: [256, 128]
  activation: tanh
  state_log_std: true
  action_unit: 1.0  # m/s
  normalize: false
imitation: {share: 0}
optimizer: adam
ppo:
  horizon: 2048
  minibatch: 64
  epochs: 10
  clip: 0.2
  learning_rate: 3e-4
  anneal_rate: false
  gamma: 0.99
  gae_lambda: 0.95
  entropy_weight: 0
  critic: separate
  critic_encoder: plain
  critic_pooling: average
  critic_layers: [128, 64]
  critic_activation: relu
  critic_learning_rate: 3e-4
  value_weight: 0.5
  bootstrap_timeout: false  # it has a penalty, and so is an ending like any other
  reward_scale: none
  normalize_advantages: false
  max_grad_norm: null
  adam_betas: [0.9, 0.999]
validation: {wind_m_s: 0, episodes: 64}
