"""Tests of `starspy.model`."""
