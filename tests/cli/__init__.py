"""Tests of `starspy.cli`."""
