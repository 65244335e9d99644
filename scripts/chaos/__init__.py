"""The fault campaign: `python -m scripts.chaos`. See docs/chaos.md."""
