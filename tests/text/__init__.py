"""Tests of `starspy.text`."""
