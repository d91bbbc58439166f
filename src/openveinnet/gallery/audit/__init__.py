"""Who may ask, what they asked, and the limits on their failures."""
