"""Date and time formats, which Django loads by language code."""
