"""The only way to delete: plan, approve, erase, read back."""
