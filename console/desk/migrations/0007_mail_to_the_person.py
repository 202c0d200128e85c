import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import console.desk.laws
import memory.vault


def encrypt_letters(apps, schema_editor):
    for letter in apps.get_model("desk", "SentLetter").objects.all():
        letter.parts = letter.plain
        letter.save(update_fields=["parts"])


class Migration(migrations.Migration):
    dependencies = [
        ("desk", "0006_one_kind_of_lease"),
        ("erasure", "0004_waiting"),
        ("memory", "0004_desk_settings"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Challenge",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "purpose",
                    models.CharField(
                        choices=[("ask", "Ask"), ("confirm", "Confirm"), ("collect", "Collect")],
                        max_length=10,
                    ),
                ),
                ("seed", models.UUIDField(default=uuid.uuid4)),
                ("token_digest", models.CharField(max_length=64, unique=True)),
                ("address", memory.vault.SealedField(null=True)),
                ("language", models.CharField(max_length=5)),
                ("kind", models.CharField(blank=True, max_length=12)),
                ("regime", models.CharField(blank=True, max_length=10)),
                ("details", memory.vault.SealedField(null=True)),
                ("mailbox", models.CharField(blank=True, max_length=32)),
                ("caller", models.CharField(blank=True, max_length=32)),
                ("code", models.CharField(blank=True, max_length=32)),
                ("code_expires_at", models.DateTimeField(blank=True, null=True)),
                ("tries", models.PositiveSmallIntegerField(default=0)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField(db_index=True)),
                ("passed_at", models.DateTimeField(blank=True, null=True)),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Mail",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("lease", models.UUIDField(blank=True, null=True)),
                ("lease_until", models.DateTimeField(blank=True, null=True)),
                ("uuid", models.UUIDField(default=uuid.uuid4)),
                ("kind", models.CharField(max_length=20)),
                ("language", models.CharField(max_length=5)),
                ("address", memory.vault.SealedField(null=True)),
                ("parts", memory.vault.SealedField(null=True)),
                ("digest", models.CharField(blank=True, max_length=32)),
                ("actor_name", models.CharField(max_length=160)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting to go"),
                            ("sending", "Going now"),
                            ("sent", "Sent"),
                            ("failed", "Not sent"),
                            ("unsure", "May not have been sent"),
                        ],
                        default="waiting",
                        max_length=10,
                    ),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("next_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("error", models.CharField(blank=True, max_length=200)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("sent_at", models.DateTimeField(blank=True, null=True)),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.RemoveIndex(
            model_name="erasurerequest",
            name="request_queue",
        ),
        migrations.RemoveIndex(
            model_name="erasurerequest",
            name="request_by_assignee",
        ),
        migrations.AddField(
            model_name="erasurerequest",
            name="addresses",
            field=memory.vault.SealedField(null=True),
        ),
        migrations.AddField(
            model_name="erasurerequest",
            name="forget_on",
            field=models.DateField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="erasurerequest",
            name="language",
            field=models.CharField(
                choices=[
                    ("en", "English"),
                    ("de", "German"),
                    ("fr", "French"),
                    ("es", "Spanish"),
                    ("pt", "Portuguese"),
                    ("it", "Italian"),
                    ("nl", "Dutch"),
                ],
                default="en",
                max_length=5,
            ),
        ),
        migrations.AddField(
            model_name="erasurerequest",
            name="mail_for",
            field=models.CharField(blank=True, max_length=160),
        ),
        migrations.AddField(
            model_name="erasurerequest",
            name="reply_owed",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="sentletter",
            name="by_mail",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="sentletter",
            name="language",
            field=models.CharField(default="en", max_length=5),
        ),
        migrations.AlterField(
            model_name="erasurerequest",
            name="kind",
            field=models.CharField(
                choices=[
                    ("erasure", "Erasure"),
                    ("access", "Access"),
                    ("both", "Access, then erasure"),
                    ("correction", "Correction"),
                    ("restriction", "Restriction"),
                    ("objection", "Objection"),
                    ("unclear", "Not clear yet"),
                ],
                default="erasure",
                max_length=12,
            ),
        ),
        migrations.AlterField(
            model_name="erasurerequest",
            name="regime",
            field=models.CharField(choices=console.desk.laws.regime_choices, default="gdpr", max_length=10),
        ),
        migrations.AlterField(
            model_name="erasurerequest",
            name="verification",
            field=models.CharField(
                blank=True,
                choices=[
                    ("login", "They asked while signed in"),
                    ("email", "They replied from the address on the account"),
                    ("other", "Another check"),
                    ("code", "They typed a code that was sent to their address"),
                ],
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="manualtask",
            name="kind",
            field=models.CharField(
                choices=[
                    ("delete", "Delete by hand or through the vendor"),
                    ("supply", "Get a copy of their data"),
                    ("correct", "Correct their data"),
                    ("restrict", "Stop using their data, and keep it"),
                    ("stop", "Stop the use that they object to"),
                    ("tell", "Tell a recipient"),
                    ("other", "Something else"),
                ],
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="notice",
            name="topic",
            field=models.CharField(
                choices=[
                    ("moved", "Changed state"),
                    ("failure", "Needs attention"),
                    ("returned", "Data came back"),
                    ("overdue", "Overdue"),
                    ("day", "Due within a day"),
                    ("week", "Due within 7 days"),
                    ("approval", "Waiting for your approval"),
                    ("assigned", "Assigned to you"),
                    ("sent_back", "Sent back to you"),
                    ("task_given", "A task was given to you"),
                    ("task_due", "A task is due"),
                    ("no_ack", "Acknowledgement overdue"),
                    ("package", "Package ready to go to the person"),
                    ("reply", "Reply to send"),
                    ("no_mail", "E-mail to the person did not go"),
                ],
                max_length=10,
            ),
        ),
        migrations.RenameField(model_name="sentletter", old_name="parts", new_name="plain"),
        migrations.AddField(model_name="sentletter", name="parts", field=memory.vault.SealedField(null=True)),
        migrations.RunPython(encrypt_letters),
        migrations.RemoveField(model_name="sentletter", name="plain"),
        migrations.AddIndex(
            model_name="erasurerequest",
            index=models.Index(
                condition=models.Q(("closed_at", None), ("reply_owed", True), _connector="OR"),
                fields=["workspace", "due", "id"],
                name="request_queue",
            ),
        ),
        migrations.AddIndex(
            model_name="erasurerequest",
            index=models.Index(
                condition=models.Q(("closed_at", None), ("reply_owed", True), _connector="OR"),
                fields=["workspace", "assignee", "due", "id"],
                name="request_by_assignee",
            ),
        ),
        migrations.AddIndex(
            model_name="erasurerequest",
            index=models.Index(
                condition=models.Q(("mail_for", ""), _negated=True), fields=["id"], name="request_to_mail"
            ),
        ),
        migrations.AddIndex(
            model_name="erasurerequest",
            index=models.Index(
                condition=models.Q(("forget_on__isnull", False)),
                fields=["forget_on"],
                name="request_to_forget",
            ),
        ),
        migrations.AddField(
            model_name="challenge",
            name="package",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="desk.package"
            ),
        ),
        migrations.AddField(
            model_name="challenge",
            name="request",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="challenges",
                to="desk.erasurerequest",
            ),
        ),
        migrations.AddField(
            model_name="challenge",
            name="workspace",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.PROTECT, to="memory.workspace"
            ),
        ),
        migrations.AddField(
            model_name="mail",
            name="challenge",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="mail",
                to="desk.challenge",
            ),
        ),
        migrations.AddField(
            model_name="mail",
            name="request",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="mail",
                to="desk.erasurerequest",
            ),
        ),
        migrations.AddField(
            model_name="mail",
            name="workspace",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.PROTECT, to="memory.workspace"
            ),
        ),
        migrations.AddIndex(
            model_name="challenge",
            index=models.Index(fields=["workspace", "purpose", "created_at"], name="challenge_by_age"),
        ),
        migrations.AddIndex(
            model_name="mail",
            index=models.Index(fields=["status", "next_at"], name="mail_by_status"),
        ),
    ]
