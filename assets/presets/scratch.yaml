# The default network from RGB by PPO alone, with no teacher. It has not been trained to the end.
steps: 1e7
num_envs: 256
imitation: {share: 0}
task: {cruise_m_s: 2.6, rewards: {crash: -4.0, proximity: -3.0}}  # a larger penalty would at first teach hovering
ppo: {horizon: 16, minibatch: 512, learning_rate: 2e-3, critic_learning_rate: 3e-3, gamma: 0.95, gae_lambda: 0.8, entropy_weight: 0.005}
