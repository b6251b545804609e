"""Rows that err alike, as those of one time or one group do: finding them, and what they share."""
