# The study's recipe against its authors' remedies, both with the small encoder. Give the budget: steps=N.
preset: study  # so both arms' returns are of its reward
seeds: 3
overrides: [steps=3e5, policy.encoder=small, validation.episodes=16]
arms:
  study: study
  study-fixed: study-fixed
score: {episodes: 1000, wind_m_s: 5}
