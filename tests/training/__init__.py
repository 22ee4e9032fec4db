"""Tests of `starspy.training`."""
