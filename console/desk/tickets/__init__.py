"""Opening requests from a helpdesk’s export."""
