import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import memory.vault


def lower_addresses(apps, _):
    """An `email:` ID has no case now. Two members whose IDs differ only in case stay apart, and both are found."""
    ids, conversations = (
        apps.get_model("memory", "ExternalId").objects,
        apps.get_model("memory", "Conversation").objects,
    )
    for row in ids.filter(value__startswith="email:", value__contains="@"):
        lower = row.value.lower()
        if (
            row.value.startswith("email:")
            and not ids.filter(workspace=row.workspace_id, value=lower).exists()
        ):
            conversations.filter(owner__member=row.member_id, owner_key=row.value).update(owner_key=lower)
            ids.filter(pk=row.pk).update(value=lower)


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="sourceconfig",
            name="coverage",
            field=models.JSONField(blank=True, null=True),
        ),
        migrations.CreateModel(
            name="SharedData",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("pattern", memory.vault.SealedField(null=True)),
                ("items", models.JSONField(default=list)),
                ("reason", memory.vault.SealedField()),
                ("declared_by", models.CharField(max_length=160)),
                ("declared_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="declarations",
                        to="memory.sourceconfig",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="LinkConfig",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False)),
                ("name", models.CharField(max_length=50)),
                ("from_kind", models.CharField(max_length=100)),
                ("to_kind", models.CharField(max_length=100)),
                ("source", models.CharField(blank=True, max_length=50)),
                ("values", memory.vault.SealedField()),
                ("problem", models.TextField(blank=True)),
                ("checked_at", models.DateTimeField(blank=True, null=True)),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="links",
                        to="memory.workspace",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
                "constraints": [
                    models.UniqueConstraint(fields=("workspace", "name"), name="one_link_per_name")
                ],
            },
        ),
        migrations.RunPython(lower_addresses),
    ]
