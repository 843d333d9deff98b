"""The batch renderer."""
