"""The fault campaign: `python -m scripts.chaos`. See docs/evidence/chaos.md."""
