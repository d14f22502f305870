"""What the learned map also reads in foraging, with talk, and in the trust environment."""
