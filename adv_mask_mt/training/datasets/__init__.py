"""What an epoch trains on beyond the prepared pairs."""
