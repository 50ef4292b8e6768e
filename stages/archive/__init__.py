"""A folder of runs: every answer that each video has given, and the tables and page of them all."""
