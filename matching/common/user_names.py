"""The display name of a user."""

from typing import Protocol


class NamedUser(Protocol):
    def get_full_name(self) -> str: ...

    def get_username(self) -> str: ...


def format_user_name(user: NamedUser) -> str:
    """Return the full name of `user`, or the username if the account has no name."""
    return user.get_full_name() or user.get_username()
