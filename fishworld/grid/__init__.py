"""What fish worlds share. Food, rewards and endings belong to each world."""
