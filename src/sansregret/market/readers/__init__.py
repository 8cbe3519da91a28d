"""From price files and frames to checked quotes, whatever their vendor and layout."""
