"""Tests of `starspy.retrieval`."""
