"""Tests of `starspy.evaluation`."""
