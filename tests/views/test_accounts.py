"""Sign-in, the second factor, session expiry and first-run setup."""

from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.urls import reverse
from django.utils import timezone
from django_otp.oath import totp
from django_otp.plugins.otp_totp.models import TOTPDevice

from matching.services.records import accounts
from tests import factories
from tests.factories import PASSWORD

FIRST_ADMINISTRATOR = {"username": "chief", "password1": PASSWORD, "password2": PASSWORD}


def sign_in(client, password=PASSWORD, username="examiner"):
    return client.post("/sign-in/", {"username": username, "password": password})


def is_signed_in(client):
    return client.get("/session/").status_code == 204


def compute_code(device):
    return f"{totp(device.bin_key):06}"


def test_empty_store_redirects_to_setup_and_allows_one_administrator(db, client):
    assert client.get("/", follow=True).redirect_chain[-1][0] == "/welcome/"
    client.post("/welcome/", FIRST_ADMINISTRATOR)
    assert User.objects.get().is_superuser
    assert "Routine work" in client.get("/incidents/").text
    assert client.post("/welcome/", {**FIRST_ADMINISTRATOR, "username": "second"}).status_code == 404


def test_remote_setup_requires_setup_code(db, client, settings):
    settings.PUBLIC_URL = urlsplit("https://dentweb.example")
    client.post("/welcome/", {**FIRST_ADMINISTRATOR, "setup_code": "a guess"})
    assert accounts.is_setup_required()
    client.post("/welcome/", {**FIRST_ADMINISTRATOR, "setup_code": accounts.compute_setup_code()})
    assert not accounts.is_setup_required()


def test_five_wrong_passwords_lock_only_that_account(client, examiner, teammate):
    for _ in range(5):
        sign_in(client, "wrong")
    assert sign_in(client).status_code == 429
    assert not is_signed_in(client)
    sign_in(client, username="teammate")
    assert is_signed_in(client)


def test_second_factor_is_enabled_after_valid_code(client_for, examiner):
    client = client_for(examiner)
    assert "data:image/svg" in client.get("/account/two-step/").text
    assert accounts.get_authenticator(examiner) is None
    client.post("/account/two-step/", {"code": compute_code(TOTPDevice.objects.get())})
    assert accounts.get_authenticator(examiner)
    assert "data:image/svg" not in client.get("/account/two-step/").text


def test_second_factor_requires_unused_code_after_password(client, administrator):
    device = TOTPDevice.objects.create(user=administrator)
    client.post("/admin/login/", {"username": "administrator", "password": PASSWORD})
    assert sign_in(client, username="administrator").url == "/sign-in/code/"
    assert not is_signed_in(client)
    code = compute_code(device)
    client.post("/sign-in/code/", {"code": f"{code[:3]} {code[3:]}"})
    assert is_signed_in(client)

    client.post("/sign-out/")
    sign_in(client, username="administrator")
    client.post("/sign-in/code/", {"code": code})
    assert not is_signed_in(client)


def test_code_without_password_does_not_sign_in(client, examiner):
    client.post("/sign-in/code/", {"code": compute_code(TOTPDevice.objects.create(user=examiner))})
    assert not is_signed_in(client)


@pytest.mark.parametrize(("headers", "is_extended"), [({}, True), ({"Dentweb-Poll": "true"}, False)])
def test_request_extends_session_unless_it_is_poll(client_for, examiner, headers, is_extended):
    client = client_for(examiner)
    expiry = timezone.now() + timedelta(minutes=1)
    Session.objects.update(expire_date=expiry)
    client.get("/session/", headers=headers)
    assert (Session.objects.get().expire_date > expiry) == is_extended


def test_expired_session_redirects_htmx_request_to_sign_in(client_for, examiner):
    client = client_for(examiner)
    Session.objects.update(expire_date=timezone.now())
    response = client.get("/session/", headers={"HX-Request": "true", "HX-Current-URL": "http://testserver/subjects/"})
    assert response["HX-Redirect"] == "/sign-in/?next=%2Fsubjects%2F"


def test_responses_have_private_cache_control_and_strict_csp(client_for, examiner):
    response = client_for(examiner).get("/")
    assert {"no-store", "private"} <= set(response["Cache-Control"].split(", "))
    assert "default-src 'self'" in response["Content-Security-Policy"]
    assert "unsafe" not in response["Content-Security-Policy"]


def test_worklist_prompts_for_second_account_until_one_is_created(admin_user, client_for):
    client = client_for(admin_user)
    incident = factories.create_incident()
    add_user_url = reverse("admin:auth_user_add")
    assert add_user_url in client.get("/").text
    passwords = dict.fromkeys(["password1", "password2"], PASSWORD)
    client.post(
        add_user_url, {"username": "rita", "last_name": "Ek", "incident": incident.uuid, "role": 3, **passwords}
    )

    membership = incident.memberships.get()
    assert (membership.user.last_name, membership.role, membership.user.is_staff) == ("Ek", 3, True)
    assert add_user_url not in client.get("/").text
