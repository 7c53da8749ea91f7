"""One value in one file, which holds no code."""
