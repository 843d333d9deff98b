"""Evaluation: `python -m eval.suite`, `eval.video` and `eval.bench`."""
