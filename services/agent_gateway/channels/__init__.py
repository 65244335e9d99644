"""How messages reach the gateway from outside, and how replies get back."""
