"""What an account's assets are called in the prices, and what they are worth in one currency."""
