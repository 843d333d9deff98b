"""What surfaces and skies look like: procedural banks for each split, and users' folders."""
