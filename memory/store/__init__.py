"""The built-in store: files, conversations, the prompt and import."""
