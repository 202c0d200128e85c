"""Retention, agents’ templates and memory clean-up."""
