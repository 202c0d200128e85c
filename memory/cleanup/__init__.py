"""Applying a clean-up to a place that holds memory."""
