"""Networks and the policy file."""
