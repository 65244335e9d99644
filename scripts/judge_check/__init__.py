"""The judge of meaning on model-labelled pairs of replies."""
