"""Users' files as they come: folders, archives, tables and word lists."""
