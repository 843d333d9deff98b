# The default network from RGB by PPO alone, with no teacher.
steps: 1.5e6
num_envs: 256
imitation: {share: 0}
task: {cruise_m_s: 2.6, rewards: {crash: -4.0, proximity: -3.5}}  # larger penalties teach it to hover before obstacles
ppo: {horizon: 8, minibatch: 512, learning_rate: 1.2e-3, gamma: 0.975, gae_lambda: 0.88, entropy_weight: 0.005, nearness_weight: 12}
validation: {episodes: 256, every_steps: 1e7}
