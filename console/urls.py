"""The URL wiring."""

urlpatterns: list = []
