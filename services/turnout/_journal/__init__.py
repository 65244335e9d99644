"""The record of marked calls that keeps an effect from happening twice."""
