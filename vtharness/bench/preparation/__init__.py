"""The preparation suite: requests in words on small dirty databases, judged on the rows that result."""
