"""Flag values, the sources that hold them, and the decision that they add up to."""
