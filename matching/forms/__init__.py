"""Django forms that validate user input."""
