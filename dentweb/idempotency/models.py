"""The table of requests that are in progress or can be replayed."""

from django.db import models


class IdempotencyRecord(models.Model):
    """A request in progress, or the response to replay for it. It holds ids and tokens, never text or names."""

    key = models.CharField(primary_key=True, max_length=64)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)
    status_code = models.PositiveSmallIntegerField(null=True, help_text="NULL while the request is in progress.")
    headers = models.JSONField(default=dict)
    cookies = models.JSONField(default=list, help_text="Set-Cookie values for the session and CSRF cookies.")

    def __str__(self) -> str:
        return self.key
