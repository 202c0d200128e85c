"""The audit log: its entry model and the catalogue of events."""
