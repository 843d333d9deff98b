"""Training: `python -m train.ppo`."""
