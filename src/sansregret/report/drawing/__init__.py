"""What all figures share: their look, their axes and their lines."""
