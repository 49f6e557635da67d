"""What kon reports about a record, worked out once. Pure."""
