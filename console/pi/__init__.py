"""The extension for the Pi coding agent, and its installer."""
