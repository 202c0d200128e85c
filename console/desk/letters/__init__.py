"""Letters to the person: writing one, and e-mailing it or recording that staff sent it."""
