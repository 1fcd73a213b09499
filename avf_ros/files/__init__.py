"""Survey tables, photos, sounds, rasters and bags on disk."""
