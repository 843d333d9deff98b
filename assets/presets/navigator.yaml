# The shipped `navigator`, for every world. It goes on from a default run: add --init RUN imitation.share=1.
steps: 1.6e6
world:
  mix:
    corridor-medium: 3
    corridor-hard: 2.5
    forest-medium: 0.8
    forest-hard: 1
    warehouse-medium: 0.5
    warehouse-hard: 0.8
    spheres-medium: 0.3
    spheres-hard: 0.5
imitation: {share: 1, open_speed_m_s: 3.8, plain_share: 0.45, learning_rate: 6e-3}
validation: {episodes: 128, every_steps: 1e7}
