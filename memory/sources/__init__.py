"""Places that hold agents’ data about people, behind one small protocol."""
