import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import memory.vault


class Migration(migrations.Migration):
    dependencies = [
        ("desk", "0001_initial"),
        ("memory", "0002_links_and_coverage"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Attachment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", memory.vault.SealedField()),
                ("content", memory.vault.SealedField()),
                ("size", models.PositiveIntegerField()),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Planning",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("terms", models.CharField(max_length=32)),
                ("setup", models.CharField(max_length=32)),
                (
                    "then",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("submit", "Submit"),
                            ("if_identified", "Submit If Identified"),
                            ("strike", "Strike"),
                        ],
                        max_length=16,
                    ),
                ),
                ("actor_name", models.CharField(blank=True, max_length=160)),
                ("actor_via", models.CharField(blank=True, max_length=10)),
                ("draft", memory.vault.SealedField(null=True)),
                ("subjects", models.TextField(blank=True)),
                ("searched", models.PositiveBigIntegerField(default=0)),
                ("lease", models.UUIDField(blank=True, null=True)),
                ("lease_until", models.DateTimeField(blank=True, null=True)),
                ("ordered_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
            ],
        ),
        migrations.RemoveConstraint(
            model_name="manualtask",
            name="one_task_per_source",
        ),
        migrations.AddField(
            model_name="erasurerequest",
            name="claimed",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="erasurerequest",
            name="known",
            field=memory.vault.SealedField(null=True),
        ),
        migrations.AddField(
            model_name="manualtask",
            name="cancelled",
            field=models.BooleanField(default=False),
        ),
        migrations.AlterField(
            model_name="erasurerequest",
            name="cause",
            field=models.CharField(
                blank=True,
                choices=[
                    ("returned", "Data came back"),
                    ("hold_released", "Hold released"),
                    ("agent_removed", "Slack agent removed"),
                    ("leftovers", "Purge of leftovers"),
                ],
                max_length=20,
            ),
        ),
        migrations.AlterField(
            model_name="manualtask",
            name="kind",
            field=models.CharField(
                choices=[
                    ("delete", "Delete by hand or through the vendor"),
                    ("supply", "Get a copy of their data"),
                    ("tell", "Tell a recipient"),
                    ("other", "Something else"),
                ],
                max_length=10,
            ),
        ),
        migrations.AddConstraint(
            model_name="manualtask",
            constraint=models.UniqueConstraint(
                condition=models.Q(("automatic", True)),
                fields=("request", "source", "kind"),
                name="one_task_per_source",
            ),
        ),
        migrations.AddField(
            model_name="attachment",
            name="task",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="attachments", to="desk.manualtask"
            ),
        ),
        migrations.AddField(
            model_name="planning",
            name="request",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="desk.erasurerequest"
            ),
        ),
    ]
