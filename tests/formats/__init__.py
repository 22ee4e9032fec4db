"""Tests of `starspy.formats`."""
