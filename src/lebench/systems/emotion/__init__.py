"""Frame-by-frame regression of emotion, on fixed features."""
