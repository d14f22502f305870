"""Where a population of policies settles, and who can invade it."""
