import django.db.models.deletion
from django.db import migrations, models

import memory.vault


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("memory", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="CleanupBackup",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("source", models.CharField(max_length=50)),
                ("stamp", models.CharField(max_length=24)),
                ("twins", models.UUIDField(db_index=True)),
                ("copy", memory.vault.SealedField()),
                ("erased", models.BooleanField(default=False)),
                (
                    "workspace",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="memory.workspace"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RetentionRule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reference", models.CharField(max_length=16, unique=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[("memory", "Memory"), ("conversations", "Conversations")], max_length=16
                    ),
                ),
                ("source", models.CharField(max_length=50)),
                ("project", models.CharField(blank=True, max_length=100)),
                ("environment", models.CharField(blank=True, max_length=100)),
                ("days", models.PositiveIntegerField()),
                ("enabled", models.BooleanField(default=False)),
                ("enabled_by", models.CharField(blank=True, max_length=160)),
                ("enabled_via", models.CharField(blank=True, max_length=10)),
                ("enabled_at", models.DateTimeField(blank=True, null=True)),
                ("last_run_at", models.DateTimeField(blank=True, null=True)),
                (
                    "last_result",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("begun", "Under way"),
                            ("complete", "Complete"),
                            ("partial", "Partial"),
                            ("nothing_due", "Nothing was due"),
                            ("retained", "All that was due had to stay"),
                            ("unknown", "Could not check"),
                            ("paused", "Paused after a restore"),
                            ("failed", "Failed"),
                        ],
                        max_length=12,
                    ),
                ),
                ("last_erasure", models.CharField(blank=True, max_length=16)),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, to="memory.workspace"
                    ),
                ),
            ],
            options={
                "ordering": ["source", "-kind", "project", "environment"],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("workspace", "kind", "source", "project", "environment"),
                        name="one_rule_per_place",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("days__range", (1, 36500))), name="rule_days_in_range"
                    ),
                ],
            },
        ),
    ]
