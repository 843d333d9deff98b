# The default recipe, without each of its parts in turn, and PPO from scratch. Give the budget: steps=N.
seeds: 3
overrides: [steps=1e6, validation.episodes=64]  # whatever an arm's preset says; the scoring below is the measure
arms:
  default: []
  scratch: scratch
  no-warm-start: [imitation.share=0]
  no-memory: [policy.parallax=false]
  no-auxiliary-loss: [imitation.nearness_weight=0, ppo.nearness_weight=0]
  no-visual-randomisation: [looks.count=1, "looks.wild=[0, 0]", imaging.strength=0]
  no-wind: [wind.strength=0]
score: {episodes: 1000, wind_m_s: 5}
