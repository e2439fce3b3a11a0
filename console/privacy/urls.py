from django.urls import path

from console.privacy import views

urlpatterns = [path("privacy/", views.privacy, name="privacy"), path("privacy/erase/", views.erasure, name="erasure")]
