import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import memory.vault


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("memory", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Lookup",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("token", models.UUIDField(default=uuid.uuid4, unique=True)),
                ("actor_name", models.CharField(max_length=160)),
                ("ids", memory.vault.SealedField()),
                ("subjects", models.TextField()),
                ("purpose", models.CharField(blank=True, max_length=20)),
                ("reference", models.CharField(blank=True, max_length=16)),
                (
                    "basis",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("consent", "The person has consented"),
                            ("legal_duty", "A legal duty requires it"),
                        ],
                        max_length=10,
                    ),
                ),
                ("created_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                (
                    "workspace",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="memory.workspace"),
                ),
            ],
        ),
    ]
