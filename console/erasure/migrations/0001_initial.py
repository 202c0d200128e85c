import django.core.serializers.json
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
            name="Erasure",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reference", models.CharField(max_length=16, unique=True)),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("request", "A person’s request"),
                            ("api", "A delete through the API"),
                            ("retention", "A retention rule"),
                            ("workspace", "Deleting the workspace"),
                        ],
                        default="request",
                        max_length=10,
                    ),
                ),
                (
                    "context",
                    models.JSONField(default=dict, encoder=django.core.serializers.json.DjangoJSONEncoder),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("planned", "Planned"),
                            ("running", "Running"),
                            ("stalled", "Stalled"),
                            ("erased", "Erased"),
                            ("cleared", "Cleared"),
                            ("done", "Done"),
                        ],
                        db_index=True,
                        default="planned",
                        max_length=10,
                    ),
                ),
                ("target", memory.vault.SealedField(null=True)),
                ("plan", memory.vault.SealedField(null=True)),
                ("subjects", models.TextField(blank=True)),
                ("asked_by", models.CharField(max_length=160)),
                ("asked_via", models.CharField(max_length=10)),
                ("authors", models.JSONField(default=list)),
                ("approvals", models.JSONField(default=list)),
                ("needs_approval", models.BooleanField(default=False)),
                (
                    "outcome",
                    models.CharField(
                        blank=True, choices=[("complete", "Complete"), ("partial", "Partial")], max_length=10
                    ),
                ),
                ("replayed", models.BooleanField(default=False)),
                ("scrub", models.JSONField(blank=True, null=True)),
                ("lease", models.UUIDField(blank=True, null=True)),
                ("lease_until", models.DateTimeField(blank=True, null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                ("recheck_at", models.DateTimeField(blank=True, db_index=True, null=True)),
                ("hold_released", models.BooleanField(default=False)),
                (
                    "workspace",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="memory.workspace"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Hold",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reference", models.CharField(max_length=16, unique=True)),
                ("target", memory.vault.SealedField(null=True)),
                ("subjects", models.TextField()),
                ("source", models.CharField(blank=True, max_length=50)),
                ("project", models.CharField(blank=True, max_length=100)),
                ("environment", models.CharField(blank=True, max_length=100)),
                (
                    "ground",
                    models.CharField(
                        choices=[
                            ("expression", "Freedom of expression and information"),
                            ("legal_duty", "A legal duty or public task"),
                            ("public_health", "Public health"),
                            ("archiving", "Archiving, research or statistics"),
                            ("legal_claims", "Making or defending legal claims"),
                        ],
                        max_length=20,
                    ),
                ),
                ("reason", memory.vault.SealedField(null=True)),
                ("owner", models.CharField(max_length=160)),
                ("review_on", models.DateField()),
                ("placed_by", models.CharField(max_length=160)),
                ("placed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("released_by", models.CharField(blank=True, max_length=160)),
                ("released_at", models.DateTimeField(blank=True, null=True)),
                (
                    "workspace",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="memory.workspace"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Receipt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("statement", models.TextField()),
                ("index", models.PositiveBigIntegerField()),
                (
                    "erasure",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="receipts",
                        to="erasure.erasure",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SourceResult",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=50)),
                (
                    "result",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("verified", "Verified"),
                            ("attested", "Attested"),
                            ("retained", "Retained"),
                            ("unsupported", "Unsupported"),
                            ("failed", "Failed"),
                        ],
                        max_length=12,
                    ),
                ),
                ("planned", models.PositiveIntegerField(default=0)),
                ("counts", models.JSONField(default=dict)),
                ("kinds", models.JSONField(default=dict)),
                ("remaining", models.JSONField(default=dict)),
                ("notes", models.JSONField(default=list)),
                ("read_back_at", models.DateTimeField(blank=True, null=True)),
                (
                    "erasure",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="results",
                        to="erasure.erasure",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Batch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=16)),
                ("refs", models.TextField()),
                ("done", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "result",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="batches",
                        to="erasure.sourceresult",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="LedgerRecord",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=40)),
                ("unwritten", memory.vault.SealedField(null=True)),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, to="memory.workspace"
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("unwritten__isnull", False)),
                        fields=["workspace"],
                        name="ledger_outbox",
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("workspace", "name"), name="one_ledger_record_per_name")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="sourceresult",
            constraint=models.UniqueConstraint(fields=("erasure", "name"), name="one_result_per_source"),
        ),
    ]
