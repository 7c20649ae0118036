"""Speed and cost, measured as ratios. docs/performance.md has the method and the figures."""
