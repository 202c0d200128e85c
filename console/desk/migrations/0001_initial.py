import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import memory.vault


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("erasure", "0001_initial"),
        ("memory", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Pulse",
            fields=[
                ("part", models.CharField(max_length=20, primary_key=True, serialize=False)),
                ("at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="ErasureRequest",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reference", models.CharField(max_length=16, unique=True)),
                ("once", models.UUIDField(default=uuid.uuid4)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("awaiting_approval", "Awaiting approval"),
                            ("running", "Running"),
                            ("needs_attention", "Needs attention"),
                            ("completed", "Completed"),
                            ("rejected", "Rejected"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="open",
                        max_length=20,
                    ),
                ),
                (
                    "cause",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("returned", "Data came back"),
                            ("hold_released", "Hold released"),
                            ("agent_removed", "Slack agent removed"),
                        ],
                        max_length=20,
                    ),
                ),
                ("linked", memory.vault.SealedField(null=True)),
                ("mentions", memory.vault.SealedField(null=True)),
                ("struck", models.JSONField(default=list)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("erasure", "Erasure"),
                            ("access", "Access"),
                            ("both", "Access, then erasure"),
                        ],
                        default="erasure",
                        max_length=10,
                    ),
                ),
                ("left_out", models.JSONField(default=list)),
                ("reviewed", models.JSONField(default=list)),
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
                ("submitted_ids", models.JSONField(default=list)),
                ("ticket", models.CharField(blank=True, max_length=100)),
                ("helpdesk", models.CharField(blank=True, max_length=40)),
                (
                    "regime",
                    models.CharField(
                        choices=[
                            ("gdpr", "GDPR"),
                            ("uk-gdpr", "UK GDPR"),
                            ("ccpa", "CCPA (California)"),
                            ("lgpd", "LGPD (Brazil)"),
                        ],
                        default="gdpr",
                        max_length=10,
                    ),
                ),
                ("received", models.DateField()),
                ("due", models.DateField()),
                ("calendar", models.CharField(blank=True, max_length=40)),
                ("identified_on", models.DateField(blank=True, null=True)),
                (
                    "extension",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("complex", "The request is complex"),
                            ("numerous", "The person has made numerous requests"),
                        ],
                        max_length=10,
                    ),
                ),
                ("extension_told_on", models.DateField(blank=True, null=True)),
                ("acknowledged_on", models.DateField(blank=True, null=True)),
                ("answered_on", models.DateField(blank=True, null=True)),
                ("opened_by", models.CharField(max_length=160)),
                ("opened_via", models.CharField(max_length=10)),
                ("authors", models.JSONField(default=list)),
                (
                    "verification",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("login", "They asked while signed in"),
                            ("email", "They replied from the address on the account"),
                            ("other", "Another check"),
                        ],
                        max_length=10,
                    ),
                ),
                ("verified_by", models.CharField(blank=True, max_length=160)),
                ("verified_at", models.DateTimeField(blank=True, null=True)),
                (
                    "outcome",
                    models.CharField(
                        blank=True, choices=[("complete", "Complete"), ("partial", "Partial")], max_length=10
                    ),
                ),
                (
                    "refusal",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("identity_not_confirmed", "Identity could not be confirmed"),
                            ("unfounded", "Manifestly unfounded"),
                            ("excessive", "Manifestly excessive"),
                            ("legal_exception", "A legal exception covers all of the data"),
                            ("out_of_scope", "The law does not apply to this request"),
                            ("other", "Another reason"),
                        ],
                        max_length=30,
                    ),
                ),
                (
                    "exception",
                    models.CharField(
                        blank=True,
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
                ("clear_on_close", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("closed_at", models.DateTimeField(blank=True, null=True)),
                (
                    "assignee",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "erasure",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="erasure.erasure",
                    ),
                ),
                (
                    "follows",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="follow_ups",
                        to="desk.erasurerequest",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, to="memory.workspace"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="LinkedId",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("pseudonym", models.CharField(db_index=True, max_length=32)),
                (
                    "request",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="desk.erasurerequest",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ManualTask",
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
                        choices=[
                            ("delete", "Delete by hand or through the vendor"),
                            ("tell", "Tell a recipient"),
                            ("other", "Something else"),
                        ],
                        max_length=10,
                    ),
                ),
                ("source", models.CharField(blank=True, max_length=50)),
                ("automatic", models.BooleanField(default=False)),
                ("description", memory.vault.SealedField(null=True)),
                ("due", models.DateField()),
                ("vendor_reference", models.CharField(blank=True, max_length=100)),
                ("opened_by", models.CharField(max_length=160)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("closed_by", models.CharField(blank=True, max_length=160)),
                ("closed_at", models.DateTimeField(blank=True, null=True)),
                (
                    "owner",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "request",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tasks",
                        to="desk.erasurerequest",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, to="memory.workspace"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Note",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("author", models.CharField(max_length=160)),
                ("text", memory.vault.SealedField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "request",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notes",
                        to="desk.erasurerequest",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Notice",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("uuid", models.UUIDField(default=uuid.uuid4)),
                (
                    "topic",
                    models.CharField(
                        choices=[
                            ("moved", "Changed state"),
                            ("failure", "Needs attention"),
                            ("returned", "Data came back"),
                            ("overdue", "Overdue"),
                            ("day", "Due within a day"),
                            ("week", "Due within 7 days"),
                            ("approval", "Waiting for your approval"),
                        ],
                        max_length=10,
                    ),
                ),
                ("day", models.DateField(blank=True, null=True)),
                (
                    "state",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("open", "Open"),
                            ("awaiting_approval", "Awaiting approval"),
                            ("running", "Running"),
                            ("needs_attention", "Needs attention"),
                            ("completed", "Completed"),
                            ("rejected", "Rejected"),
                            ("cancelled", "Cancelled"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "outcome",
                    models.CharField(
                        blank=True, choices=[("complete", "Complete"), ("partial", "Partial")], max_length=10
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("sent", "Sent"),
                            ("failed", "Failed"),
                            ("dropped", "Dropped"),
                        ],
                        default="waiting",
                        max_length=10,
                    ),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("next_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("lease", models.UUIDField(blank=True, null=True)),
                ("error", models.CharField(blank=True, max_length=200)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "recipient",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "request",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="desk.erasurerequest",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Package",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("building", "Building"),
                            ("ready", "Ready"),
                            ("failed", "Failed"),
                            ("removed", "Removed"),
                        ],
                        db_index=True,
                        default="building",
                        max_length=10,
                    ),
                ),
                ("digest", models.CharField(max_length=32)),
                ("subjects", models.TextField(blank=True)),
                ("folder", models.UUIDField(default=uuid.uuid4)),
                ("file", models.CharField(blank=True, max_length=100)),
                ("size", models.BigIntegerField(default=0)),
                ("checksum", models.CharField(blank=True, max_length=32)),
                ("sources", models.JSONField(default=list)),
                ("left_out", models.JSONField(default=dict)),
                ("partial", models.BooleanField(default=False)),
                ("error", models.CharField(blank=True, max_length=300)),
                ("lease", models.UUIDField(blank=True, null=True)),
                ("lease_until", models.DateTimeField(blank=True, null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                ("collected_at", models.DateTimeField(blank=True, null=True)),
                (
                    "request",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="packages",
                        to="desk.erasurerequest",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="RequestId",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("pseudonym", models.CharField(db_index=True, max_length=32)),
                ("value", memory.vault.SealedField(null=True)),
                ("evidence", memory.vault.SealedField(null=True)),
                ("confirmed", models.BooleanField(default=False)),
                (
                    "request",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="ids",
                        to="desk.erasurerequest",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Webhook",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("url", memory.vault.SealedField()),
                ("secret", memory.vault.SealedField()),
                ("lease_until", models.DateTimeField(blank=True, null=True)),
                (
                    "workspace",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="memory.workspace"
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="erasurerequest",
            index=models.Index(
                condition=models.Q(("closed_at", None)),
                fields=["workspace", "due", "id"],
                name="request_queue",
            ),
        ),
        migrations.AddIndex(
            model_name="erasurerequest",
            index=models.Index(fields=["workspace", "state", "due", "id"], name="request_by_state"),
        ),
        migrations.AddIndex(
            model_name="erasurerequest",
            index=models.Index(
                condition=models.Q(("closed_at", None)),
                fields=["workspace", "assignee", "due", "id"],
                name="request_by_assignee",
            ),
        ),
        migrations.AddIndex(
            model_name="erasurerequest",
            index=models.Index(fields=["workspace", "ticket"], name="request_same_ticket"),
        ),
        migrations.AddIndex(
            model_name="erasurerequest",
            index=models.Index(fields=["workspace", "id"], name="request_newest"),
        ),
        migrations.AddIndex(
            model_name="erasurerequest",
            index=models.Index(fields=["workspace", "state", "id"], name="request_newest_by_state"),
        ),
        migrations.AddIndex(
            model_name="erasurerequest",
            index=models.Index(
                condition=models.Q(("state", "running")), fields=["id"], name="request_running"
            ),
        ),
        migrations.AddConstraint(
            model_name="erasurerequest",
            constraint=models.UniqueConstraint(fields=("workspace", "once"), name="one_request_per_form"),
        ),
        migrations.AddConstraint(
            model_name="erasurerequest",
            constraint=models.UniqueConstraint(
                condition=models.Q(("helpdesk", ""), _negated=True),
                fields=("workspace", "helpdesk", "ticket"),
                name="one_request_per_imported_ticket",
            ),
        ),
        migrations.AddConstraint(
            model_name="linkedid",
            constraint=models.UniqueConstraint(fields=("request", "pseudonym"), name="one_row_per_linked_id"),
        ),
        migrations.AddIndex(
            model_name="manualtask",
            index=models.Index(
                condition=models.Q(("closed_at", None)), fields=["workspace", "due", "id"], name="task_queue"
            ),
        ),
        migrations.AddConstraint(
            model_name="manualtask",
            constraint=models.UniqueConstraint(
                condition=models.Q(("automatic", True)),
                fields=("request", "source"),
                name="one_task_per_source",
            ),
        ),
        migrations.AddIndex(
            model_name="notice",
            index=models.Index(fields=["status", "next_at"], name="notice_by_status"),
        ),
        migrations.AddConstraint(
            model_name="notice",
            constraint=models.UniqueConstraint(
                fields=("request", "recipient", "topic", "day"), name="one_reminder_each"
            ),
        ),
        migrations.AddConstraint(
            model_name="requestid",
            constraint=models.UniqueConstraint(fields=("request", "pseudonym"), name="one_row_per_id"),
        ),
    ]
