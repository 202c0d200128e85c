"""Release 1.0 approved an access request first, and built its package afterwards."""

from django.db import migrations


def carry_over(apps, schema_editor):
    """A finished request's package stays downloadable. An unfinished one goes back to an officer."""
    requests = apps.get_model("desk", "ErasureRequest").objects.filter(kind="access")
    packages = apps.get_model("desk", "Package").objects
    packages.filter(request__in=requests.filter(state="completed")).update(approved_by="system")
    requests.filter(state__in=["running", "needs_attention"]).update(state="awaiting_approval")


class Migration(migrations.Migration):
    dependencies = [("desk", "0003_approved_packages")]
    operations = [migrations.RunPython(carry_over, migrations.RunPython.noop)]
