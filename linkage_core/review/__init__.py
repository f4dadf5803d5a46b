"""The clerical review: what verdicts say, which pairs to ask about, and when to stop."""
