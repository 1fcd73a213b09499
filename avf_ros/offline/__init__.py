"""The vehicle's classifier and mapper, run ashore over tables, rasters and bags."""
