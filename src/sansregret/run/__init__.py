"""Where arrays become labelled results."""
