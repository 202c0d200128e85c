"""Finding a person in text, and cutting a passage out of it."""
