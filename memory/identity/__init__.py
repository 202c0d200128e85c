"""Who someone is: the forms of IDs, the subject of a request, and the links that lead from one ID to others."""
