"""What the settings are built from, and the checks on them before a server starts."""
