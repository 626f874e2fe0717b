"""Users' files as text, whichever program saved them."""


def decoded(content: bytes) -> str:
    """Raises UnicodeDecodeError."""
    try:
        return content.decode()
    except UnicodeDecodeError:
        # Imported late, since it is slow to load and most files are UTF-8.
        from ftfy import guess_bytes

        return guess_bytes(content)[0]
