"""What a long call says while it works: each stage as it begins, and now and then a notice."""


class Notice(str):
    """No stage, but something that the user should see however soon the work ends."""
