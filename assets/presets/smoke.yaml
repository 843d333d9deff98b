# A few seconds of both stages, to check an installation. It learns nothing useful.
steps: 4096
num_envs: 32
imitation: {share: 0.5}
validation: {episodes: 16}
