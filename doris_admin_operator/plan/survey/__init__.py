"""Finding out what is, before anything is decided. These stages plan no step."""
