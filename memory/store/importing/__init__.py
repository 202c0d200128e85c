"""Loading conversation files and memory folders into the built-in store. `run.load` is the way in."""
