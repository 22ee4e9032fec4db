"""Tests of `starspy.api`."""
