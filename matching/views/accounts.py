"""Sign-in with an optional second factor, first-run setup, and the account page."""

import time
from base64 import b32encode
from http import HTTPStatus

import segno
from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from matching.forms.accounts import AccountForm, NotationForm, OneTimeCodeForm, RemoteFirstAdministratorForm
from matching.forms.base import validate_form
from matching.forms.office import QualificationsForm
from matching.services.core import preferences
from matching.services.records import accounts
from matching.views.http import Request, get_post_data

PASSWORD_BACKEND = "django.contrib.auth.backends.ModelBackend"
CODE_TIMEOUT_SECONDS = 300
LOOPBACK_ADDRESSES = ("127.0.0.1", "::1")
PENDING_SIGN_IN_KEY = "half_signed_in"  # session value: [user id, deadline as Unix time, redirect URL]


class SignInView(LoginView):
    """The password step. A user who has an authenticator is signed in only by `verify_sign_in_code`."""

    template_name = "account/sign_in.html"

    def get(self, request: HttpRequest, *args: object, **kwargs: object) -> HttpResponse:
        return redirect("first-administrator") if accounts.is_setup_required() else super().get(request)

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        user = form.get_user()
        if not accounts.get_authenticator(user):
            return super().form_valid(form)
        deadline = time.time() + CODE_TIMEOUT_SECONDS
        self.request.session.cycle_key()
        self.request.session[PENDING_SIGN_IN_KEY] = [user.pk, deadline, self.get_success_url()]
        return redirect("sign-in-code")


@login_not_required
def verify_sign_in_code(request: HttpRequest) -> HttpResponse:
    """Complete a sign-in with a one-time code, within CODE_TIMEOUT_SECONDS of the password step."""
    user_id, deadline, redirect_url = request.session.get(PENDING_SIGN_IN_KEY, [None, 0, ""])
    user = User.objects.filter(pk=user_id, is_active=True).first()
    if user is None or time.time() > deadline:
        return redirect("sign-in")
    device = accounts.get_authenticator(user)
    if device is None:
        return redirect("sign-in")
    form = OneTimeCodeForm(device, get_post_data(request))
    if form.is_valid():
        del request.session[PENDING_SIGN_IN_KEY]
        auth.login(request, user, PASSWORD_BACKEND)
        return redirect(redirect_url)
    return render(request, "account/sign_in.html", {"form": form})


@login_not_required
def redirect_admin_sign_in(request: HttpRequest) -> HttpResponse:
    """Replace the admin's login view, which does not require the second factor."""
    if request.user.is_authenticated:
        raise PermissionDenied("The administration pages are for administrators.")
    return redirect(reverse("sign-in", query=request.GET))


@login_not_required
@sensitive_post_parameters()
def create_first_administrator(request: HttpRequest) -> HttpResponse:
    """Create the first account of an empty store. A request that is not local also needs the setup code."""
    if not accounts.is_setup_required():
        raise Http404
    is_local = not settings.PUBLIC_URL.hostname and request.META["REMOTE_ADDR"] in LOOPBACK_ADDRESSES
    form_class = AccountForm if is_local else RemoteFirstAdministratorForm
    form = form_class(get_post_data(request))
    if form.is_valid():
        user_fields = {name: form.cleaned_data[name] for name in AccountForm.Meta.fields}
        user = accounts.create_first_administrator(password=form.cleaned_data["password1"], **user_fields)
        auth.login(request, user, PASSWORD_BACKEND)
        return redirect("worklist")
    return render(request, "account/first_administrator.html", {"form": form})


def check_session(request: Request) -> HttpResponse:
    """Return 204. Every page polls this view, so that it is redirected to sign-in when the session expires."""
    return HttpResponse(status=HTTPStatus.NO_CONTENT)


@sensitive_post_parameters()
def edit_account(request: Request) -> HttpResponse:
    form = PasswordChangeForm(request.user, get_post_data(request))
    if form.is_valid():
        auth.update_session_auth_hash(request, form.save())
        messages.success(request, "Your password is changed, and your other sessions are signed out.")
        return redirect("account")
    qualifications = preferences.get_qualifications(request.user)
    context = {
        "form": form,
        "qualifications_form": QualificationsForm(initial={"qualifications": qualifications}),
        "device": accounts.get_authenticator(request.user),
    }
    return render(request, "account/account.html", context)


@require_POST
def set_notation(request: Request) -> HttpResponse:
    notation = validate_form(NotationForm(request.POST))["notation"]
    preferences.set_notation(request.user, notation)
    messages.success(request, f"Teeth are now numbered in {notation} notation.")
    return redirect("account")


def toggle_second_factor(request: Request) -> HttpResponse:
    """Enable or disable the second factor. Both require a valid code as proof of possession of the authenticator."""
    device = accounts.get_authenticator(request.user) or accounts.get_or_create_pending_authenticator(request.user)
    form = OneTimeCodeForm(device, get_post_data(request))
    if form.is_valid():
        if device.confirmed:
            device.delete()
        messages.success(request, f"Two-step sign-in is {'off' if device.confirmed else 'on'}.")
        return redirect("account")
    context: dict[str, object] = {"form": form}
    if not device.confirmed:
        context["qr_code_uri"] = segno.make(device.config_url).svg_data_uri(scale=4, light="white")
        context["secret_key"] = b32encode(device.bin_key).decode()
    return render(request, "account/second_factor.html", context)
