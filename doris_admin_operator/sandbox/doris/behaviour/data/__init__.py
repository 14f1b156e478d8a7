"""How tables are made, placed, loaded, repaired, recycled and backed up."""
