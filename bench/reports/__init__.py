"""Pages described as data, their renderers, and the leaderboard."""
