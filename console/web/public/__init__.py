"""The pages for the person, all under /ask/. They need no sign-in, cookie or script."""
