"""Routes for treatment histories, the documents that they are transcribed from, and dental age."""

from django.urls import path

from matching.views import dental_age, documents, history

urlpatterns = [
    path("subjects/<uuid:uuid>/history/", history.create_history, name="am-history"),
    path("exhibits/<uuid:uuid>/document/<int:page>/", documents.show_page, name="exhibit-document"),
    path("cases/<uuid:uuid>/dental-age/", dental_age.edit_dental_age, name="dental-age"),
]
