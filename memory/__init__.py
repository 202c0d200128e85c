"""What agents hold about people, and where."""
