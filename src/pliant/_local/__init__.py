"""The two local methods, and the distance and tree that they share."""
