"""The default matcher and the two published ones, each from a Query to a Ranking."""
