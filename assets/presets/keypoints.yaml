# 160×120 RGB through a ResNet-50 to 20 keypoints, with a two-tier reward and rising wind. It needs a GPU, and is untuned.
steps: 1e7
num_envs: 64
action: velocity
camera: {width: 160, height: 120}
task:
  calm_m_s: 4
  rewards: {success: 100, progress: 1, crash: -20, proximity: -6, smoothness: -0.01, thrust_spike: -1, wind: -0.2}
policy: {network: dense, encoder: resnet50, pooling: keypoints, keypoints: 20, layers: [256, 128], action_unit: 1.25}
imitation: {share: 0}
optimizer: adam
ppo:
  horizon: 64
  minibatch: 64
  epochs: 4
  learning_rate: 3e-5
  gamma: 0.99
  gae_lambda: 0.95
  critic: shared  # twin MLPs over the same keypoints
  critic_layers: [256, 128]
  critic_learning_rate: 3e-4
  value_weight: 0.5
curriculum: {preset: wind}
validation: {episodes: 128}
