"""Access requests, and the package of a person’s data that answers one."""
