"""What each provider's requests can cost, and how its replies report what they did."""
