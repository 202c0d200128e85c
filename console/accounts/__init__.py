"""Staff, their roles, and the guard on every action."""
