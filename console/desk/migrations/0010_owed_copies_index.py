from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("desk", "0009_sent_back"),
        ("erasure", "0004_waiting"),
        ("memory", "0005_first_set_up"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddIndex(
            model_name="erasurerequest",
            index=models.Index(
                condition=models.Q(("kind__in", ["access", "both"])),
                fields=["workspace"],
                name="request_for_a_copy",
            ),
        ),
    ]
