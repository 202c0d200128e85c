"""What several kinds of source share: SQL, HTTP, files and name patterns."""
