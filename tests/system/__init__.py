"""Tests of `starspy.system`."""
