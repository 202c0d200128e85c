import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("contenttypes", "0002_remove_content_type_name"),
        ("memory", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Head",
            fields=[
                (
                    "workspace",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="memory.workspace",
                    ),
                ),
                ("size", models.PositiveBigIntegerField(default=0)),
                ("frontier", models.BinaryField(default=b"")),
                ("generation", models.PositiveIntegerField(default=0)),
                ("restored_at", models.DateTimeField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                ("object_repr", models.TextField(verbose_name="object representation")),
                ("serialized_data", models.JSONField(null=True)),
                ("changes_text", models.TextField(blank=True, verbose_name="change message")),
                ("changes", models.JSONField(null=True, verbose_name="change message")),
                (
                    "remote_addr",
                    models.GenericIPAddressField(blank=True, null=True, verbose_name="remote address"),
                ),
                (
                    "remote_port",
                    models.PositiveIntegerField(blank=True, null=True, verbose_name="remote port"),
                ),
                (
                    "timestamp",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, verbose_name="timestamp"
                    ),
                ),
                ("additional_data", models.JSONField(blank=True, null=True, verbose_name="additional data")),
                (
                    "actor_email",
                    models.CharField(blank=True, max_length=254, null=True, verbose_name="actor email"),
                ),
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("index", models.PositiveBigIntegerField()),
                ("leaf", models.TextField()),
                ("hashes", models.BinaryField()),
                ("event", models.CharField(max_length=40)),
                ("actor_name", models.CharField(max_length=160)),
                ("via", models.CharField(max_length=10)),
                ("reference", models.CharField(blank=True, max_length=16)),
                ("subjects", models.TextField(blank=True)),
                ("object_pk", models.CharField(max_length=255)),
                ("object_id", models.BigIntegerField(blank=True, null=True)),
                ("action", models.PositiveSmallIntegerField()),
                ("cid", models.CharField(blank=True, max_length=255, null=True)),
                (
                    "actor",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "content_type",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="contenttypes.contenttype",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="entries",
                        to="memory.workspace",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
                "indexes": [
                    models.Index(fields=["workspace", "id"], name="entry_by_workspace"),
                    models.Index(fields=["workspace", "event", "id"], name="entry_by_event"),
                    models.Index(fields=["workspace", "actor_name", "id"], name="entry_by_actor"),
                    models.Index(fields=["workspace", "reference", "id"], name="entry_by_reference"),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("workspace", "index"), name="one_entry_per_index")
                ],
            },
        ),
    ]
