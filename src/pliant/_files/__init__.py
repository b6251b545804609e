"""Files: tables in, predictions out, and saved models."""
