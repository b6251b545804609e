"""A formula for a table as it comes: its scale, its doubtful rows and its jumps are found too."""
