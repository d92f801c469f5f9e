"""Networks in time, and their rows. Inference and learning have the algorithms."""
