"""The root URL configuration."""

from django.contrib import admin
from django.urls import include, path

urlpatterns = [
    path("", include("matching.urls")),
    path("admin/", admin.site.urls),
]

handler400 = "matching.views.http.handle_bad_request"
handler403 = "matching.views.http.handle_forbidden"
handler404 = "matching.views.http.handle_not_found"
handler500 = "matching.views.http.handle_server_error"
