"""`serve`: the schedule, and the pages that tell how it is doing."""
