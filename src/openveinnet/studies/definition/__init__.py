"""What a study compares: its file, its methods, and methods of the user's own."""
