"""The graph itself: what it says, and how to learn it from a table."""
