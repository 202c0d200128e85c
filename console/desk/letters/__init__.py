"""Letters to the person: writing one, and recording that it was sent."""
