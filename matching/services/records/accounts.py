"""First-run administrator setup and TOTP two-factor authentication."""

from django.contrib.auth.models import User
from django.db import transaction
from django.utils.crypto import salted_hmac
from django_otp.plugins.otp_totp.models import TOTPDevice

from matching.services.core.errors import ServiceError
from matching.services.records import incidents


def is_setup_required() -> bool:
    """Return whether no user account exists yet."""
    return not User.objects.exists()


def compute_setup_code() -> str:
    """Return the first-run code. It is derived from SECRET_KEY and printed only to the server's terminal."""
    return salted_hmac("first administrator", "", algorithm="sha256").hexdigest()[:16]


@transaction.atomic
def create_first_administrator(*, username: str, password: str, **names: str) -> User:
    """Create the first superuser and a standing incident. Raise ServiceError if any user exists."""
    if not is_setup_required():
        raise ServiceError("This installation already has an administrator. Sign in instead.")
    user = User.objects.create_superuser(username, password=password, **names)
    incidents.create_incident(by=user, name="Routine work", standing=True, examiners_edit_subjects=True)
    return user


def is_last_superuser(user: User) -> bool:
    """Return whether `user` is the only active superuser with a usable password.

    Call it in the transaction that changes `user`: it locks the rows, so two superusers cannot demote each other.
    """
    superusers = User.objects.filter(is_superuser=True, is_active=True).order_by("pk").select_for_update()
    return [superuser.pk for superuser in superusers if superuser.has_usable_password()] == [user.pk]


def get_authenticator(user: User) -> TOTPDevice | None:
    return TOTPDevice.objects.filter(user=user, confirmed=True).first()


def get_or_create_pending_authenticator(user: User) -> TOTPDevice:
    """Return the unconfirmed TOTP device of `user`. It is not used for sign-in until `verify_code` succeeds."""
    pending_device = TOTPDevice.objects.filter(user=user, confirmed=False).first()
    return pending_device or TOTPDevice.objects.create(user=user, name="Authenticator app", confirmed=False)


@transaction.atomic
def verify_code(device: TOTPDevice, code: str) -> bool:
    """Return whether `code` is valid, and if so confirm `device`.

    Each code is accepted once, and each failure doubles the throttling delay.
    """
    device = TOTPDevice.objects.select_for_update().get(pk=device.pk)
    if not device.verify_token("".join(code.split())):
        return False
    TOTPDevice.objects.filter(pk=device.pk).update(confirmed=True)
    return True
