from django.urls import path

from linkweb.monitoring.views import healthz

urlpatterns = [path("healthz", healthz)]
