"""The benchmark: starspy and its peers as whole processes, side by side. See docs/performance.md.

`comparison` times and reports. Each of the other modules lists the comparisons of one subject, over `workloads`.
`jobs` has the small programs that they start.
"""
