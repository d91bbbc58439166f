"""What a gallery knows of its sensor, so that what the window adds never passes for a finger."""
