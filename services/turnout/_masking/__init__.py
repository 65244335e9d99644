"""How personal data and secrets are recognised and replaced. `turnout.masking` is the public face."""
