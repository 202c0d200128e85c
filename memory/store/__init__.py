"""The built-in store: files, conversations, the prompt and import. Only `content` touches what they hold."""
