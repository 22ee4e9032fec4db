"""Tests of `starspy.config`."""
