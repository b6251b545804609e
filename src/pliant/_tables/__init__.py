"""Files of tables: reading them as people save them, and writing predictions."""
