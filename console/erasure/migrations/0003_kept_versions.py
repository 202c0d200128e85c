import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import memory.vault


class Migration(migrations.Migration):
    dependencies = [
        ("erasure", "0002_findings"),
    ]

    operations = [
        migrations.AddField(
            model_name="batch",
            name="subjects",
            field=models.TextField(blank=True),
        ),
        migrations.CreateModel(
            name="KeptVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("copy", memory.vault.SealedField()),
                ("replaced_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "hold",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
                        to="erasure.hold",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
    ]
