"""Routes for signing in and for a user's own account."""

from django.contrib.auth.views import LogoutView
from django.urls import path

from matching.views import accounts, office

urlpatterns = [
    path("sign-in/", accounts.SignInView.as_view(), name="sign-in"),
    path("sign-in/code/", accounts.verify_sign_in_code, name="sign-in-code"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("admin/login/", accounts.redirect_admin_sign_in, name="admin-sign-in"),
    path("welcome/", accounts.create_first_administrator, name="first-administrator"),
    path("session/", accounts.check_session, name="session"),
    path("account/", accounts.edit_account, name="account"),
    path("account/notation/", accounts.set_notation, name="notation"),
    path("account/qualifications/", office.set_qualifications, name="qualifications"),
    path("office/", office.edit_office, name="office"),
    path("account/two-step/", accounts.toggle_second_factor, name="second-factor"),
]
