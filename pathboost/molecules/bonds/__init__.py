"""Bond perception from coordinates."""
