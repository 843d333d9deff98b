# The default network from RGB by PPO alone, with no teacher.
steps: 1.7e6
num_envs: 256
imitation: {share: 0}
task: {cruise_m_s: 2.6, rewards: {crash: -10.0, proximity: -8.0}}
ppo: {horizon: 8, minibatch: 512, learning_rate: 2e-3, gamma: 0.96, gae_lambda: 0.88, entropy_weight: 0.005, nearness_weight: 20}
curriculum:
  stages:
    - name: bold  # the full penalties would at first teach hovering
      steps: 200000
      overrides: ["task={rewards: {crash: -4, proximity: -3}}"]
    - name: careful
validation: {episodes: 256, every_steps: 1e7}
