"""How personal data and secrets are recognised and replaced."""
