"""One description of a leaderboard, and its renderings."""
