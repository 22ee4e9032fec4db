"""word_pairs MODEL FILE"""

import sys

import starspy
from benchmarks.jobs.correlation import correlation

print(correlation(sys.argv[2], starspy.load(sys.argv[1]).embed))
