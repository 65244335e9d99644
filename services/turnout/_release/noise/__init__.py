"""Telling a model's noise from a regression, in the sample of shadow runs."""
