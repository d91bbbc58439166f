"""What every part needs to deal with users: errors, settings, files, text, progress and their own code."""
