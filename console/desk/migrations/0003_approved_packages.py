import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("desk", "0002_planning_and_tasks"),
    ]

    operations = [
        migrations.AddField(
            model_name="package",
            name="approved_by",
            field=models.CharField(blank=True, max_length=160),
        ),
        migrations.AddField(
            model_name="package",
            name="later",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="package",
            name="listed",
            field=models.TextField(blank=True),
        ),
        migrations.CreateModel(
            name="SentLetter",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=20)),
                ("parts", models.JSONField()),
                ("sent_on", models.DateField()),
                (
                    "request",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sent_letters",
                        to="desk.erasurerequest",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
                "constraints": [
                    models.UniqueConstraint(fields=("request", "kind"), name="one_sent_letter_per_kind")
                ],
            },
        ),
    ]
